/* The environment, and the default number of carriers. */
#include "fixtures.h"

#include <sched.h>

static int expected_carriers;

static void check_carriers(void) {
    CHECK_EQ(join(spawn(echo, AS_POINTER(1))), 1);
    CHECK_EQ(stats_of(NULL).carriers, expected_carriers);
}

static void check_accepted(const char *variable, const char *value, int carriers) {
    CHECK_OK(setenv(variable, value, 1));
    expected_carriers = carriers;
    child_outcome outcome = run_child(check_carriers);
    CHECK_EXITED(outcome, 0);
    CHECK_STR(outcome.errors, "");
}

static void fail_to_start(void) {
    weft_thread thread = 77;
    for (int i = 0; i < 3; i++) CHECK_EQ(weft_spawn(&thread, echo, NULL), -EINVAL);
    CHECK_EQ(thread, 77);
    CHECK_EQ(os_thread_count(), 1);
}

static void check_refused(const char *variable, const char *value) {
    CHECK_OK(setenv(variable, value, 1));
    child_outcome outcome = run_child(fail_to_start);
    CHECK_EXITED(outcome, 0);
    CHECK_CONTAINS(outcome.errors, variable);
    CHECK_EQ(occurrences(outcome.errors, "\n"), 1);
}

static void keep_one_cpu(void) {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    CHECK_OK(sched_setaffinity(0, sizeof one, &one));
}

TEST_ON(the_variable_sets_the_carrier_count, CARRIERS_UNSET) {
    check_accepted("WEFT_CARRIERS", "1", 1);
    check_accepted("WEFT_CARRIERS", " 3\t", 3);
    check_accepted("WEFT_CARRIERS", "1024", 1024);
}

TEST_ON(the_default_count_follows_the_affinity_mask, CARRIERS_UNSET) {
    keep_one_cpu();
    CHECK_EQ(stats_of(NULL).carriers, 1);
    CHECK_EQ(stats_of(new_runtime(NULL)).carriers, 1);
}

TEST_ON(an_empty_value_is_unset, CARRIERS_UNSET) {
    keep_one_cpu();
    check_accepted("WEFT_CARRIERS", "", 1);
    check_accepted("WEFT_CARRIERS", "  ", 1);
    check_accepted("WEFT_TRACE_PINNED", "", 1);
}

TEST_ON(a_bad_carrier_count_gets_one_message, CARRIERS_UNSET) {
    const char *values[] = {"0", "-1", "1025", "two", "2x", "1.5", "1 2", "4294967297", "\xff", "1\n2"};
    for (int i = 0; i < COUNT_OF(values); i++) check_refused("WEFT_CARRIERS", values[i]);
}

TEST_ON(a_trace_level_works_in_any_case, CARRIERS_1) {
    check_accepted("WEFT_TRACE_PINNED", " Short ", 1);
    check_accepted("WEFT_TRACE_PINNED", "FULL", 1);
}

TEST_ON(a_bad_trace_level_gets_one_message, CARRIERS_1) { check_refused("WEFT_TRACE_PINNED", "loud"); }
