/* What is told of a pin: on stderr, to callbacks and in the summary. */
#include "fixtures.h"

#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

#define AWKWARD "a\"b\nc\xff"

static int gate[2];
static pthread_mutex_t os_lock = PTHREAD_MUTEX_INITIALIZER;
static weft_event go;
static atomic_bool stop;
static atomic_int events, shortages;
static weft_pin_event first;

static void remember(const weft_pin_event *event, void *context) {
    CHECK(context == &first);
    CHECK_EQ(weft_pin_unsubscribe(remember, context), -EDEADLK);
    if (event->kind == WEFT_PIN_NO_SPARE) return (void)shortages++;
    if (events == 0) {
        first = *event;
        first.name = strdup(event->name);
        first.system_call = strdup(event->system_call);
        first.stack = strdup(event->stack);
    }
    events++;
}

static void *stuck_in_read(void *arg) {
    char byte;
    CHECK_EQ(read(gate[0], &byte, 1), 0);
    return arg;
}

static void *stuck_in_poll(void *arg) {
    CHECK_EQ(poll(&(struct pollfd){.fd = gate[0], .events = POLLIN}, 1, -1), 1);
    return arg;
}

static void *stuck_on_a_lock(void *arg) {
    CHECK_OK(pthread_mutex_lock(&os_lock));
    CHECK_OK(pthread_mutex_unlock(&os_lock));
    return arg;
}

static void *stuck_in_a_region(void *arg) {
    CHECK_OK(weft_pin_enter());
    CHECK_OK(weft_event_wait(&go, WEFT_FOREVER));
    CHECK_OK(weft_pin_leave());
    return arg;
}

__attribute__((noinline)) static void crunch(void) {
    while (!stop) continue;
    CHECK_OK(weft_sleep(MS));
}

static void *stuck_in_a_loop(void *arg) {
    crunch();
    return arg;
}

static void start_listening(const char *level) {
    CHECK_OK(setenv("WEFT_TRACE_PINNED", level, 1));
    CHECK_OK(pipe(gate));
    CHECK_OK(pthread_mutex_lock(&os_lock));
    CHECK_OK(weft_pin_subscribe(remember, &first));
    capture_stderr();
}

static void release(const weft_thread *threads, int count) {
    stop = true;
    CHECK_OK(close(gate[1]));
    CHECK_OK(pthread_mutex_unlock(&os_lock));
    CHECK_OK(weft_event_set(&go));
    for (int i = 0; i < count; i++) join(threads[i]);
}

static void check_report(weft_fn body, const char *function, uint32_t kind, const char *call,
                         const char *cause) {
    if (kind != WEFT_PIN_BUSY) NEEDS_BLOCKED_STACKS();
    start_listening("full");
    weft_thread thread = SPAWN(body, NULL, .name = AWKWARD);
    AWAIT(events > 0);
    CHECK_EQ(first.kind, kind);
    CHECK_EQ(first.thread, thread);
    CHECK_GE(first.duration_ns, 20 * MS);
    CHECK_STR(first.name, AWKWARD);
    CHECK_CONTAINS(first.system_call, call);
    CHECK_CONTAINS(first.stack, function);
    CHECK_CONTAINS(first.stack, "pin_reports.c:");
    CHECK_CONTAINS(captured_stderr(), "\"a\\\"b\\nc\\xff\"");
    CHECK_CONTAINS(captured_stderr(), cause);
    CHECK_CONTAINS(captured_stderr(), first.stack);
    release(&thread, 1);
}

TEST_ON(a_pin_in_read_names_its_line, CARRIERS_2) {
    check_report(stuck_in_read, "stuck_in_read", WEFT_PIN_BLOCKED, CALL_NAME("read"),
                 "blocked in the OS, in " CALL_NAME("read"));
}

TEST_ON(a_pin_in_poll_names_its_line, CARRIERS_2) {
    check_report(stuck_in_poll, "stuck_in_poll", WEFT_PIN_BLOCKED, CALL_NAME("poll"), "blocked in the OS");
}

TEST_ON(a_pin_on_an_os_lock_names_its_line, CARRIERS_2) {
    check_report(stuck_on_a_lock, "stuck_on_a_lock", WEFT_PIN_BLOCKED, CALL_NAME("futex"),
                 "in " CALL_NAME("futex"));
}

TEST_ON(a_wait_in_a_pin_region_names_its_line, CARRIERS_2) {
    check_report(stuck_in_a_region, "stuck_in_a_region", WEFT_PIN_WAITING, CALL_NAME("futex"),
                 "inside a pin region");
}

TEST_ON(a_busy_thread_shows_its_stack_when_it_next_waits, CARRIERS_2) {
    check_report(stuck_in_a_loop, "stuck_in_a_loop", WEFT_PIN_BUSY, "", "computing without yielding");
    AWAIT(strstr(captured_stderr(), "at crunch"));
}

TEST_ON(a_site_is_printed_once_and_ranked_by_time_lost, CARRIERS_2) {
    NEEDS_BLOCKED_STACKS();
    start_listening("short");
    weft_thread threads[13] = {spawn(stuck_in_poll, NULL)};
    AWAIT(events == 1);
    for (int i = 1; i < COUNT_OF(threads); i++) threads[i] = spawn(stuck_in_read, NULL);
    AWAIT(events == COUNT_OF(threads));
    os_sleep(300 * MS);
    release(threads, COUNT_OF(threads));
    CHECK_EQ(occurrences(captured_stderr(), "pinned for"), 2);
    CHECK_CONTAINS(captured_stderr(), "site 2 has now been seen 10 times");
    char *summary;
    CHECK_OK(weft_pin_summary(&summary, WEFT_FORMAT_TEXT));
    CHECK_CONTAINS(summary, "count 12,");
    CHECK_CONTAINS(summary, "stuck_in_read");
    CHECK_CONTAINS(strstr(summary, "stuck_in_read"), "stuck_in_poll");
    long lost;
    CHECK_EQ(sscanf(summary, "site 2: %ld ms lost", &lost), 1);
    CHECK_GE(lost, 12 * 20);
    weft_text_free(summary);
}

TEST_ON(running_out_of_spares_is_told_once_and_loses_nothing, CARRIERS_1) {
    start_listening("short");
    weft_runtime *runtime = NEW_RUNTIME(.carriers = 1, .max_spares = 2);
    weft_thread threads[10];
    for (int i = 0; i < COUNT_OF(threads); i++) threads[i] = SPAWN(stuck_in_read, NULL, .runtime = runtime);
    AWAIT(shortages > 0 && events == 3);
    CHECK_EQ(stats_of(runtime).spare_shortages, 1);
    CHECK_EQ(occurrences(captured_stderr(), "no spare is left after 2"), 1);
    release(threads, COUNT_OF(threads));
}

TEST_ON(the_threshold_can_be_set, CARRIERS_1) {
    CHECK_OK(setenv("WEFT_PIN_THRESHOLD_MS", " 3600000 ", 1));
    start_listening("");
    weft_thread thread = spawn(stuck_in_read, NULL);
    join(spawn(sleep_for, AS_POINTER(100 * MS)));
    CHECK_EQ(stats_of(NULL).pins, 0);
    CHECK_EQ(weft_pin_set_threshold(-1), -EINVAL);
    CHECK_OK(weft_pin_set_threshold(200 * MS));
    AWAIT(events > 0);
    CHECK_GE(first.duration_ns, 200 * MS);
    CHECK_STR(captured_stderr(), "");
    release(&thread, 1);
}

static void hang(const weft_pin_event *event, void *context) {
    (void)event, (void)context;
    events++;
    CHECK_OK(weft_event_wait(&go, WEFT_FOREVER));
}

TEST_ON(a_stuck_callback_holds_up_no_spare, CARRIERS_1) {
    CHECK_OK(pipe(gate));
    CHECK_OK(weft_pin_subscribe(hang, NULL));
    CHECK_EQ(weft_pin_subscribe(hang, NULL), -EALREADY);
    spawn(stuck_in_read, NULL);
    AWAIT(events == 1);
    spawn(stuck_in_poll, NULL);
    join(spawn(sleep_for, AS_POINTER(MS)));
    CHECK_OK(weft_event_set(&go));
    CHECK_OK(weft_pin_unsubscribe(hang, NULL));
    CHECK_EQ(weft_pin_unsubscribe(hang, NULL), -EINVAL);
    CHECK_EQ(weft_pin_subscribe(NULL, NULL), -EINVAL);
}

static void exit_at_the_first_pin(void) {
    CHECK_OK(setenv("WEFT_TRACE_PINNED", "full", 1));
    CHECK_OK(pipe(gate));
    spawn(stuck_in_read, NULL);
    AWAIT(stats_of(NULL).pins > 0);
}

TEST_ON(a_report_is_not_lost_at_exit, CARRIERS_1) {
    NEEDS_BLOCKED_STACKS();
    child_outcome outcome = run_child(exit_at_the_first_pin);
    CHECK_EXITED(outcome, 0);
    CHECK_CONTAINS(outcome.errors, "stuck_in_read");
}
