/* Virtual clocks and seeds. */
#include "hosting.h"

#define DAY (86400 * SECOND)

static int64_t last_wake;

static void *sleep_exactly(void *span) {
    int64_t start = weft_now();
    CHECK_OK(weft_sleep((intptr_t)span));
    CHECK_EQ(weft_now() - start, span);
    CHECK_GE(weft_now(), last_wake);
    last_wake = weft_now();
    return NULL;
}

TEST_ALONE(the_clock_jumps_to_each_timer_to_the_nanosecond) {
    for (int64_t budget = WEFT_FOREVER; budget <= AMPLE; budget += AMPLE) {
        weft_runtime *runtime = hosted(WEFT_RUNTIME_VIRTUAL_TIME);
        int64_t start = last_wake = weft_runtime_now(runtime);
        SPAWN(sleep_exactly, AS_POINTER(3650 * DAY), .runtime = runtime);
        for (int i = 0; i < 2000; i++)
            SPAWN(sleep_exactly, AS_POINTER(1 + ((int64_t)rand() << 20 >> i % 50)), .runtime = runtime);
        CHECK_EQ(weft_runtime_run(runtime, budget), 0);
        CHECK_EQ(weft_runtime_now(runtime) - start, 3650 * DAY);
        free_runtime(runtime);
    }
}

TEST_ALONE(a_timer_that_the_clock_can_jump_to_is_due_at_once) {
    weft_runtime *runtime = hosted(WEFT_RUNTIME_VIRTUAL_TIME);
    SPAWN(sleep_exactly, AS_POINTER(DAY), .runtime = runtime);
    CHECK_EQ(weft_runtime_run(runtime, 0), 1);
    CHECK_EQ(due(runtime), 0);
    CHECK_EQ(weft_runtime_run(runtime, 0), 0);
    CHECK_EQ(due(runtime), WEFT_FOREVER);
    free_runtime(runtime);
}

#define CHECK_TAKES_A_DAY(call, result)                                                                      \
    do {                                                                                                     \
        int64_t start = weft_now();                                                                          \
        CHECK_EQ(call, result);                                                                              \
        CHECK_EQ(weft_now() - start, DAY);                                                                   \
    } while (0)

static int wait_in_a_scope(weft_runtime *runtime, int64_t span, weft_scope **scope) {
    weft_scope_options options = {.size = sizeof options, .deadline = weft_now() + span, .runtime = runtime};
    return weft_scope_open(scope, &options);
}

static int await_cancel(void *arg) { return wait_for_cancel(arg) != NULL; }

static void *time_out_everywhere(void *arg) {
    weft_sem sem = {0};
    weft_chan *chan;
    weft_socket pair[2];
    weft_scope *scope;
    char byte;
    CHECK_OK(weft_chan_new(&chan, 1, 0));
    CHECK_OK(weft_socket_pair(pair));
    weft_thread waiter = spawn(wait_for_cancel, NULL);
    CHECK_TAKES_A_DAY(weft_sem_acquire(&sem, 1, DAY), -ETIMEDOUT);
    CHECK_TAKES_A_DAY(weft_chan_recv(chan, &byte, DAY), -ETIMEDOUT);
    CHECK_TAKES_A_DAY(weft_join(waiter, NULL, DAY), -ETIMEDOUT);
    CHECK_TAKES_A_DAY(weft_socket_read(pair[0], &byte, 1, DAY), -ETIMEDOUT);
    CHECK_OK(wait_in_a_scope(NULL, DAY, &scope));
    CHECK_OK(weft_scope_fork(scope, await_cancel, NULL));
    CHECK_TAKES_A_DAY(weft_scope_close(scope), -ETIMEDOUT);
    weft_chan_free(chan);
    cancel_and_join(waiter);
    return arg;
}

TEST_ALONE(timeouts_and_scope_deadlines_follow_the_clock) {
    weft_runtime *runtime = hosted(WEFT_RUNTIME_VIRTUAL_TIME);
    int64_t start = weft_now();
    run_in(runtime, time_out_everywhere, NULL);
    CHECK_LT(weft_now() - start, DAY);
    free_runtime(runtime);
}

TEST_ALONE(a_deadline_is_carried_over_to_the_clock_of_the_scopes_runtime) {
    weft_runtime *runtime = hosted(WEFT_RUNTIME_VIRTUAL_TIME);
    CHECK_OK(weft_runtime_advance(runtime, 10000 * DAY));
    int64_t start = weft_runtime_now(runtime);
    weft_scope *scope;
    CHECK_OK(wait_in_a_scope(runtime, DAY, &scope));
    CHECK_OK(weft_scope_fork(scope, await_cancel, NULL));
    CHECK_EQ(weft_runtime_run(runtime, WEFT_FOREVER), 0);
    CHECK_EQ(weft_scope_close(scope), -ETIMEDOUT);
    CHECK_LE(weft_runtime_now(runtime) - start, DAY);
    CHECK_GE(weft_runtime_now(runtime) - start, DAY - AMPLE);
    free_runtime(runtime);
}

static void *sleep_pinned(void *arg) {
    CHECK_OK(weft_pin_enter());
    sleep_exactly(AS_POINTER(2 * MS));
    return arg;
}

TEST_ALONE(a_pinned_sleep_moves_the_clock_too) {
    weft_runtime *runtime = hosted(WEFT_RUNTIME_VIRTUAL_TIME);
    CHECK_OK(weft_runtime_advance(runtime, 10000 * DAY));
    run_in(runtime, sleep_pinned, NULL);
    free_runtime(runtime);
}

TEST_ALONE(manual_time_moves_only_when_the_host_says) {
    weft_runtime *runtime = hosted(WEFT_RUNTIME_MANUAL_TIME);
    SPAWN(sleep_exactly, AS_POINTER(32 * MS), .runtime = runtime);
    for (int frame = 0; frame < 2; frame++) {
        for (int paused = 0; paused < 3; paused++) CHECK_EQ(weft_runtime_run(runtime, AMPLE), 1);
        CHECK_GE(due(runtime), 1);
        CHECK_LE(due(runtime), (2 - frame) * 16 * MS);
        CHECK_OK(weft_runtime_advance(runtime, 16 * MS));
    }
    CHECK_EQ(due(runtime), 0);
    CHECK_EQ(weft_runtime_run(runtime, AMPLE), 0);
    CHECK_EQ(weft_runtime_advance(runtime, -1), -EINVAL);
    CHECK_EQ(weft_runtime_advance(runtime, INT64_MAX), -EOVERFLOW);
    CHECK_EQ(weft_runtime_now(runtime), last_wake);
    run_in(runtime, sleep_exactly, AS_POINTER(DAY));
    free_runtime(runtime);
}

static void *lock_and_unlock(void *mutex) {
    CHECK_OK(weft_mutex_lock(mutex));
    return AS_POINTER(weft_mutex_unlock(mutex));
}

TEST_ALONE(threads_that_can_never_end_are_a_deadlock) {
    weft_runtime *runtime = hosted(WEFT_RUNTIME_VIRTUAL_TIME);
    weft_mutex mutex = {0};
    CHECK_OK(weft_mutex_lock(&mutex));
    weft_thread thread = SPAWN(lock_and_unlock, &mutex, .runtime = runtime);
    SPAWN(sleep_for, AS_POINTER(DAY), .runtime = runtime);
    SPAWN(sleep_for, AS_POINTER(INT64_MAX), .runtime = runtime);
    CHECK_EQ(weft_runtime_run(runtime, WEFT_FOREVER), -EDEADLK);
    CHECK_EQ(weft_runtime_run(runtime, AMPLE), 2);
    CHECK_EQ(weft_runtime_join(runtime, thread, NULL, WEFT_FOREVER), -EDEADLK);
    CHECK_EQ(weft_runtime_free(runtime, WEFT_FOREVER), -EDEADLK);
    CHECK_OK(weft_mutex_unlock(&mutex));
    free_runtime(runtime);
}

static void *take_real_time(void *socket) {
    os_sleep(10 * MS);
    if (socket) CHECK_EQ(weft_socket_write((weft_socket)socket, "x", 1, 0), 1);
    return NULL;
}

static void *call_blocking(void *arg) { return AS_POINTER(weft_blocking(take_real_time, arg, NULL)); }

static int sleep_a_while(void *unused) {
    (void)unused;
    return weft_sleep(20 * MS);
}

static void *wait_for_the_world(void *elsewhere) {
    weft_socket pair[2];
    char byte;
    CHECK_OK(weft_join(spawn(call_blocking, NULL), NULL, 1));
    join(SPAWN(take_real_time, NULL, .runtime = elsewhere));
    weft_scope *scope;
    CHECK_OK(weft_scope_open(
        &scope, &(weft_scope_options){.size = sizeof(weft_scope_options), .runtime = elsewhere}));
    CHECK_OK(weft_scope_fork(scope, sleep_a_while, NULL));
    CHECK_OK(weft_scope_close(scope));
    CHECK_OK(weft_socket_pair(pair));
    SPAWN(take_real_time, AS_POINTER(pair[1]), .runtime = elsewhere);
    return AS_POINTER(weft_socket_read(pair[0], &byte, 1, WEFT_FOREVER));
}

TEST_ALONE(waiting_for_a_helper_a_socket_or_another_runtime_is_no_deadlock) {
    weft_runtime *runtime = hosted(WEFT_RUNTIME_VIRTUAL_TIME);
    CHECK_EQ(run_in(runtime, wait_for_the_world, NEW_RUNTIME(.carriers = 1)), 1);
    free_runtime(runtime);
}

static weft_chan *closed;

static void *mingle(void *letter) {
    for (int i = 0; i < 10; i++) {
        char item;
        weft_case cases[2] = {{.kind = WEFT_CASE_RECV, .chan = closed, .item = &item}};
        cases[1] = cases[0];
        int chosen = weft_select(cases, 2, WEFT_FOREVER);
        CHECK_GE(chosen, 0);
        tell(letter);
        tell(AS_POINTER('0' + chosen));
        if (weft_checkpoint()) tell(AS_POINTER('!'));
        CHECK_OK(weft_sleep(chosen * MS));
    }
    return NULL;
}

static char *story_of(uint64_t seed, int64_t budget) {
    weft_runtime *runtime =
        NEW_RUNTIME(.flags = WEFT_RUNTIME_HOSTED | WEFT_RUNTIME_VIRTUAL_TIME, .seed = seed);
    memset(story(), 0, strlen(story()));
    for (int i = 0; i < 8; i++) SPAWN(mingle, AS_POINTER('a' + i), .runtime = runtime);
    while (weft_runtime_run(runtime, budget) > 0) continue;
    free_runtime(runtime);
    CHECK_GE(strlen(story()), 160);
    return strdup(story());
}

TEST_ALONE(a_seed_replays_exactly_whatever_the_budget) {
    CHECK_OK(weft_chan_new(&closed, 1, 0));
    CHECK_OK(weft_chan_close(closed));
    unsigned firsts = 0;
    for (uint64_t seed = 1; seed <= 100; seed++) {
        char *once = story_of(seed, WEFT_FOREVER), *again = story_of(seed, seed % 3 * US);
        char *other = story_of(seed + 1000, WEFT_FOREVER);
        CHECK_STR(again, once);
        CHECK_NE(strcmp(other, once), 0);
        firsts |= 1u << (once[0] - 'a');
        free(once), free(again), free(other);
    }
    CHECK_EQ(firsts, 0xff);
}
