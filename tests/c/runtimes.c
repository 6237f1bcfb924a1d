/* Creating, mixing and freeing runtimes. */
#include "fixtures.h"

#include <malloc.h>
#include <stdatomic.h>

static atomic_bool released;
static atomic_int ended;

static weft_runtime *another_runtime(void) { return NEW_RUNTIME(.carriers = test_carriers()); }

static void *spawn_a_sleeper(void *arg) { return AS_POINTER(join(spawn(sleep_for, arg))); }

TEST_BOTH(a_thread_spawns_into_its_own_runtime) {
    uint64_t by_default = stats_of(NULL).spawned;
    weft_runtime *runtime = NEW_RUNTIME(.carriers = 3);
    CHECK_EQ(join(SPAWN(spawn_a_sleeper, AS_POINTER(MS), .runtime = runtime)), 0);
    CHECK_EQ(stats_of(runtime).carriers, 3);
    CHECK_EQ(stats_of(runtime).spawned, 2);
    CHECK_EQ(stats_of(NULL).spawned, by_default);
    CHECK_OK(weft_runtime_free(runtime, WEFT_FOREVER));
}

static void *yield_100_times(void *arg) {
    for (int i = 0; i < 100; i++) weft_yield();
    return wait_for_cancel(arg);
}

TEST(the_counters_follow_the_threads) {
    weft_runtime *runtime = another_runtime();
    weft_stats fresh = stats_of(runtime);
    CHECK_EQ(fresh.live + fresh.spawned + fresh.switches + fresh.steals + fresh.pins + fresh.spares, 0);
    CHECK_GE(fresh.carrier_limit, fresh.carriers);
    weft_thread threads[50];
    for (int i = 0; i < COUNT_OF(threads); i++) threads[i] = SPAWN(yield_100_times, NULL, .runtime = runtime);
    for (int i = 0; i < COUNT_OF(threads); i++) AWAIT(is(threads[i], "parked"));
    CHECK_EQ(stats_of(runtime).live, 50);
    CHECK_EQ(stats_of(runtime).spawned, 50);
    CHECK_GE(stats_of(runtime).switches, 50);
    for (int i = 0; i < COUNT_OF(threads); i++) cancel_and_join(threads[i]);
    AWAIT(stats_of(runtime).live == 0);
}

static weft_runtime *ring[3];

static void *hop(void *arg) {
    intptr_t left = (intptr_t)arg;
    if (left == 0) return NULL;
    return AS_POINTER(join(SPAWN(hop, AS_POINTER(left - 1), .runtime = ring[left % COUNT_OF(ring)])) + 1);
}

TEST_BOTH(threads_join_across_runtimes) {
    for (int i = 0; i < COUNT_OF(ring); i++) ring[i] = another_runtime();
    CHECK_EQ(hop(AS_POINTER(600)), 600);
    for (int i = 0; i < COUNT_OF(ring); i++) {
        CHECK_EQ(stats_of(ring[i]).spawned, 200);
        CHECK_OK(weft_runtime_free(ring[i], WEFT_FOREVER));
    }
}

static void *wake_and_join_a_foreigner(void *other) {
    pid_t home = gettid();
    for (int i = 0; i < 200; i++) {
        weft_thread foreigner = SPAWN(wait_for_cancel, NULL, .runtime = other);
        if (i % 2) AWAIT(is(foreigner, "parked"));
        cancel_and_join(foreigner);
        CHECK_EQ(gettid(), home);
    }
    return NULL;
}

TEST(a_thread_woken_from_another_runtime_stays_in_its_own) {
    weft_runtime *serial = NEW_RUNTIME(.carriers = 1, .flags = WEFT_RUNTIME_NO_SPARES);
    join(SPAWN(wake_and_join_a_foreigner, another_runtime(), .runtime = serial));
}

static void *count_own_end(void *arg) {
    wait_for_cancel(NULL);
    ended++;
    return arg;
}

TEST_BOTH(free_cancels_and_waits_and_the_results_outlive_it) {
    weft_runtime *runtime = another_runtime();
    weft_thread bystander = spawn(wait_for_cancel, NULL), threads[500];
    for (int i = 0; i < COUNT_OF(threads); i++) {
        threads[i] =
            SPAWN(count_own_end, AS_POINTER(i), .runtime = runtime, .flags = i % 2 ? WEFT_SPAWN_STAY : 0);
        CHECK_OK(weft_spawn_with(NULL, count_own_end, NULL, SPAWN_OPTIONS(.runtime = runtime)));
    }
    CHECK_OK(weft_runtime_free(runtime, WEFT_FOREVER));
    CHECK_EQ(ended, 2 * COUNT_OF(threads));
    for (int i = 0; i < COUNT_OF(threads); i++) {
        CHECK(is(threads[i], "ended"));
        CHECK_EQ(cancel_and_join(threads[i]), i);
    }
    CHECK_EQ(weft_join(bystander, NULL, MS), -ETIMEDOUT);
}

TEST_BOTH(free_does_not_wait_for_a_start_that_never_comes) {
    weft_runtime *runtime = another_runtime();
    weft_thread thread =
        SPAWN(wait_for_cancel, AS_POINTER(8), .runtime = runtime, .flags = WEFT_SPAWN_UNSTARTED);
    CHECK_OK(weft_runtime_free(runtime, WEFT_FOREVER));
    CHECK_EQ(weft_start(thread), -EALREADY);
    CHECK_EQ(join(thread), 8);
}

static void *outstay_the_cancel(void *arg) {
    wait_for_cancel(NULL);
    CHECK_EQ(weft_spawn(NULL, echo, NULL), -ESHUTDOWN);
    AWAIT(released);
    return arg;
}

TEST_BOTH(a_free_that_times_out_can_be_repeated) {
    weft_runtime *runtime = another_runtime();
    weft_thread thread = SPAWN(outstay_the_cancel, AS_POINTER(1), .runtime = runtime);
    CHECK_EQ(weft_runtime_free(runtime, 0), -ETIMEDOUT);
    int64_t start = weft_now();
    CHECK_EQ(weft_runtime_free(runtime, 10 * MS), -ETIMEDOUT);
    CHECK_GE(weft_now() - start, 10 * MS);
    CHECK_EQ(weft_spawn_with(NULL, echo, NULL, SPAWN_OPTIONS(.runtime = runtime)), -ESHUTDOWN);
    released = true;
    CHECK_OK(weft_runtime_free(runtime, INT64_MAX));
    CHECK_EQ(join(thread), 1);
}

TEST_BOTH(an_empty_runtime_is_freed_with_a_zero_timeout) {
    CHECK_OK(weft_runtime_free(another_runtime(), 0));
}

static void *free_own_runtime(void *runtime) {
    CHECK_EQ(weft_runtime_free(runtime, WEFT_FOREVER), -EDEADLK);
    CHECK_EQ(weft_cancelled(), 0);
    return spawn_a_sleeper(NULL);
}

TEST(a_thread_cannot_free_its_own_runtime) {
    weft_runtime *runtime = another_runtime();
    CHECK_EQ(join(SPAWN(free_own_runtime, runtime, .runtime = runtime)), 0);
    CHECK_OK(weft_runtime_free(runtime, WEFT_FOREVER));
}

static void *end_slowly(void *arg) {
    wait_for_cancel(NULL);
    os_sleep(5 * MS);
    ended++;
    return arg;
}

static void free_while_cancelled(void) {
    weft_runtime *runtime = another_runtime();
    SPAWN(end_slowly, NULL, .runtime = runtime);
    CHECK_OK(weft_cancel(weft_self()));
    CHECK_OK(weft_runtime_free(runtime, WEFT_FOREVER));
    CHECK_EQ(ended, 1);
}

TEST(free_ignores_the_cancellation_of_its_caller) { run_virtual(free_while_cancelled); }

static void *spawn_until_refused(void *arg) {
    (void)arg;
    intptr_t count = 0;
    int status;
    while ((status = weft_spawn(NULL, count_own_end, NULL)) == 0)
        if (++count % 16 == 0) weft_sleep(US);
    CHECK_EQ(status, -ESHUTDOWN);
    return AS_POINTER(count);
}

TEST(a_spawn_that_races_the_free_is_refused_or_cancelled) {
    for (int round = 0; round < 50; round++) {
        weft_runtime *runtime = another_runtime();
        weft_thread a = SPAWN(spawn_until_refused, NULL, .runtime = runtime),
                    b = SPAWN(spawn_until_refused, NULL, .runtime = runtime);
        os_sleep(round * 10 * US);
        CHECK_OK(weft_runtime_free(runtime, WEFT_FOREVER));
        CHECK_EQ(atomic_exchange(&ended, 0), join(a) + join(b));
    }
}

static void cycle_runtimes(int count) {
    weft_runtime *older = another_runtime();
    for (int i = 0; i < count; i++) {
        weft_runtime *newer = another_runtime();
        CHECK_OK(weft_detach(
            SPAWN(sleep_for, AS_POINTER(3600 * SECOND), .runtime = newer, .name = "left asleep")));
        join(SPAWN(spawn_a_sleeper, AS_POINTER(US), .runtime = newer));
        CHECK_OK(weft_runtime_free(older, WEFT_FOREVER));
        older = newer;
    }
    CHECK_OK(weft_runtime_free(older, WEFT_FOREVER));
    AWAIT(os_thread_count() == 1);
}

/* glibc counts the free blocks in an OS thread's cache as used. A full cache always holds the same. */
static int64_t heap_bytes_with_a_full_cache(void) {
    for (size_t size = 24; size <= 1032; size += 16) {
        void *volatile blocks[64];
        for (int i = 0; i < COUNT_OF(blocks); i++) blocks[i] = malloc(size);
        for (int i = 0; i < COUNT_OF(blocks); i++) free(blocks[i]);
    }
    return heap_bytes();
}

TEST_ON(a_thousand_runtimes_leave_nothing, CARRIERS_ALL) {
    int descriptors = descriptor_count();
#ifdef M_ARENA_MAX
    /* With one arena, the heap's figures cover every OS thread, and its mappings do not vary. */
    CHECK(mallopt(M_ARENA_MAX, 1));
#endif
    cycle_runtimes(50);
    int64_t heap = heap_bytes_with_a_full_cache(), resident = resident_bytes(), mappings = mapping_count();
    cycle_runtimes(1000);
    CHECK_EQ(descriptor_count(), descriptors);
    CHECK_LT(heap_bytes_with_a_full_cache() - heap, 16 * KIB);
    CHECK_LT(resident_bytes() - resident, 2 * MIB);
    CHECK_LT(mapping_count() - mappings, 50);
}
