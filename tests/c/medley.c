/* Features that are tested one by one elsewhere, used at once: every wait races timeouts, cancels and
 * regions. */
#include "fixtures.h"

#include <stdatomic.h>

enum { ROUNDS = 30, WORKERS = 6, STEPS = 40, PERMITS = 2, DEPTH = 2 };

static weft_runtime *runtimes[2];
static weft_chan *chans[2];
static weft_socket pair[2];
static weft_mutex mutex;
static weft_rwlock rwlock;
static weft_sem sem;
static atomic_long items, bytes, in_mutex, writers, readers, running;
static atomic_ulong draws;

static int below(int bound) {
    uint64_t mixed = ++draws * UINT64_C(0x9e3779b97f4a7c15);
    return (int)(((mixed ^ mixed >> 31) * UINT64_C(0xbf58476d1ce4e5b9) >> 33) % (uint64_t)bound);
}

static int64_t a_while(void) { return below(4) ? below(200) * US : 0; }

static bool went_ahead(intptr_t status) {
    if (status != -ETIMEDOUT && status != -ECANCELED) CHECK_GE(status, 0);
    return status >= 0;
}

static void dawdle(void) { below(2) ? weft_yield() : (void)went_ahead(weft_sleep(a_while())); }

static void use_the_mutex(void) {
    if (!went_ahead(weft_mutex_lock_for(&mutex, a_while()))) return;
    CHECK_EQ(++in_mutex, 1);
    dawdle();
    in_mutex--;
    CHECK_OK(weft_mutex_unlock(&mutex));
}

static void use_the_rwlock(void) {
    bool writes = below(2);
    if (!went_ahead((writes ? weft_rwlock_write_for : weft_rwlock_read_for)(&rwlock, a_while()))) return;
    ++*(writes ? &writers : &readers);
    dawdle();
    CHECK(writes ? writers == 1 && readers == 0 : writers == 0);
    --*(writes ? &writers : &readers);
    CHECK_OK((writes ? weft_rwlock_write_unlock : weft_rwlock_read_unlock)(&rwlock));
}

static void use_the_semaphore(void) {
    uint32_t permits = 1 + below(PERMITS);
    if (!went_ahead(weft_sem_acquire(&sem, permits, a_while()))) return;
    dawdle();
    CHECK_OK(weft_sem_release(&sem, permits));
}

static void use_a_select(void) {
    long sent = 1 + below(1000), received = 0;
    weft_case cases[] = {{.kind = WEFT_CASE_SEND, .chan = chans[below(2)], .item = &sent},
                         {.kind = WEFT_CASE_RECV, .chan = chans[below(2)], .item = &received},
                         {.kind = WEFT_CASE_READABLE, .handle = pair[0]}};
    int chosen = weft_select(cases, 2 + below(2), a_while());
    if (went_ahead(chosen)) CHECK_OK(cases[chosen].result);
    items += (chosen == 0 ? sent : 0) - received;
}

static void use_the_sockets(void) {
    char buffer[8] = "";
    bool writes = below(2);
    intptr_t count = writes ? weft_socket_write(pair[1], buffer, 1, a_while())
                            : weft_socket_read(pair[0], buffer, sizeof buffer, a_while());
    if (went_ahead(count)) bytes += writes ? count : -count;
}

static void use_a_thread(void) {
    weft_thread thread = SPAWN(sleep_for, AS_POINTER(a_while()), .runtime = runtimes[below(2)]);
    if (!went_ahead(weft_join(thread, NULL, a_while()))) CHECK_OK(weft_detach(thread));
}

static void use_a_helper(void) { CHECK_OK(weft_blocking(echo, NULL, NULL)); }

static void take_a_step(void) {
    void (*const steps[])(void) = {use_the_mutex,   use_the_rwlock, use_the_semaphore, use_a_select,
                                   use_the_sockets, use_a_thread,   use_a_helper};
    const struct {
        int (*enter)(void), (*leave)(void);
    } regions[] = {{weft_pin_enter, weft_pin_leave},
                   {weft_stay_enter, weft_stay_leave},
                   {weft_shield_enter, weft_shield_leave}};
    int region = below(4 * COUNT_OF(regions));
    if (region < COUNT_OF(regions)) CHECK_OK(regions[region].enter());
    steps[below(COUNT_OF(steps))]();
    if (region < COUNT_OF(regions)) CHECK_OK(regions[region].leave());
}

static int work(void *depth);

static void run_a_scope(intptr_t depth) {
    weft_scope *scope;
    weft_scope_options options = {.size = sizeof options,
                                  .policy = below(3),
                                  .deadline = below(2) ? weft_now() + below(10) * MS : 0,
                                  .limit = below(WORKERS),
                                  .runtime = runtimes[below(2)]};
    CHECK_OK(weft_scope_open(&scope, &options));
    for (int i = 0; i < WORKERS; i++) {
        running++;
        if (!went_ahead(weft_scope_fork_with(scope, NULL, work, AS_POINTER(depth), NULL, a_while())))
            running--;
    }
    went_ahead(weft_scope_join(scope, NULL, a_while()));
    if (below(8) == 0) CHECK_OK(weft_scope_cancel(scope));
    weft_scope_close(scope);
}

static int work(void *depth) {
    for (int step = below(STEPS); step > 0; step--) take_a_step();
    if (depth && below(2)) run_a_scope((intptr_t)depth - 1);
    running--;
    return below(8) ? 0 : -EIO;
}

TEST_BOTH(nothing_is_lost_or_left_held) {
    for (int i = 0; i < 2; i++) {
        runtimes[i] = NEW_RUNTIME(.carriers = test_carriers());
        CHECK_OK(weft_chan_new(&chans[i], sizeof(long), i));
    }
    CHECK_OK(weft_socket_pair(pair));
    CHECK_OK(weft_sem_release(&sem, PERMITS));
    for (int round = 0; round < ROUNDS; round++) {
        run_a_scope(DEPTH);
        CHECK_EQ(running, 0);
        note_progress();
    }
    for (int i = 0; i < 2; i++) CHECK_OK(weft_runtime_free(runtimes[i], WEFT_FOREVER));

    for (long item; weft_chan_recv(chans[1], &item, 0) == 0;) items -= item;
    for (char byte; weft_socket_read(pair[0], &byte, 1, 0) == 1;) bytes--;
    CHECK_EQ(items, 0);
    CHECK_EQ(bytes, 0);
    CHECK_OK(weft_mutex_lock_for(&mutex, 0));
    CHECK_OK(weft_rwlock_write_for(&rwlock, 0));
    CHECK_OK(weft_sem_acquire(&sem, PERMITS, 0));
    CHECK_EQ(weft_sem_acquire(&sem, 1, 0), -ETIMEDOUT);
}
