/* exit and fork. This file is also linked against libweft.a. */
#include "fixtures.h"

static void *churn(void *arg) {
    while (!weft_cancelled())
        join(SPAWN(sleep_for, AS_POINTER(10 * US), .name = "churn", .stack_size = 64 * KIB));
    return arg;
}

static weft_thread others[12];

static void start_others(void) {
    const weft_fn bodies[] = {churn, yield_until_cancelled, wait_for_cancel};
    for (int i = 0; i < COUNT_OF(others); i++) others[i] = spawn(bodies[i % COUNT_OF(bodies)], AS_POINTER(i));
    AWAIT(is(others[COUNT_OF(others) - 1], "parked"));
}

static void end_others(void) {
    for (int i = 0; i < COUNT_OF(others); i++) CHECK_EQ(cancel_and_join(others[i]), i);
}

static void check_quiet_exit(void (*body)(void), int status) {
    for (int i = 0; i < 10; i++) {
        child_outcome outcome = run_child(body);
        CHECK_EXITED(outcome, status);
        CHECK_STR(outcome.errors, "");
    }
}

static void exit_with_7(void) {
    start_others();
    exit(7);
}

static void exit_from_a_thread(void) { run_virtual(exit_with_7); }

TEST(main_can_end_while_threads_run) { check_quiet_exit(exit_with_7, 7); }

TEST(a_thread_can_exit_while_others_run) { check_quiet_exit(exit_from_a_thread, 7); }

static void exit_through_a_handler(void) {
    CHECK_OK(atexit(end_others));
    exit_with_7();
}

TEST(an_exit_handler_can_still_join) { check_quiet_exit(exit_through_a_handler, 7); }

static void use_a_fresh_runtime(void) {
    CHECK_EQ(stats_of(NULL).spawned, 0);
    CHECK_EQ(stats_of(NULL).carriers, test_carriers());
    weft_thread fresh[300];
    for (int i = 0; i < COUNT_OF(fresh); i++) fresh[i] = SPAWN(sleep_for, AS_POINTER(MS), .name = "fresh");
    for (int i = 0; i < COUNT_OF(others); i++) {
        CHECK_EQ(weft_cancel(others[i]), -ESRCH);
        CHECK_EQ(weft_join(others[i], NULL, WEFT_FOREVER), -ESRCH);
    }
    for (int i = 0; i < COUNT_OF(fresh); i++) CHECK_EQ(join(fresh[i]), 0);
}

TEST_ON(a_forked_child_starts_afresh_and_the_parent_goes_on, CARRIERS_ALL | KERNEL_NEW | KERNEL_OLD) {
    start_others();
    check_quiet_exit(use_a_fresh_runtime, 0);
    end_others();
}

static weft_runtime *parents_runtime;

static void try_the_parents_runtime(void) {
    CHECK_EQ(weft_spawn_with(NULL, echo, NULL, SPAWN_OPTIONS(.runtime = parents_runtime)), -EINVAL);
    CHECK_EQ(weft_runtime_free(parents_runtime, WEFT_FOREVER), -EINVAL);
}

TEST(a_child_cannot_use_a_runtime_of_its_parent) {
    parents_runtime = NEW_RUNTIME(.carriers = test_carriers());
    CHECK_EXITED(run_child(try_the_parents_runtime), 0);
    CHECK_OK(weft_runtime_free(parents_runtime, WEFT_FOREVER));
}

static void fork_again(void) {
    use_a_fresh_runtime();
    start_others();
    CHECK_EXITED(run_child(use_a_fresh_runtime), 0);
    end_others();
}

TEST(a_child_can_fork_in_turn) {
    start_others();
    CHECK_EXITED(run_child(fork_again), 0);
    end_others();
}

static void go_on_as_an_os_thread(void) {
    CHECK_EQ(weft_self(), 0);
    CHECK_OK(weft_sleep(MS));
    use_a_fresh_runtime();
}

static void fork_from_a_thread(void) {
    CHECK_EXITED(run_child(go_on_as_an_os_thread), 0);
    CHECK_EQ(system("exit 3"), 3 << 8);
}

TEST(a_virtual_thread_can_fork) {
    start_others();
    run_virtual(fork_from_a_thread);
    end_others();
}

static weft_mutex mutex;
static weft_reentrant_mutex reentrant;
static weft_rwlock rwlock;

static void *try_to_unlock(void *arg) {
    CHECK_EQ(weft_mutex_unlock(&mutex), -EPERM);
    return arg;
}

static void unlock_all(void) {
    join(spawn(try_to_unlock, NULL));
    CHECK_EQ(weft_mutex_lock(&mutex), -EDEADLK);
    CHECK_OK(weft_mutex_unlock(&mutex));
    CHECK_OK(weft_reentrant_mutex_unlock(&reentrant));
    CHECK_OK(weft_rwlock_write_unlock(&rwlock));
}

static void fork_again_and_unlock(void) {
    CHECK_EXITED(run_child(unlock_all), 0);
    unlock_all();
}

TEST_BOTH(a_child_holds_the_locks_of_the_thread_that_forked) {
    CHECK_OK(weft_mutex_lock(&mutex));
    CHECK_OK(weft_reentrant_mutex_lock(&reentrant));
    CHECK_OK(weft_rwlock_write(&rwlock));
    CHECK_EXITED(run_child(fork_again_and_unlock), 0);
    unlock_all();
}

static void check_spare_arrives(void) { run_virtual(migrate); }

TEST_ON(a_forked_child_has_its_own_pinning_detector, CARRIERS_1) {
    check_spare_arrives();
    CHECK_EXITED(run_child(check_spare_arrives), 0);
}
