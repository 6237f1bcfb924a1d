/* Timeouts, cancels and frees that race with wake-ups, and the scheduling of threads that wake each other. */
#include "fixtures.h"

#include <pthread.h>
#include <stdatomic.h>

#define EVERYWHERE (CARRIERS_ALL | KERNEL_NEW | KERNEL_NO_MEMBARRIER)

enum { ITEMS = 30000, TAKERS = 6 };

static weft_chan *chans[2];
static weft_sem sem;
static weft_mutex mutex;
static atomic_int received[ITEMS], total;
static int (*take_one)(int64_t timeout);

static int take_item(int64_t timeout) {
    int item = -1;
    weft_case cases[] = {{.kind = WEFT_CASE_RECV, .chan = chans[0], .item = &item},
                         {.kind = WEFT_CASE_RECV, .chan = chans[1], .item = &item}};
    int result =
        timeout % 3 ? weft_chan_recv(chans[timeout % 2], &item, timeout) : weft_select(cases, 2, timeout);
    if (result >= 0)
        CHECK_EQ(received[item]++, 0);
    else
        CHECK_EQ(item, -1);
    return result;
}

static int take_permit(int64_t timeout) { return weft_sem_acquire(&sem, 1, timeout); }

static int take_lock(int64_t timeout) {
    static bool inside;
    int result = weft_mutex_lock_for(&mutex, timeout);
    if (result == 0) {
        CHECK(!inside);
        inside = true;
        weft_yield();
        inside = false;
        CHECK_OK(weft_mutex_unlock(&mutex));
    }
    return result;
}

static void *take(void *arg) {
    for (int64_t round = 0; total < ITEMS; round++) {
        int result = take_one(round % 61 * 501 + 1);
        if (result == -ECANCELED) break;
        if (result >= 0)
            total++;
        else
            CHECK_EQ(result, -ETIMEDOUT);
    }
    return arg;
}

/* Keeps cancelling and replacing the takers, beside one on an OS thread, until all has been taken. */
static void harass(weft_thread giver) {
    weft_thread takers[TAKERS];
    pthread_t outsider;
    CHECK_OK(pthread_create(&outsider, NULL, take, NULL));
    for (int i = 0; i < TAKERS; i++) takers[i] = spawn(take, NULL);
    for (int i = 0; total < ITEMS; i = (i + 1) % TAKERS) {
        cancel_and_join(takers[i]);
        takers[i] = spawn(take, NULL);
    }
    for (int i = 0; i < TAKERS; i++) join(takers[i]);
    CHECK_OK(pthread_join(outsider, NULL));
    join(giver);
}

static void *give_items(void *arg) {
    for (int item = 0; item < ITEMS; item++) {
        int result;
        while ((result = weft_chan_send(chans[item % 2], &item, item % 40 * US + 1)) == -ETIMEDOUT) {
        }
        CHECK_OK(result);
    }
    return arg;
}

TEST_ON(each_item_goes_to_exactly_one_party, EVERYWHERE) {
    for (int i = 0; i < 2; i++) CHECK_OK(weft_chan_new(&chans[i], sizeof(int), (size_t)i));
    take_one = take_item;
    harass(spawn(give_items, NULL));
    for (int item = 0; item < ITEMS; item++) CHECK_EQ(received[item], 1);
}

static void *give_permits(void *arg) {
    for (int i = 0; i < ITEMS; i++) {
        CHECK_OK(weft_sem_release(&sem, 1));
        if (i % 8 == 0) CHECK_OK(weft_sleep(US));
    }
    return arg;
}

TEST_ON(each_permit_goes_to_exactly_one_party, EVERYWHERE) {
    take_one = take_permit;
    harass(spawn(give_permits, NULL));
    CHECK_EQ(total, ITEMS);
    CHECK_EQ(weft_sem_acquire(&sem, 1, 0), -ETIMEDOUT);
}

TEST_ON(a_mutex_is_neither_lost_nor_shared, EVERYWHERE) {
    take_one = take_lock;
    harass(spawn(echo, NULL));
    CHECK_OK(weft_mutex_lock_for(&mutex, 0));
}

static void *signal_group(void *group) { return AS_POINTER(weft_waitgroup_done(group)); }

static void check_untouched(const unsigned char *bytes, size_t size) {
    for (size_t i = 0; i < size; i++) CHECK_EQ(bytes[i], 0xa5);
}

TEST_BOTH(a_woken_thread_may_reuse_the_primitive_at_once) {
    for (int round = 0; round < 10000; round++) {
        weft_waitgroup group = {0};
        CHECK_OK(weft_waitgroup_add(&group, 1));
        weft_thread waker = spawn(signal_group, &group);
        CHECK_OK(weft_waitgroup_wait(&group, WEFT_FOREVER));
        memset(&group, 0xa5, sizeof group);
        CHECK_OK(join(waker));
        check_untouched((unsigned char *)&group, sizeof group);
        note_progress();
    }
}

static int waiting;

static void *wait_briefly(void *cond) {
    CHECK_OK(weft_mutex_lock(&mutex));
    waiting++;
    int result = weft_cond_wait(cond, &mutex, US);
    CHECK(result == 0 || result == -ETIMEDOUT);
    return AS_POINTER(weft_mutex_unlock(&mutex));
}

TEST_BOTH(a_cond_may_be_freed_after_a_broadcast_that_races_timeouts) {
    for (int round = 0; round < 2000; round++) {
        weft_cond cond = {0};
        weft_thread threads[] = {spawn(wait_briefly, &cond), spawn(wait_briefly, &cond)};
        for (bool all_wait = false; !all_wait; weft_yield()) {
            CHECK_OK(weft_mutex_lock(&mutex));
            all_wait = waiting == 2 * (round + 1);
            CHECK_OK(weft_mutex_unlock(&mutex));
        }
        for (int64_t end = weft_now() + round % 50 * US; weft_now() < end;) {
        }
        CHECK_OK(weft_cond_broadcast(&cond));
        memset(&cond, 0xa5, sizeof cond);
        for (int i = 0; i < 2; i++) CHECK_OK(join(threads[i]));
        check_untouched((unsigned char *)&cond, sizeof cond);
        note_progress();
    }
}

static weft_sem turns[2];

static void *volley(void *side) {
    while (weft_sem_acquire(&turns[(intptr_t)side], 1, WEFT_FOREVER) == 0)
        CHECK_OK(weft_sem_release(&turns[!side], 1));
    return NULL;
}

static void run_beside_a_volley(void) {
    weft_thread players[] = {spawn(volley, AS_POINTER(0)), spawn(volley, AS_POINTER(1))};
    CHECK_OK(weft_sem_release(&turns[0], 1));
    for (int i = 0; i < 100; i++) weft_yield();
    CHECK_OK(weft_sleep(MS));
    for (int i = 0; i < 2; i++) cancel_and_join(players[i]);
}

TEST(two_threads_that_wake_each_other_let_a_third_run) {
    weft_runtime *serial = NEW_RUNTIME(.carriers = 1, .flags = WEFT_RUNTIME_NO_SPARES);
    run_virtual(run_beside_a_volley);
    void (*body)(void) = run_beside_a_volley;
    join(SPAWN(call_body, &body, .runtime = serial));
}

static void *answer(void *arg) {
    while (weft_sem_acquire(&sem, 1, WEFT_FOREVER) == 0) total++;
    return arg;
}

static void *wake_and_compute(void *arg) {
    weft_thread woken = spawn(answer, NULL);
    for (int round = 1; round <= 100; round++) {
        AWAIT(is(woken, "parked"));
        CHECK_OK(weft_sem_release(&sem, 1));
        while (total < round) {
        }
    }
    cancel_and_join(woken);
    return arg;
}

/* Without spares, only the idle carrier can run it. */
TEST_ON(a_woken_thread_runs_while_its_waker_computes, CARRIERS_1) {
    join(SPAWN(wake_and_compute, NULL,
               .runtime = NEW_RUNTIME(.carriers = 2, .flags = WEFT_RUNTIME_NO_SPARES)));
}
