/* Cancellation. */
#include "fixtures.h"

TEST_BOTH(a_cancel_ends_a_sleep) {
    const int64_t lengths[] = {3600 * SECOND, INT64_MAX, WEFT_FOREVER};
    for (int i = 0; i < COUNT_OF(lengths); i++) {
        weft_thread thread = spawn(sleep_for, AS_POINTER(lengths[i]));
        AWAIT(is(thread, "parked"));
        CHECK_EQ(cancel_and_join(thread), -ECANCELED);
    }
}

static void cancel_self(void) {
    CHECK_EQ(weft_cancelled(), 0);
    CHECK_OK(weft_cancel(weft_self()));
    for (int i = 0; i < 3; i++) {
        CHECK_EQ(weft_cancelled(), 1);
        CHECK_EQ(weft_sleep(3600 * SECOND), -ECANCELED);
        CHECK_EQ(weft_sleep(0), -ECANCELED);
        weft_yield();
    }
}

TEST(the_request_stays_set) { run_virtual(cancel_self); }

static void *report_cancelled(void *arg) {
    (void)arg;
    return AS_POINTER(weft_cancelled() ? 'y' : 'n');
}

TEST_BOTH(a_thread_cancelled_before_it_starts_still_runs) {
    weft_thread thread = SPAWN(report_cancelled, NULL, .flags = WEFT_SPAWN_UNSTARTED);
    CHECK_OK(weft_cancel(thread));
    CHECK_OK(weft_start(thread));
    CHECK_EQ(join(thread), 'y');
}

static void spawn_while_cancelled(void) {
    CHECK_OK(weft_cancel(weft_self()));
    CHECK_EQ(join(spawn(report_cancelled, NULL)), 'n');
    CHECK_EQ(join(spawn(sleep_for, AS_POINTER(MS))), 0);
}

TEST(a_cancelled_thread_can_spawn_and_join) { run_virtual(spawn_while_cancelled); }

TEST(a_cancel_does_not_interrupt_a_join) {
    weft_thread inner = spawn(wait_for_cancel, AS_POINTER(4)), outer = spawn(join_thread, AS_POINTER(inner));
    AWAIT(is(outer, "parked"));
    CHECK_OK(weft_cancel(outer));
    CHECK_EQ(weft_join(outer, NULL, 10 * MS), -ETIMEDOUT);
    CHECK_OK(weft_cancel(inner));
    CHECK_EQ(join(outer), 4);
}

TEST_BOTH(cancelling_an_ended_thread_leaves_its_result_and_its_successor_alone) {
    for (int i = 0; i < 100; i++) {
        weft_thread thread = spawn(report_cancelled, NULL);
        AWAIT(is(thread, "ended"));
        CHECK_OK(weft_cancel(thread));
        CHECK_EQ(cancel_and_join(thread), 'n');
    }
}

TEST_BOTH(a_cancel_that_races_the_park_is_not_lost) {
    for (int i = 0; i < 5000; i++) {
        weft_thread thread = spawn(wait_for_cancel, AS_POINTER(i));
        for (volatile int delay = i % 500 * 8; delay > 0; delay--) continue;
        if (i % 3 == 0) weft_yield();
        CHECK_EQ(cancel_and_join(thread), i);
    }
}

static void *sleep_until_cancelled(void *ns) {
    for (;;) {
        int64_t start = weft_now();
        int status = weft_sleep((intptr_t)ns);
        if (status != 0) return AS_POINTER(status);
        CHECK_GE(weft_now() - start, (intptr_t)ns);
    }
}

TEST_BOTH(a_cancel_that_races_the_timer_wakes_once) {
    weft_thread threads[100];
    for (int round = 0; round < 50; round++) {
        for (int i = 0; i < COUNT_OF(threads); i++)
            threads[i] = spawn(sleep_until_cancelled, AS_POINTER((i + 1) * US));
        CHECK_OK(weft_sleep(round * 10 * US));
        for (int i = 0; i < COUNT_OF(threads); i++) CHECK_OK(weft_cancel(threads[i]));
        for (int i = 0; i < COUNT_OF(threads); i++) CHECK_EQ(join(threads[i]), -ECANCELED);
    }
}
