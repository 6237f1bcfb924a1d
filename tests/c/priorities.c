/* The three priorities. */
#include "hosting.h"

#include <stdatomic.h>

static const int priorities[] = {WEFT_PRIORITY_LOW, WEFT_PRIORITY_NORMAL, WEFT_PRIORITY_HIGH};

static weft_runtime *serial(void) { return NEW_RUNTIME(.carriers = 1, .flags = WEFT_RUNTIME_NO_SPARES); }

/* Runs `body` on a thread of each kind of runtime in which turns follow one another. */
static void run_serially(weft_fn body, void (*check)(void)) {
    weft_runtime *runtime = serial();
    join(SPAWN(body, NULL, .runtime = runtime));
    check();
    memset(story(), 0, strlen(story()));
    run_in(hosted(0), body, NULL);
    check();
}

static void *spawn_each_twice(void *unused) {
    weft_thread threads[6];
    for (int i = 0; i < 6; i++)
        threads[i] = SPAWN(tell, AS_POINTER("lnh"[i % 3]), .priority = priorities[i % 3]);
    for (int i = 0; i < 6; i++) join(threads[i]);
    return unused;
}

static void check_order(void) { CHECK_STR(story(), "hhnnll"); }

TEST_ALONE(new_threads_run_in_order_of_priority) { run_serially(spawn_each_twice, check_order); }

static weft_waitgroup waiting, latch;

static void *tell_when_woken(void *letter) {
    CHECK_OK(weft_waitgroup_done(&waiting));
    CHECK_OK(weft_waitgroup_wait(&latch, WEFT_FOREVER));
    return tell(letter);
}

static void *wake_each_twice(void *unused) {
    weft_thread threads[6];
    CHECK_OK(weft_waitgroup_add(&waiting, 6));
    CHECK_OK(weft_waitgroup_add(&latch, 1));
    for (int i = 0; i < 6; i++)
        threads[i] = SPAWN(tell_when_woken, AS_POINTER("lnh"[i % 3]), .priority = priorities[i % 3]);
    CHECK_OK(weft_waitgroup_wait(&waiting, WEFT_FOREVER));
    CHECK_OK(weft_waitgroup_done(&latch));
    for (int i = 0; i < 6; i++) join(threads[i]);
    return unused;
}

TEST_ALONE(woken_threads_run_in_order_of_priority) { run_serially(wake_each_twice, check_order); }

static void *tell_and_yield(void *letter) {
    while (strlen(story()) < 3000) tell(letter), weft_yield();
    return NULL;
}

static void *compete(void *unused) {
    weft_thread threads[3];
    for (int i = 0; i < 3; i++)
        threads[i] = SPAWN(tell_and_yield, AS_POINTER("lnh"[i]), .priority = priorities[i]);
    for (int i = 0; i < 3; i++) join(threads[i]);
    return unused;
}

static void check_shares(void) {
    CHECK_GE(occurrences(story(), "h"), 3000 * 8 / 10);
    CHECK_GE(occurrences(story(), "n"), 3000 / 10);
    CHECK_GE(occurrences(story(), "l"), 3000 / 34);
    CHECK_LE(occurrences(story(), "l"), 3000 / 32);
}

TEST_ALONE(each_priority_gets_its_share_of_turns) { run_serially(compete, check_shares); }

static void *nap_and_yield(void *unused) {
    for (int i = 0; i < 5; i++) {
        CHECK_OK(weft_sleep(100 * US));
        weft_yield();
    }
    return unused;
}

TEST(no_priority_starves_another) {
    for (int busy = 0; busy < 3; busy++) {
        weft_thread spinners[16];
        CHECK_OK(weft_spawn_batch(spinners, 16, yield_until_cancelled, NULL, 0,
                                  SPAWN_OPTIONS(.priority = priorities[busy])));
        for (int i = 0; i < 3; i++) join(SPAWN(nap_and_yield, NULL, .priority = priorities[i]));
        for (int i = 0; i < 16; i++) CHECK_OK(weft_cancel(spinners[i]));
        for (int i = 0; i < 16; i++) join(spinners[i]);
    }
}

static weft_mutex mutex;
static int count;

static void *count_at_every_priority(void *number) {
    for (int i = 0; i < 300; i++) {
        CHECK_OK(weft_set_priority(priorities[((intptr_t)number + i / 10) % 3]));
        CHECK_OK(weft_mutex_lock(&mutex));
        int before = count;
        if (i % 4 == 0) weft_yield();
        count = before + 1;
        CHECK_OK(weft_mutex_unlock(&mutex));
    }
    return NULL;
}

TEST(no_wake_up_is_lost_among_priorities) {
    weft_thread threads[40];
    const uint32_t flags[] = {0, WEFT_SPAWN_STAY, WEFT_SPAWN_COMPACT, WEFT_SPAWN_STAY | WEFT_SPAWN_COMPACT};
    for (int i = 0; i < 40; i++)
        threads[i] = SPAWN(count_at_every_priority, AS_POINTER(i), .flags = flags[i % 4]);
    for (int i = 0; i < 40; i++) join(threads[i]);
    CHECK_EQ(count, 40 * 300);
}

static atomic_int present;

static void *meet(void *unused) {
    for (present++; present < test_carriers();) continue;
    return unused;
}

TEST_ON(threads_of_any_priority_reach_every_carrier, CARRIERS_2 | CARRIERS_8) {
    for (int i = 0; i < 3; i++) {
        weft_runtime *runtime = NEW_RUNTIME(.carriers = test_carriers(), .flags = WEFT_RUNTIME_NO_SPARES);
        weft_thread threads[8];
        present = 0;
        CHECK_OK(weft_spawn_batch(threads, test_carriers(), meet, NULL, 0,
                                  SPAWN_OPTIONS(.priority = priorities[i], .runtime = runtime)));
        for (int j = 0; j < test_carriers(); j++) join(threads[j]);
        free_runtime(runtime);
    }
}

TEST_ALONE(a_host_is_told_of_ready_threads_of_any_priority) {
    weft_runtime *runtime = NEW_RUNTIME(.flags = WEFT_RUNTIME_HOSTED, .seed = 7);
    for (int i = 0; i < 3; i++) {
        CHECK_EQ(due(runtime), WEFT_FOREVER);
        SPAWN(echo, NULL, .priority = priorities[i], .runtime = runtime);
        CHECK_EQ(due(runtime), 0);
        CHECK_EQ(weft_runtime_run(runtime, AMPLE), 0);
    }
}

static void *set_priority(void *priority) { return AS_POINTER(weft_set_priority((intptr_t)priority)); }

TEST_ALONE(a_bad_priority_is_an_error) {
    CHECK_EQ(weft_spawn_with(NULL, echo, NULL, SPAWN_OPTIONS(.priority = 2)), -EINVAL);
    CHECK_EQ(weft_spawn_with(NULL, echo, NULL, SPAWN_OPTIONS(.priority = INT64_C(1) << 32)), -EINVAL);
    CHECK_EQ(join(spawn(set_priority, AS_POINTER(-2))), -EINVAL);
    CHECK_EQ(weft_set_priority(WEFT_PRIORITY_HIGH), -EPERM);
}
