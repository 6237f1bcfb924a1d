/* Spawning, joining and detaching. */
#include "fixtures.h"

#include <pthread.h>
#include <stdatomic.h>

static atomic_int count;

static void *add_one(void *arg) {
    count++;
    return arg;
}

TEST_BOTH(join_gives_the_result_once) {
    weft_thread thread = spawn(echo, AS_POINTER(-42));
    CHECK_NE(thread, 0);
    CHECK_EQ(join(thread), -42);
    CHECK_EQ(weft_join(thread, NULL, WEFT_FOREVER), -ESRCH);
}

TEST_BOTH(the_result_is_optional) { CHECK_OK(weft_join(spawn(echo, NULL), NULL, WEFT_FOREVER)); }

TEST_BOTH(each_of_many_threads_runs_once) {
    static weft_thread threads[50000];
    for (int i = 0; i < COUNT_OF(threads); i++) threads[i] = spawn(add_one, AS_POINTER(i));
    for (int i = 0; i < COUNT_OF(threads); i++) CHECK_EQ(join(threads[i]), i);
    CHECK_EQ(count, COUNT_OF(threads));
}

static void *fibonacci(void *arg) {
    intptr_t n = (intptr_t)arg;
    if (n < 2) return arg;
    weft_thread a = spawn(fibonacci, AS_POINTER(n - 1)), b = spawn(fibonacci, AS_POINTER(n - 2));
    return AS_POINTER(join(a) + join(b));
}

TEST_ON(threads_spawn_and_join_threads, CARRIERS_ALL | KERNEL_NEW | KERNEL_OLD | KERNEL_NO_MEMBARRIER) {
    CHECK_EQ(join(spawn(fibonacci, AS_POINTER(23))), 28657);
}

static void *chain(void *depth) {
    return depth ? AS_POINTER(join(spawn(chain, AS_POINTER((intptr_t)depth - 1))) + 1) : NULL;
}

TEST(a_long_chain_of_joins_unwinds) { CHECK_EQ(join(spawn(chain, AS_POINTER(20000))), 20000); }

static void *compare_with_self(void *out) { return AS_POINTER(*(weft_thread *)out == weft_self()); }

TEST_BOTH(the_handle_is_written_before_the_thread_runs) {
    for (int i = 0; i < 2000; i++) {
        weft_thread thread = 0;
        CHECK_OK(weft_spawn(&thread, compare_with_self, &thread));
        CHECK(join(thread));
    }
}

static void check_carrier(void) {
    CHECK_GE(weft_carrier(), 0);
    CHECK_LT(weft_carrier(), stats_of(NULL).carrier_limit);
}

TEST(only_a_virtual_thread_has_a_handle_and_a_carrier) {
    for (int round = 0; round < 2; round++) {
        CHECK_EQ(weft_self(), 0);
        CHECK_EQ(weft_carrier(), -1);
        CHECK_EQ(weft_cancelled(), 0);
        weft_yield();
        run_virtual(check_carrier);
    }
}

TEST_BOTH(a_join_that_times_out_can_be_repeated) {
    weft_thread thread = spawn(wait_for_cancel, AS_POINTER(7));
    void *result = &thread;
    CHECK_EQ(weft_join(thread, &result, 0), -ETIMEDOUT);
    int64_t start = weft_now();
    CHECK_EQ(weft_join(thread, &result, 5 * MS), -ETIMEDOUT);
    CHECK_GE(weft_now() - start, 5 * MS);
    CHECK_EQ(result, &thread);
    CHECK_EQ(cancel_and_join(thread), 7);
}

TEST_BOTH(a_zero_timeout_joins_a_thread_that_has_ended) {
    weft_thread thread = spawn(echo, NULL);
    AWAIT(is(thread, "ended"));
    CHECK_OK(weft_join(thread, NULL, 0));
}

TEST_BOTH(a_timeout_that_races_the_end_loses_no_result) {
    for (int i = 0; i < 1500; i++) {
        weft_thread thread = spawn(sleep_for, AS_POINTER(i % 50 * US));
        void *result = &thread;
        int status;
        while ((status = weft_join(thread, &result, (1 + i % 47) * US)) == -ETIMEDOUT)
            CHECK_EQ(result, &thread);
        CHECK_OK(status);
        CHECK_EQ(result, NULL);
    }
}

static void join_self(void) {
    CHECK_EQ(weft_join(weft_self(), NULL, WEFT_FOREVER), -EDEADLK);
    CHECK_EQ(weft_join(weft_self(), NULL, 0), -EDEADLK);
}

TEST(joining_oneself_is_a_deadlock) { run_virtual(join_self); }

TEST_BOTH(a_thread_has_one_joiner) {
    weft_thread thread = spawn(wait_for_cancel, AS_POINTER(3)),
                first = spawn(join_thread, AS_POINTER(thread));
    AWAIT(is(first, "parked"));
    CHECK_EQ(weft_join(thread, NULL, WEFT_FOREVER), -EINVAL);
    CHECK_EQ(weft_detach(thread), -EINVAL);
    CHECK_OK(weft_cancel(thread));
    CHECK_EQ(join(first), 3);
}

TEST_BOTH(threads_without_a_handle_run) {
    for (int i = 0; i < 10000; i++) CHECK_OK(weft_spawn(NULL, add_one, NULL));
    AWAIT(count == 10000);
}

TEST_BOTH(a_detached_thread_cannot_be_joined_and_frees_itself) {
    weft_thread thread = spawn(wait_for_cancel, NULL);
    CHECK_OK(weft_detach(thread));
    CHECK_EQ(weft_join(thread, NULL, WEFT_FOREVER), -EINVAL);
    CHECK_EQ(weft_detach(thread), -EINVAL);
    CHECK_OK(weft_cancel(thread));
    AWAIT(weft_cancel(thread) == -ESRCH);
}

TEST_BOTH(detaching_an_ended_thread_frees_it) {
    weft_thread thread = spawn(echo, NULL);
    AWAIT(is(thread, "ended"));
    CHECK_OK(weft_detach(thread));
    CHECK_EQ(weft_cancel(thread), -ESRCH);
}

static void *detach_self(void *arg) {
    CHECK_OK(weft_detach(weft_self()));
    return arg;
}

TEST(a_thread_can_detach_itself) {
    weft_thread thread = spawn(detach_self, NULL);
    AWAIT(weft_cancel(thread) == -ESRCH);
}

TEST_BOTH(an_unstarted_thread_waits_for_its_start) {
    weft_thread thread = SPAWN(add_one, AS_POINTER(5), .flags = WEFT_SPAWN_UNSTARTED);
    CHECK_EQ(weft_join(thread, NULL, 5 * MS), -ETIMEDOUT);
    CHECK_EQ(count, 0);
    CHECK_OK(weft_start(thread));
    CHECK_EQ(weft_start(thread), -EALREADY);
    CHECK_EQ(join(thread), 5);
    CHECK_EQ(count, 1);
}

TEST(an_ordinary_spawn_is_already_started) {
    weft_thread thread = spawn(echo, NULL);
    CHECK_EQ(weft_start(thread), -EALREADY);
    join(thread);
}

TEST(a_joiner_can_wait_from_before_the_start) {
    weft_thread thread = SPAWN(echo, AS_POINTER(9), .flags = WEFT_SPAWN_UNSTARTED);
    weft_thread joiner = spawn(join_thread, AS_POINTER(thread));
    AWAIT(is(joiner, "parked"));
    CHECK_OK(weft_start(thread));
    CHECK_EQ(join(joiner), 9);
}

static void *spawn_a_batch(void *arg) {
    weft_thread threads[100];
    for (int round = 0; round < 50; round++) {
        for (int i = 0; i < COUNT_OF(threads); i++) threads[i] = spawn(add_one, AS_POINTER(i));
        for (int i = 0; i < COUNT_OF(threads); i++) CHECK_EQ(join(threads[i]), i);
    }
    return arg;
}

TEST(os_threads_can_race_to_the_first_use) {
    pthread_t callers[8];
    for (int i = 0; i < COUNT_OF(callers); i++)
        CHECK_OK(pthread_create(&callers[i], NULL, spawn_a_batch, NULL));
    for (int i = 0; i < COUNT_OF(callers); i++) CHECK_OK(pthread_join(callers[i], NULL));
    CHECK_EQ(count, 8 * 50 * 100);
    CHECK_EQ(stats_of(NULL).spawned, count);
}
