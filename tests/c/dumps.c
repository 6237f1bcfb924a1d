/* Dumps, counters and the trace's settings. tests/tools parses the JSON. */
#include "fixtures.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>

__attribute__((noinline)) static const char *dump(void) {
    char *text = NULL;
    CHECK_OK(weft_dump(&text, WEFT_FORMAT_TEXT));
    return text;
}

static weft_thread parked(weft_fn body, void *arg, const char *name, const char *reason) {
    weft_thread thread = SPAWN(body, arg, .name = name);
    AWAIT(is(thread, reason));
    return thread;
}

#define AWAIT_IN_DUMP(text) AWAIT(strstr(dump(), text))

TEST_BOTH(equal_stacks_are_shown_once) {
    for (int i = 0; i < 50; i++) parked(wait_for_cancel, NULL, "a\"b\nc\xff", "parked in sleep");
    AWAIT_IN_DUMP("50 threads with this stack\n    at weft_sleep");
    const char *text = dump();
    CHECK_EQ(occurrences(text, "at wait_for_cancel ("), 1);
    CHECK_EQ(occurrences(text, "\"a\\\"b\\nc\\xff\" parked in sleep"), 50);
    CHECK_CONTAINS(text, "fixtures.h:");
    CHECK(!strstr(text, "deadlock"));
}

static void *dump_from_here(void *arg) {
    CHECK_CONTAINS(dump(), "at dump_from_here");
    return arg;
}

TEST(a_thread_with_a_small_stack_sees_itself) { join(SPAWN(dump_from_here, NULL, .stack_size = 16 * KIB)); }

static void *select_nothing(void *arg) {
    CHECK_EQ(weft_select(NULL, 0, WEFT_FOREVER), -ECANCELED);
    return arg;
}

static void *read_nothing(void *arg) {
    weft_socket pair[2];
    char byte;
    CHECK_OK(weft_socket_pair(pair));
    CHECK_EQ(weft_socket_read(pair[0], &byte, 1, WEFT_FOREVER), -ECANCELED);
    return arg;
}

static void check_time_of_wait(weft_fn wait) {
    join(spawn(sleep_for, AS_POINTER(300 * MS)));
    int64_t before = weft_now();
    parked(wait, NULL, "waiter", "parked");
    os_sleep(100 * MS);
    long millis;
    CHECK_EQ(sscanf(strstr(dump(), ", for "), ", for %ld ms", &millis), 1);
    CHECK_GE(millis, 98);
    CHECK_LE(millis, (weft_now() - before) / MS + 2);
}

TEST_ON(a_sleep_is_timed_from_its_start, CARRIERS_1) { check_time_of_wait(wait_for_cancel); }

TEST_ON(a_select_is_timed_from_its_start, CARRIERS_1) { check_time_of_wait(select_nothing); }

TEST_ON(a_read_is_timed_from_its_start, CARRIERS_1) { check_time_of_wait(read_nothing); }

static weft_mutex mutex;
static weft_rwlock rwlock;
static weft_event go;
static weft_thread reader;

static void *lock_then_join(void *arg) {
    CHECK_OK(weft_mutex_lock(&mutex));
    CHECK_OK(weft_event_wait(&go, WEFT_FOREVER));
    join(reader);
    return arg;
}

static void *write_then_lock(void *arg) {
    CHECK_OK(weft_rwlock_write(&rwlock));
    CHECK_OK(weft_mutex_lock(&mutex));
    return arg;
}

static void *read_lock(void *arg) {
    CHECK_OK(weft_rwlock_read(&rwlock));
    return arg;
}

TEST(a_cycle_of_locks_and_joins_is_pointed_out) {
    weft_thread holder = parked(lock_then_join, NULL, "holder", "in event");
    weft_thread writer = parked(write_then_lock, NULL, "writer", "in mutex");
    reader = parked(read_lock, NULL, "reader", "in read-write lock");
    parked(read_lock, NULL, "bystander", "in read-write lock");
    CHECK(!strstr(dump(), "deadlock"));
    CHECK_OK(weft_event_set(&go));
    AWAIT_IN_DUMP("deadlock");
    char *cycle = strstr(dump(), "deadlock"), expected[64];
    *strstr(cycle, "\n\n") = 0;
    CHECK_EQ(occurrences(cycle, "\n"), 3);
    snprintf(expected, sizeof expected, "held by thread %ld \"holder\"", (long)holder);
    CHECK_CONTAINS(cycle, expected);
    snprintf(expected, sizeof expected, "held by thread %ld \"writer\"", (long)writer);
    CHECK_CONTAINS(cycle, expected);
    snprintf(expected, sizeof expected, "joining thread %ld \"reader\"", (long)reader);
    CHECK_CONTAINS(cycle, expected);
}

static int branch(void *levels) {
    if (!levels) return weft_sleep(WEFT_FOREVER);
    weft_scope *scope;
    weft_scope_options options = {.size = sizeof options,
                                  .name = levels == AS_POINTER(2) ? "outer" : "in\ner"};
    CHECK_OK(weft_scope_open(&scope, &options));
    CHECK_OK(weft_scope_fork(scope, branch, AS_POINTER((intptr_t)levels - 1)));
    weft_scope_join(scope, NULL, WEFT_FOREVER);
    return weft_scope_close(scope);
}

static void *root(void *levels) { return AS_POINTER(branch(levels)); }

TEST(scopes_are_shown_as_a_tree) {
    weft_thread owner = SPAWN(root, AS_POINTER(2), .name = "root");
    AWAIT_IN_DUMP("\n    scope \"in\\ner\"\n      thread ");
    CHECK_CONTAINS(strstr(dump(), "\nscope \"outer\" of thread "), "\"root\"\n  thread ");
    cancel_and_join(owner);
}

static void *blocked_reader(void *gate) {
    char byte;
    return AS_POINTER(read(*(int *)gate, &byte, 1) + 1);
}

TEST(a_thread_that_is_blocked_in_the_os_shows_its_call) {
    NEEDS_BLOCKED_STACKS();
    int gate[2];
    CHECK_OK(pipe(gate));
    spawn(blocked_reader, gate);
    AWAIT_IN_DUMP("blocked in " CALL_NAME("read"));
    CHECK_CONTAINS(dump(), "at blocked_reader");
}

static void *lock_and_yield(void *lock) {
    CHECK_OK(weft_mutex_lock(lock));
    weft_yield();
    CHECK_OK(weft_mutex_unlock(lock));
    return NULL;
}

static void *churn(void *arg) {
    while (!weft_cancelled()) {
        weft_mutex *lock = calloc(1, sizeof *lock);
        weft_runtime *runtime = arg ? NEW_RUNTIME(.carriers = 1) : NULL;
        weft_thread threads[20];
        for (int i = 0; i < COUNT_OF(threads); i++)
            threads[i] = SPAWN(lock_and_yield, lock, .name = "brief", .runtime = runtime);
        for (int i = 0; i < COUNT_OF(threads); i++) join(threads[i]);
        if (runtime) CHECK_OK(weft_runtime_free(runtime, WEFT_FOREVER));
        free(lock);
    }
    return NULL;
}

TEST_ON(a_dump_is_safe_while_threads_and_runtimes_come_and_go, CARRIERS_2) {
    weft_thread threads[4];
    for (int i = 0; i < COUNT_OF(threads); i++) threads[i] = SPAWN(churn, AS_POINTER(i % 2), .name = "churn");
    for (int i = 0; i < 10; i++) {
        const char *text = dump();
        CHECK_GE(occurrences(text, "\"churn\""), COUNT_OF(threads));
        CHECK(!strstr(text, "deadlock"));
    }
    for (int i = 0; i < COUNT_OF(threads); i++) cancel_and_join(threads[i]);
}

#ifndef _WIN32
TEST_ON(a_chosen_signal_prints_a_dump, CARRIERS_1) {
    CHECK_OK(setenv("WEFT_DUMP_SIGNAL", " SigUsr1 ", 1));
    capture_stderr();
    parked(wait_for_cancel, NULL, "sleeper", "parked");
    CHECK_OK(raise(SIGUSR1));
    AWAIT(occurrences(captured_stderr(), "\"sleeper\"") == 1);
    CHECK_OK(weft_dump_on_signal(SIGQUIT));
    CHECK_OK(raise(SIGQUIT));
    AWAIT(occurrences(captured_stderr(), "\"sleeper\"") == 2);
}
#endif

TEST_ON(bad_arguments_are_refused, CARRIERS_1) {
    char *text;
    CHECK_EQ(weft_dump(NULL, WEFT_FORMAT_TEXT), -EINVAL);
    CHECK_EQ(weft_pin_summary(&text, 2), -EINVAL);
#ifndef _WIN32
    CHECK_EQ(weft_dump_on_signal(SIGSEGV), -EINVAL);
    CHECK_EQ(weft_dump_on_signal(0), -EINVAL);
#endif
    weft_text_free(NULL);
    CHECK_STR(dump(), "0 threads\n");
}

TEST_ON(bad_settings_are_named_and_start_nothing, CARRIERS_1) {
    const char *settings[][2] = {{"WEFT_TRACE", "/no/such/folder/trace.json"},
#ifndef _WIN32
                                 {"WEFT_TRACE", "/dev/full"},
#endif
                                 {"WEFT_DUMP_SIGNAL", "kill"},
                                 {"WEFT_PIN_THRESHOLD_MS", "0"}};
    capture_stderr();
    for (int i = 0; i < COUNT_OF(settings); i++) {
        CHECK_OK(setenv(settings[i][0], settings[i][1], 1));
        CHECK_EQ(weft_spawn(NULL, echo, NULL), -EINVAL);
        CHECK_EQ(occurrences(captured_stderr(), settings[i][0]), 1);
        CHECK_OK(unsetenv(settings[i][0]));
    }
    CHECK_EQ(os_thread_count(), 1);
    join(spawn(echo, NULL));
}

TEST_ON(stack_memory_is_counted_up_and_down, CARRIERS_1) {
    weft_runtime *runtime = NEW_RUNTIME(.carriers = 1);
    for (int i = 0; i < 500; i++) SPAWN(wait_for_cancel, NULL, .runtime = runtime);
    AWAIT(stats_of(NULL).stacks >= 500);
    CHECK_GE(stats_of(NULL).stack_bytes, 500 * 256 * KIB);
    CHECK_LT(stats_of(NULL).stacks, 600);
    CHECK_OK(weft_runtime_free(runtime, WEFT_FOREVER));
    CHECK_EQ(stats_of(NULL).stack_bytes, 0);
}
