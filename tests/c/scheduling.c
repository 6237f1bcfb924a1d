/* Fairness, parallelism, and carriers that go to sleep. */
#include "fixtures.h"

#include <sched.h>
#include <stdatomic.h>

#define EVERY_KERNEL (KERNEL_NEW | KERNEL_NO_MEMBARRIER)

static atomic_bool flag;
static atomic_int arrived;

/* Without spares, nothing but the scheduler can make these cases end. */
static weft_runtime *runtime_without_spares(void) {
    return NEW_RUNTIME(.carriers = test_carriers(), .flags = WEFT_RUNTIME_NO_SPARES);
}

static void *set_flag_after(void *ns) {
    if (ns) CHECK_OK(weft_sleep((intptr_t)ns));
    flag = true;
    return NULL;
}

static void *yield_until_flag(void *arg) {
    arrived++;
    while (!flag) weft_yield();
    return arg;
}

static void *spawn_until_flag(void *arg) {
    arrived++;
    while (!flag) join(spawn(echo, NULL));
    return arg;
}

static void *relay_until_flag(void *arg) {
    if (!arg) arrived++;
    if (!flag) CHECK_OK(weft_spawn(NULL, relay_until_flag, AS_POINTER(1)));
    return NULL;
}

/* Fills every carrier with `busy` threads. Only a thread from outside, after a sleep of `delay`, stops them.
 */
static void check_not_starved(weft_fn busy, int64_t delay) {
    weft_runtime *runtime = runtime_without_spares();
    weft_thread threads[32];
    for (int i = 0; i < COUNT_OF(threads); i++) threads[i] = SPAWN(busy, NULL, .runtime = runtime);
    AWAIT(arrived == COUNT_OF(threads));
    join(SPAWN(set_flag_after, AS_POINTER(delay), .runtime = runtime));
    for (int i = 0; i < COUNT_OF(threads); i++) join(threads[i]);
}

TEST_ON(yielding_threads_let_a_sleeper_wake, CARRIERS_ALL | EVERY_KERNEL) {
    check_not_starved(yield_until_flag, 10 * MS);
}

TEST(yielding_threads_let_an_outside_spawn_run) { check_not_starved(yield_until_flag, 0); }

TEST(threads_that_spawn_and_join_let_others_run) { check_not_starved(spawn_until_flag, 10 * MS); }

TEST(threads_that_spawn_their_successors_let_others_run) { check_not_starved(relay_until_flag, 10 * MS); }

static atomic_long turns;

static void *count_turns(void *arg) {
    for (; !weft_cancelled(); turns++) weft_yield();
    return arg;
}

/* Lateness is counted in the other threads' turns, which a loaded machine does not stretch. */
static void *measure_lateness(void *arg) {
    weft_thread spinners[8];
    for (int i = 0; i < COUNT_OF(spinners); i++) spinners[i] = spawn(count_turns, NULL);
    for (int i = 0; i < 20; i++) {
        flag = false;
        weft_thread sleeper = spawn(set_flag_after, AS_POINTER(2 * MS));
        while (!flag && !is(sleeper, "parked")) weft_yield();
        for (int64_t due = weft_now() + 3 * MS; weft_now() < due;) weft_yield();
        for (long start = turns; !flag; weft_yield()) CHECK_LT(turns - start, 10000);
        join(sleeper);
    }
    for (int i = 0; i < COUNT_OF(spinners); i++) cancel_and_join(spinners[i]);
    return arg;
}

TEST_ON(a_timer_is_on_time_among_yielding_threads, CARRIERS_1) {
    join(SPAWN(measure_lateness, NULL, .runtime = runtime_without_spares()));
}

static void *compute_until_all_arrive(void *arg) {
    arrived++;
    while (arrived < test_carriers()) sched_yield();
    return arg;
}

static void *spawn_one_per_carrier(void *take_part) {
    weft_thread threads[8];
    int count = test_carriers() - (take_part != NULL);
    for (int i = 0; i < count; i++) threads[i] = spawn(compute_until_all_arrive, NULL);
    if (take_part) compute_until_all_arrive(NULL);
    for (int i = 0; i < count; i++) join(threads[i]);
    return NULL;
}

TEST_ON(long_computations_reach_every_carrier, CARRIERS_ALL | EVERY_KERNEL) {
    weft_runtime *runtime = runtime_without_spares();
    for (int round = 0; round < 40; round++) {
        arrived = 0;
        os_sleep(round % 4 * MS);
        join(SPAWN(spawn_one_per_carrier, AS_POINTER(round / 4 % 2), .runtime = runtime));
    }
}

static void *wake_then_compute(void *sleeper) {
    CHECK_OK(weft_cancel((weft_thread)sleeper));
    while (!is((weft_thread)sleeper, "ended")) sched_yield();
    return NULL;
}

TEST_ON(a_woken_thread_does_not_wait_for_its_busy_waker, CARRIERS_2 | CARRIERS_8 | EVERY_KERNEL) {
    weft_runtime *runtime = runtime_without_spares();
    for (int round = 0; round < 20; round++) {
        weft_thread sleeper = SPAWN(wait_for_cancel, NULL, .runtime = runtime);
        AWAIT(is(sleeper, "parked"));
        join(SPAWN(wake_then_compute, AS_POINTER(sleeper), .runtime = runtime));
        join(sleeper);
    }
}

TEST(an_idle_runtime_is_silent) {
    weft_thread sleeper = spawn(sleep_for, AS_POINTER(3600 * SECOND));
    AWAIT(is(sleeper, "parked"));
    /* The carriers may still be on their way to sleep, but a tick or a spin would spoil every second. */
    int64_t switches, cpu;
    for (int second = 0; second < 5; second++) {
        switches = -context_switches(), cpu = -cpu_time();
        os_sleep(SECOND);
        switches += context_switches(), cpu += cpu_time();
        if (switches <= 10 && cpu < 5 * MS) break;
    }
    CHECK_LE(switches, 10);
    CHECK_LT(cpu, 5 * MS);
    CHECK_EQ(cancel_and_join(sleeper), -ECANCELED);
}
