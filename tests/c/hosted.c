/* Hosted runtimes: frames, budgets, waking the host, and what the host gets back. */
#include "hosting.h"

#include <fenv.h>
#include <poll.h>
#include <signal.h>

static void *report_os_thread(void *arg) {
    (void)arg;
    CHECK_EQ(weft_carrier(), 0);
    CHECK_OK(weft_sleep(MS));
    return AS_POINTER(gettid());
}

TEST_ALONE(threads_run_on_the_host_and_no_os_thread_starts) {
    int before = os_thread_count();
    weft_runtime *runtime = hosted(0);
    weft_thread thread = SPAWN(report_os_thread, NULL, .runtime = runtime);
    CHECK_EQ(weft_join(thread, NULL, 5 * MS), -ETIMEDOUT);
    CHECK_EQ(weft_runtime_run(runtime, WEFT_FOREVER), 0);
    CHECK_EQ(join(thread), gettid());
    CHECK_EQ(os_thread_count(), before);
    CHECK_EQ(weft_self(), 0);
    CHECK_EQ(weft_carrier(), -1);
    CHECK_EQ(stats_of(runtime).carrier_limit, 1);
    free_runtime(runtime);
}

static void *tell_each_frame(void *letter) {
    do tell(letter);
    while (weft_next_frame() == 0);
    return NULL;
}

TEST_ALONE(what_did_not_run_in_one_frame_runs_first_in_the_next) {
    weft_runtime *runtime = hosted(0);
    for (int i = 0; i < 4; i++) SPAWN(tell_each_frame, AS_POINTER('a' + i), .runtime = runtime);
    for (int i = 0; i < 6; i++) CHECK_EQ(weft_runtime_run(runtime, 0), 4);
    CHECK_STR(story(), "abcdab");
    CHECK_EQ(weft_runtime_run(runtime, AMPLE), 4);
    CHECK_STR(story(), "abcdabcdab");
    free_runtime(runtime);
}

TEST_ALONE(a_frame_runs_all_that_came_from_outside_while_its_clock_stands_still) {
    weft_runtime *runtime = hosted(WEFT_RUNTIME_MANUAL_TIME);
    for (int frame = 0; frame < 2; frame++) {
        SPAWN(echo, NULL, .runtime = runtime);
        CHECK_EQ(weft_runtime_run(runtime, AMPLE), 0);
    }
    free_runtime(runtime);
}

static void *count_frames(void *count) {
    while (weft_next_frame() == 0) ++*(int *)count;
    return NULL;
}

TEST_ALONE(a_crowd_of_frame_waiters_each_run_once_a_frame) {
    static int counts[5000];
    weft_runtime *runtime = hosted(0);
    weft_thread first = SPAWN(count_frames, &counts[0], .runtime = runtime);
    for (int i = 1; i < COUNT_OF(counts); i++) SPAWN(count_frames, &counts[i], .runtime = runtime);
    for (int frame = 0; frame < 4; frame++) CHECK_EQ(weft_runtime_run(runtime, AMPLE), COUNT_OF(counts));
    for (int i = 0; i < COUNT_OF(counts); i++) CHECK_EQ(counts[i], 3);
    CHECK(is(first, "next frame"));
    CHECK_OK(weft_cancel(first));
    CHECK_EQ(weft_runtime_run(runtime, AMPLE), COUNT_OF(counts) - 1);
    free_runtime(runtime);
}

static void *wait_three_frames(void *arg) {
    for (int i = 0; i < 3; i++) CHECK_OK(weft_next_frame());
    return arg;
}

TEST_ALONE(a_run_without_a_budget_makes_frames_beside_a_yielder) {
    weft_runtime *runtime = hosted(0);
    CHECK_EQ(run_in(runtime, wait_three_frames, AS_POINTER(1)), 1);
    SPAWN(yield_until_cancelled, NULL, .runtime = runtime);
    CHECK_EQ(run_in(runtime, wait_three_frames, AS_POINTER(2)), 2);
    free_runtime(runtime);
}

static void *compute_with_checkpoints(void *arg) {
    while (!weft_cancelled()) weft_checkpoint();
    return arg;
}

static weft_sem balls[2];

static void *rally(void *side) {
    do CHECK_OK(weft_sem_release(&balls[!side], 1));
    while (acquire_permit(&balls[!!side]) == 0);
    return NULL;
}

TEST_ALONE(busy_threads_end_at_the_budget_and_starve_nobody) {
    weft_runtime *runtime = hosted(0);
    SPAWN(rally, AS_POINTER(0), .runtime = runtime);
    SPAWN(rally, AS_POINTER(1), .runtime = runtime);
    SPAWN(compute_with_checkpoints, NULL, .runtime = runtime);
    SPAWN(yield_until_cancelled, NULL, .runtime = runtime);
    SPAWN(sleep_for, AS_POINTER(3 * MS), .runtime = runtime);
    for (int live = 5; live > 4;) {
        int64_t start = weft_now();
        live = weft_runtime_run(runtime, MS);
        CHECK_GE(live, 4);
        CHECK_GE(weft_now() - start, MS);
    }
    free_runtime(runtime);
}

static weft_overrun last_overrun;

static void record_overrun(void *runtime, const weft_overrun *overrun) {
    last_overrun = *overrun;
    strcpy(story(), overrun->name);
    CHECK_EQ(weft_carrier(), -1);
    CHECK_EQ(due(runtime), WEFT_FOREVER);
}

static void *hog(void *arg) {
    os_sleep(20 * MS);
    return arg;
}

TEST_ALONE(a_thread_that_overruns_is_reported_by_name_even_if_it_has_ended) {
    setenv("WEFT_TRACE_PINNED", "short", 1);
    capture_stderr();
    weft_runtime *runtime = hosted(0);
    CHECK_OK(weft_runtime_on_overrun(runtime, record_overrun, runtime));
    weft_thread thread = SPAWN(hog, NULL, .runtime = runtime, .name = "path\nfinder");
    CHECK_OK(weft_detach(thread));
    CHECK_EQ(weft_runtime_run(runtime, MS), 0);
    CHECK_EQ(last_overrun.thread, thread);
    CHECK_STR(story(), "path\nfinder");
    CHECK_GE(last_overrun.turn_ns, 20 * MS);
    CHECK_GE(last_overrun.excess_ns, 19 * MS);
    CHECK_CONTAINS(captured_stderr(), "\"path\\nfinder\": it overran a budget of 1000 us");

    SPAWN(hog, NULL, .runtime = runtime, .name = "within the budget");
    CHECK_EQ(weft_runtime_run(runtime, AMPLE), 0);
    CHECK_EQ(last_overrun.thread, thread);
    CHECK_EQ(stats_of(runtime).pins, 1);
    free_runtime(runtime);
}

TEST_ALONE(the_host_is_told_when_work_is_due) {
    weft_runtime *runtime = hosted(0);
    CHECK_EQ(due(runtime), WEFT_FOREVER);
    weft_thread sleeper = SPAWN(sleep_for, AS_POINTER(3600 * SECOND), .runtime = runtime);
    CHECK_EQ(due(runtime), 0);
    CHECK_EQ(weft_runtime_run(runtime, AMPLE), 1);
    CHECK_LE(due(runtime), 3600 * SECOND + MS);
    CHECK_GE(due(runtime), SECOND);
    CHECK_OK(weft_cancel(sleeper));
    CHECK_EQ(due(runtime), 0);
    CHECK_EQ(weft_runtime_run(runtime, AMPLE), 0);
    CHECK_EQ(due(runtime), WEFT_FOREVER);
    free_runtime(runtime);
}

static bool is_readable(int fd, int millis) { return poll(&(struct pollfd){fd, POLLIN, 0}, 1, millis) == 1; }

/* A host that sleeps on the descriptor alone. It returns how many frames it ran. */
static int run_by_descriptor(weft_runtime *runtime) {
    int frames = 0;
    do CHECK(is_readable(weft_runtime_fd(runtime), -1));
    while (frames++, weft_runtime_run(runtime, AMPLE) > 0);
    return frames;
}

#ifndef _WIN32
static void *read_byte(void *socket) {
    char byte;
    CHECK_EQ(weft_socket_read((weft_socket)socket, &byte, 1, WEFT_FOREVER), 1);
    return AS_POINTER(byte);
}
#endif

#ifndef _WIN32
TEST_ALONE(the_descriptor_shows_spawns_wakes_frames_timers_and_sockets) {
    weft_socket pair[2];
    CHECK_OK(weft_socket_pair(pair));
    int descriptors = descriptor_count();
    weft_runtime *runtime = hosted(0);
    int fd = weft_runtime_fd(runtime);
    CHECK_GE(fd, 0);
    CHECK(!is_readable(fd, 0));

    weft_sem sem = {0};
    SPAWN(acquire_permit, &sem, .runtime = runtime);
    weft_thread reader = SPAWN(read_byte, AS_POINTER(pair[0]), .runtime = runtime);
    CHECK(is_readable(fd, 0));
    CHECK_EQ(weft_runtime_run(runtime, 0), 2);
    CHECK(is_readable(fd, 0));
    CHECK_EQ(weft_runtime_run(runtime, AMPLE), 2);
    CHECK(!is_readable(fd, 0));

    CHECK_OK(weft_sem_release(&sem, 1));
    CHECK(is_readable(fd, 0));
    CHECK_EQ(weft_runtime_run(runtime, AMPLE), 1);
    CHECK(!is_readable(fd, 0));

    CHECK_EQ(weft_socket_write(pair[1], "x", 1, 0), 1);
    CHECK_EQ(run_by_descriptor(runtime), 1);
    CHECK_EQ(join(reader), 'x');

    SPAWN(wait_three_frames, NULL, .runtime = runtime);
    CHECK_EQ(run_by_descriptor(runtime), 4);
    SPAWN(sleep_for, AS_POINTER(30 * MS), .runtime = runtime);
    CHECK_LE(run_by_descriptor(runtime), 8);
    CHECK(!is_readable(fd, 0));
    free_runtime(runtime);
    CHECK_EQ(descriptor_count(), descriptors);
}
#endif

static void count_call(void *count) { ++*(int *)count; }

TEST_ALONE(the_callback_comes_once_for_each_stretch_of_work) {
    weft_runtime *runtime = hosted(0);
    int calls = 0;
    CHECK_OK(weft_runtime_on_wake(runtime, count_call, &calls));
    CHECK_EQ(calls, 0);
    for (int i = 0; i < 3; i++) SPAWN(echo, NULL, .runtime = runtime);
    CHECK_EQ(calls, 1);
    CHECK_EQ(weft_runtime_run(runtime, 0), 2);
    CHECK_EQ(calls, 2);
    CHECK_EQ(weft_runtime_run(runtime, AMPLE), 0);
    CHECK_OK(weft_runtime_on_wake(runtime, NULL, NULL));
    SPAWN(echo, NULL, .runtime = runtime);
    CHECK_EQ(calls, 2);
    free_runtime(runtime);
}

enum { ROUNDS = 3000 };

static void *spawn_and_join_from_outside(void *runtime) {
    for (intptr_t i = 0; i < ROUNDS; i++) CHECK_EQ(join(SPAWN(echo, AS_POINTER(i), .runtime = runtime)), i);
    CHECK_OK(weft_sem_release(&balls[0], 1));
    return NULL;
}

static void *await_two_outsiders(void *arg) {
    CHECK_OK(weft_sem_acquire(&balls[0], 2, WEFT_FOREVER));
    return arg;
}

TEST_ON(no_work_from_outside_is_missed, CARRIERS_2) {
    for (int by_descriptor = 0; by_descriptor < (ON_WINDOWS ? 1 : 2); by_descriptor++) {
        weft_runtime *runtime = hosted(0);
        SPAWN(await_two_outsiders, NULL, .runtime = runtime);
        pthread_t os_thread = start_os_thread(spawn_and_join_from_outside, runtime);
        weft_thread thread = spawn(spawn_and_join_from_outside, runtime);
        if (by_descriptor)
            run_by_descriptor(runtime);
        else
            CHECK_EQ(weft_runtime_run(runtime, WEFT_FOREVER), 0);
        join_os_thread(os_thread);
        join(thread);
        free_runtime(runtime);
    }
}

static void *disturb_os_thread(void *arg) {
    CHECK_EQ(fegetround(), FE_DOWNWARD);
    fesetround(FE_UPWARD);
    errno = EDOM;
    CHECK_OK(weft_next_frame());
    CHECK_EQ(errno, EDOM);
    CHECK_EQ(fegetround(), FE_UPWARD);
    return arg;
}

TEST_ALONE(the_host_gets_its_state_back) {
#ifndef _WIN32
    static char own[64 * KIB];
    stack_t stack = {.ss_sp = own, .ss_size = sizeof own};
    sigset_t mask;
    sigemptyset(&mask);
    sigaddset(&mask, SIGSEGV);
    CHECK_OK(sigaltstack(&stack, NULL));
    CHECK_OK(pthread_sigmask(SIG_BLOCK, &mask, NULL));
#endif
    weft_runtime *runtime = hosted(0);
    SPAWN(disturb_os_thread, NULL, .runtime = runtime);
    for (int live = 1; live >= 0; live--) {
        fesetround(FE_DOWNWARD);
        errno = ERANGE;
        CHECK_EQ(weft_runtime_run(runtime, AMPLE), live);
        CHECK_EQ(errno, ERANGE);
        CHECK_EQ(fegetround(), FE_DOWNWARD);
    }
#ifndef _WIN32
    CHECK_OK(sigaltstack(NULL, &stack));
    CHECK_EQ(stack.ss_sp, own);
    CHECK_OK(pthread_sigmask(SIG_BLOCK, NULL, &mask));
    CHECK(sigismember(&mask, SIGSEGV));
#endif
    free_runtime(runtime);
}

static void *recurse(void *depth) {
    volatile char frame[512] = {0};
    if ((intptr_t)depth < INTPTR_MAX) recurse((char *)depth + 1);
    return AS_POINTER(frame[0]);
}

static void overflow_in_a_frame(void) {
    weft_runtime *runtime = hosted(0);
    SPAWN(recurse, NULL, .runtime = runtime, .name = "bottomless");
    weft_runtime_run(runtime, AMPLE);
}

TEST_ON(an_overflow_is_reported, CARRIERS_1 | KERNEL_NEW | KERNEL_OLD) {
    child_outcome outcome = run_child(overflow_in_a_frame);
    CHECK_KILLED(outcome, SIGSEGV);
    CHECK_CONTAINS(outcome.errors, "\"bottomless\"");
}

static void *run_a_frame(void *runtime) { return AS_POINTER(weft_runtime_run(runtime, AMPLE)); }

static void *free_it(void *runtime) { return AS_POINTER(weft_runtime_free(runtime, WEFT_FOREVER)); }

static void *misuse_from_inside(void *runtime) {
    int64_t timeout;
    CHECK_EQ(weft_runtime_run(runtime, 0), -EDEADLK);
    CHECK_EQ(weft_runtime_join(runtime, weft_self(), NULL, 0), -EDEADLK);
    CHECK_EQ(weft_runtime_due(runtime, &timeout), -EDEADLK);
    CHECK_EQ(weft_runtime_free(runtime, 0), -EDEADLK);
    CHECK_EQ(join_os_thread(start_os_thread(run_a_frame, runtime)), -EBUSY);
    CHECK_EQ(join_os_thread(start_os_thread(free_it, runtime)), -EBUSY);

    weft_runtime *inner = hosted(0);
    CHECK_EQ(run_in(inner, run_a_frame, runtime), -EDEADLK);
    CHECK_EQ(run_in(inner, free_it, runtime), -EDEADLK);
    free_runtime(inner);

    CHECK_OK(weft_pin_enter());
    CHECK_EQ(weft_next_frame(), -EDEADLK);
    CHECK_OK(weft_pin_leave());
    CHECK(!weft_cancelled());
    return AS_POINTER(join(spawn(echo, AS_POINTER(7))));
}

TEST_ALONE(running_or_freeing_it_during_a_run_is_an_error_that_changes_nothing) {
    weft_runtime *runtime = hosted(0);
    CHECK_EQ(run_in(runtime, misuse_from_inside, runtime), 7);
    free_runtime(runtime);
}

TEST_ALONE(the_host_may_change_unless_a_thread_must_stay) {
    weft_runtime *runtime = hosted(0);
    SPAWN(wait_three_frames, NULL, .runtime = runtime);
    CHECK_EQ(weft_runtime_run(runtime, AMPLE), 1);
    CHECK_EQ(join_os_thread(start_os_thread(run_a_frame, runtime)), 1);
    SPAWN(wait_three_frames, NULL, .runtime = runtime, .flags = WEFT_SPAWN_STAY);
    CHECK_EQ(weft_runtime_run(runtime, AMPLE), 2);
    CHECK_EQ(join_os_thread(start_os_thread(run_a_frame, runtime)), -EPERM);
    CHECK_EQ(weft_runtime_run(runtime, WEFT_FOREVER), 0);
    CHECK_EQ(join_os_thread(start_os_thread(free_it, runtime)), 0);
}

static void *join_in_the_outer_runtime(void *thread) {
    CHECK_OK(weft_sem_release(&balls[0], 1));
    return join_thread(thread);
}

TEST_BOTH(a_host_can_wait_for_the_runtime_that_it_is_in) {
    weft_thread self = weft_self(), outer = spawn(acquire_permit, &balls[0]);
    weft_runtime *runtime = hosted(0);
    CHECK_EQ(run_in(runtime, join_in_the_outer_runtime, AS_POINTER(outer)), 0);
    CHECK_EQ(weft_self(), self);
    CHECK_OK(weft_sleep(MS));
    free_runtime(runtime);
}

TEST_ALONE(joining_runs_only_until_that_thread_ends) {
    weft_runtime *runtime = hosted(0), *other = hosted(0);
    weft_thread waiter = SPAWN(wait_for_cancel, AS_POINTER(3), .runtime = runtime);
    CHECK_EQ(run_in(runtime, echo, AS_POINTER(5)), 5);
    CHECK_EQ(weft_runtime_join(runtime, waiter, NULL, 2 * MS), -ETIMEDOUT);
    CHECK_EQ(weft_runtime_join(other, waiter, NULL, WEFT_FOREVER), -EINVAL);
    CHECK_OK(weft_cancel(waiter));
    CHECK_EQ(run_and_join(runtime, waiter), 3);
    CHECK_EQ(weft_runtime_join(runtime, waiter, NULL, WEFT_FOREVER), -ESRCH);
    free_runtime(runtime);
    free_runtime(other);
}

static void *free_after_a_while(void *runtime) {
    os_sleep(5 * MS);
    CHECK_EQ(weft_runtime_run(runtime, WEFT_FOREVER), 0);
    return free_it(runtime);
}

TEST_ALONE(a_plain_join_by_the_only_host_is_an_error_and_no_hang) {
    weft_runtime *runtime = hosted(0);
    weft_thread thread = SPAWN(wait_three_frames, NULL, .runtime = runtime);
    CHECK_EQ(weft_runtime_run(runtime, AMPLE), 1);
    CHECK_EQ(weft_join(thread, NULL, WEFT_FOREVER), -EDEADLK);
    CHECK_EQ(weft_join(thread, NULL, MS), -ETIMEDOUT);
    CHECK_EQ(join_os_thread(start_os_thread(run_a_frame, runtime)), 1);
    pthread_t freer = start_os_thread(free_after_a_while, runtime);
    CHECK_EQ(join(thread), 0);
    CHECK_EQ(join_os_thread(freer), 0);
}

static void *acquire_in_a_shield(void *sem) {
    CHECK_OK(weft_shield_enter());
    return acquire_permit(sem);
}

TEST_ALONE(freeing_runs_the_threads_on_the_caller_and_can_be_repeated) {
    weft_runtime *runtime = hosted(0);
    weft_sem sem = {0};
    weft_thread unstarted =
        SPAWN(wait_for_cancel, AS_POINTER(1), .runtime = runtime, .flags = WEFT_SPAWN_UNSTARTED);
    weft_thread stubborn = SPAWN(acquire_in_a_shield, &sem, .runtime = runtime);
    CHECK_EQ(weft_runtime_free(runtime, 5 * MS), -ETIMEDOUT);
    CHECK_EQ(weft_spawn_with(NULL, echo, NULL, SPAWN_OPTIONS(.runtime = runtime)), -ESHUTDOWN);
    CHECK_OK(weft_sem_release(&sem, 1));
    free_runtime(runtime);
    CHECK_EQ(join(unstarted), 1);
    CHECK_EQ(join(stubborn), 0);
}

static void *touch_stack(void *arg) {
    volatile char frame[128 * KIB];
    for (size_t i = 0; i < sizeof frame; i += KIB) frame[i] = 1;
    return wait_three_frames(arg);
}

TEST_ALONE(runs_give_idle_stacks_back) {
    weft_runtime *runtime = hosted(0);
    int64_t before = resident_bytes();
    for (int i = 0; i < 1000; i++) SPAWN(touch_stack, NULL, .runtime = runtime);
    CHECK_EQ(weft_runtime_run(runtime, AMPLE), 1000);
    CHECK_GE(resident_bytes() - before, 100 * MIB);
    AWAIT(weft_runtime_run(runtime, MS) == 0 && resident_bytes() - before < 30 * MIB);
    free_runtime(runtime);
}

static void *wait_a_frame(void *arg) {
    (void)arg;
    return AS_POINTER(weft_next_frame());
}

TEST_ALONE(bad_arguments_are_refused) {
    weft_runtime *runtime = NULL;
    CHECK_EQ(weft_runtime_new(&runtime, RUNTIME_OPTIONS(.flags = WEFT_RUNTIME_VIRTUAL_TIME)), -EINVAL);
    CHECK_EQ(weft_runtime_new(&runtime, RUNTIME_OPTIONS(.flags = WEFT_RUNTIME_MANUAL_TIME)), -EINVAL);
    CHECK_EQ(weft_runtime_new(&runtime, RUNTIME_OPTIONS(.flags = WEFT_RUNTIME_HOSTED, .carriers = 2)),
             -EINVAL);
    CHECK_EQ(weft_runtime_new(&runtime, RUNTIME_OPTIONS(.flags = WEFT_RUNTIME_HOSTED, .max_spares = 1)),
             -EINVAL);
    weft_runtime *unfit[] = {NULL, NEW_RUNTIME(.carriers = 1)};
    for (int i = 0; i < COUNT_OF(unfit); i++) {
        int64_t timeout;
        CHECK_EQ(weft_runtime_run(unfit[i], 0), -EINVAL);
        CHECK_EQ(weft_runtime_join(unfit[i], 0, NULL, 0), -EINVAL);
        CHECK_EQ(weft_runtime_due(unfit[i], &timeout), -EINVAL);
        CHECK_EQ(weft_runtime_fd(unfit[i]), -EINVAL);
        CHECK_EQ(weft_runtime_on_wake(unfit[i], count_call, NULL), -EINVAL);
        CHECK_EQ(weft_runtime_on_overrun(unfit[i], record_overrun, NULL), -EINVAL);
        CHECK_EQ(weft_runtime_advance(unfit[i], 1), -EINVAL);
    }
    runtime = hosted(0);
    CHECK_EQ(weft_runtime_run(runtime, -2), -EINVAL);
    CHECK_EQ(weft_runtime_run(runtime, INT64_MAX), 0);
    CHECK_EQ(weft_runtime_due(runtime, NULL), -EINVAL);
    CHECK_EQ(weft_runtime_advance(runtime, 1), -EINVAL);
    CHECK_EQ(weft_next_frame(), -EPERM);
    CHECK_EQ(join(spawn(wait_a_frame, NULL)), -EPERM);
}

/* A mutex whose next waiter is in a runtime that nobody is running */

static weft_mutex contested;

static void *lock_and_tell(void *letter) {
    CHECK_OK(weft_mutex_lock(&contested));
    tell(letter);
    CHECK_OK(weft_mutex_unlock(&contested));
    return NULL;
}

/* The caller gets the mutex, and a hosted thread waits for it that has been woken in vain `losses` times. */
static weft_runtime *hold_against_a_hosted_thread(int losses) {
    weft_runtime *runtime = hosted(0);
    CHECK_OK(weft_mutex_lock(&contested));
    SPAWN(lock_and_tell, AS_POINTER('h'), .runtime = runtime);
    CHECK_EQ(weft_runtime_run(runtime, AMPLE), 1);
    for (int i = 0; i < losses; i++) {
        CHECK_OK(weft_mutex_unlock(&contested));
        CHECK_OK(weft_mutex_lock(&contested));
        CHECK_EQ(weft_runtime_run(runtime, AMPLE), 1);
    }
    return runtime;
}

TEST_BOTH(a_host_gets_a_mutex_that_its_thread_keeps_losing) {
    weft_runtime *runtime = hold_against_a_hosted_thread(5);
    CHECK_OK(weft_mutex_unlock(&contested));
    free_runtime(runtime);
    CHECK_STR(story(), "h");
}

TEST(a_hosted_thread_does_not_hold_up_the_waiters_behind_it) {
    for (int losses = 0; losses <= 4; losses += 4) {
        weft_runtime *runtime = hold_against_a_hosted_thread(losses);
        weft_thread outsiders[2];
        for (int i = 0; i < COUNT_OF(outsiders); i++) {
            outsiders[i] = spawn(lock_and_tell, AS_POINTER('o'));
            AWAIT(is(outsiders[i], "parked"));
        }
        CHECK_OK(weft_mutex_unlock(&contested));
        for (int i = 0; i < COUNT_OF(outsiders); i++) join(outsiders[i]);
        free_runtime(runtime);
    }
    CHECK_STR(story(), "oohooh");
}

TEST(a_hosted_thread_that_has_been_woken_does_not_use_up_the_next_unlock) {
    weft_runtime *runtime = hold_against_a_hosted_thread(0);
    CHECK_OK(weft_mutex_unlock(&contested));
    CHECK_OK(weft_mutex_lock(&contested));
    weft_thread outsider = spawn(lock_and_tell, AS_POINTER('o'));
    AWAIT(is(outsider, "parked"));
    CHECK_OK(weft_mutex_unlock(&contested));
    join(outsider);
    free_runtime(runtime);
    CHECK_STR(story(), "oh");
}

static void *hog_the_mutex(void *arg) {
    while (!strchr(story(), 'h')) {
        CHECK_OK(weft_mutex_lock(&contested));
        weft_yield();
        CHECK_OK(weft_mutex_unlock(&contested));
    }
    return arg;
}

TEST_ALONE(a_hosted_thread_does_not_starve_for_a_mutex) {
    weft_runtime *runtime = hosted(0);
    SPAWN(hog_the_mutex, NULL, .runtime = runtime);
    SPAWN(lock_and_tell, AS_POINTER('h'), .runtime = runtime);
    CHECK_EQ(weft_runtime_run(runtime, WEFT_FOREVER), 0);
    free_runtime(runtime);
}
