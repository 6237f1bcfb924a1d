/* The clock, sleeps and timeouts. */
#include "fixtures.h"

#include <signal.h>
#include <stdatomic.h>
#include <sys/time.h>

TEST_BOTH(the_clock_never_goes_back) {
    int64_t first = weft_now(), last = first;
    for (int i = 0; i < 1000; i++) {
        weft_yield();
        int64_t now = weft_now();
        CHECK_GE(now, last);
        last = now;
    }
    CHECK_LT(first, last);
}

static void *timed_sleep(void *ns) {
    int64_t start = monotonic_now(), weft_start_time = weft_now();
    CHECK_OK(weft_sleep((intptr_t)ns));
    CHECK_GE(weft_now() - weft_start_time, (intptr_t)ns);
    CHECK_GE(monotonic_now() - start, (intptr_t)ns);
    return NULL;
}

TEST_BOTH(a_sleep_of_any_length_is_never_short) {
    for (int64_t ns = 1; ns < 40 * MS; ns += ns / 2 + 1) timed_sleep(AS_POINTER(ns));
}

TEST(none_of_many_sleepers_wakes_early) {
    static weft_thread threads[10000];
    for (int i = 0; i < COUNT_OF(threads); i++)
        threads[i] = spawn(timed_sleep, AS_POINTER(i * INT64_C(7919993) % (100 * MS)));
    for (int i = 0; i < COUNT_OF(threads); i++) join(threads[i]);
}

static void *compute_then_sleep(void *ns) {
    for (int64_t until = weft_now() + 3 * MS; weft_now() < until;) continue;
    return timed_sleep(ns);
}

TEST(a_sleep_counts_from_the_call) { join(spawn(compute_then_sleep, AS_POINTER(2 * MS))); }

typedef struct sleeper {
    int64_t length, earliest, latest; /* bounds on its deadline */
    int place;
} sleeper;

static sleeper sleepers[1000], *last_to_park;
static int woken;

/* On a serial runtime, whatever runs next shows that the last sleeper has set its deadline. */
static void note_turn(void) {
    if (last_to_park) last_to_park->latest = weft_now() + last_to_park->length;
    last_to_park = NULL;
}

static void *sleep_in_turn(void *arg) {
    sleeper *self = arg;
    note_turn();
    last_to_park = self;
    self->earliest = weft_now() + self->length;
    CHECK_OK(weft_sleep(self->length));
    note_turn();
    self->place = woken++;
    return NULL;
}

/* `hold` keeps the carrier busy for that long, so that half of the timers fall due meanwhile. */
static void *check_order(void *hold) {
    weft_thread threads[COUNT_OF(sleepers)];
    for (int i = 0; i < COUNT_OF(sleepers); i++) {
        sleepers[i].length = 10 * MS + i * 7 % COUNT_OF(sleepers) * 30 * US;
        threads[i] = spawn(sleep_in_turn, &sleepers[i]);
    }
    for (int i = 0; i < COUNT_OF(sleepers); i++)
        while (!sleepers[i].earliest) weft_yield();
    note_turn();
    os_sleep((intptr_t)hold);
    for (int i = 0; i < COUNT_OF(sleepers); i++)
        while (!is(threads[i], "ended")) weft_yield();
    for (int i = 0; i < COUNT_OF(sleepers); i++) {
        join(threads[i]);
        for (int j = 0; j < COUNT_OF(sleepers); j++)
            if (sleepers[i].latest + MS < sleepers[j].earliest)
                CHECK_LT(sleepers[i].place, sleepers[j].place);
    }
    return NULL;
}

static weft_runtime *serial_runtime(void) {
    return NEW_RUNTIME(.carriers = 1, .flags = WEFT_RUNTIME_NO_SPARES);
}

TEST_ON(sleepers_wake_in_the_order_of_their_deadlines, CARRIERS_1) {
    join(SPAWN(check_order, NULL, .runtime = serial_runtime()));
}

TEST_ON(overdue_sleepers_wake_in_order_too, CARRIERS_1) {
    join(SPAWN(check_order, AS_POINTER(25 * MS), .runtime = serial_runtime()));
}

TEST_BOTH(a_short_sleep_overtakes_a_long_one) {
    weft_thread slow = spawn(sleep_for, AS_POINTER(3600 * SECOND));
    AWAIT(is(slow, "parked"));
    for (int i = 0; i < 10; i++) join(spawn(timed_sleep, AS_POINTER(2 * MS)));
    CHECK_EQ(cancel_and_join(slow), -ECANCELED);
}

TEST_BOTH(the_longest_times_do_not_overflow) {
    weft_thread thread = spawn(sleep_for, AS_POINTER(INT64_MAX));
    CHECK_EQ(weft_join(thread, NULL, 20 * MS), -ETIMEDOUT);
    CHECK_EQ(cancel_and_join(thread), -ECANCELED);
    CHECK_OK(weft_join(spawn(sleep_for, AS_POINTER(10 * MS)), NULL, INT64_MAX));
    CHECK_OK(weft_join(spawn(sleep_for, AS_POINTER(10 * MS)), NULL, INT64_MAX - weft_now() - 1));
}

TEST_BOTH(a_timeout_that_was_not_needed_does_not_end_a_later_wait) {
    for (int i = 0; i < 10; i++) {
        weft_thread thread = spawn(sleep_for, AS_POINTER(100 * US));
        if (weft_join(thread, NULL, 3 * MS) != 0) join(thread);
        timed_sleep(AS_POINTER(6 * MS));
    }
}

TEST(cancelling_some_timers_leaves_the_rest) {
    static weft_thread threads[4000];
    for (int i = 0; i < COUNT_OF(threads); i++)
        threads[i] = spawn(i % 2 ? sleep_for : timed_sleep, AS_POINTER(50 * MS + i % 97 * 500 * US));
    for (int i = 1; i < COUNT_OF(threads); i += 2) CHECK_OK(weft_cancel(threads[i]));
    for (int i = 0; i < COUNT_OF(threads); i++) {
        intptr_t status = join(threads[i]);
        CHECK(status == 0 || status == -ECANCELED);
    }
}

static atomic_bool flag;

static void *set_flag(void *arg) {
    flag = true;
    return arg;
}

static void *sleep_zero_until_flag(void *arg) {
    CHECK_OK(weft_spawn(NULL, set_flag, NULL));
    while (!flag) CHECK_OK(weft_sleep(0));
    return arg;
}

TEST_ON(a_sleep_of_zero_yields, CARRIERS_1) {
    join(SPAWN(sleep_zero_until_flag, NULL, .runtime = serial_runtime()));
}

#ifndef _WIN32
static void note_signal(int signal) { flag = signal == SIGALRM; }

TEST_BOTH(signals_do_not_cut_a_wait_short) {
    CHECK_OK(sigaction(SIGALRM, &(struct sigaction){.sa_handler = note_signal}, NULL));
    CHECK_OK(setitimer(ITIMER_REAL, &(struct itimerval){{0, 1000}, {0, 1000}}, NULL));
    timed_sleep(AS_POINTER(20 * MS));
    CHECK_OK(weft_join(spawn(timed_sleep, AS_POINTER(20 * MS)), NULL, 3600 * SECOND));
    CHECK(flag);
}
#endif
