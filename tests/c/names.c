/* Names and descriptions. */
#include "fixtures.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>

static void check_name(weft_thread thread, const char *expected) {
    char name[2 * WEFT_NAME_MAX];
    CHECK_EQ(weft_name(thread, name, sizeof name), strlen(expected));
    CHECK_STR(name, expected);
}

static void check_description(weft_thread thread, const char *rest) {
    char line[256], expected[256];
    int length = snprintf(expected, sizeof expected, "thread %" PRIu64 " %s", thread, rest);
    int described = weft_describe(thread, line, sizeof line);
    CHECK_STR(line, expected);
    CHECK_EQ(described, length);
}

TEST_BOTH(a_name_is_copied_and_lasts_until_the_join) {
    char name[] = "wörker";
    weft_thread thread = SPAWN(echo, NULL, .name = name);
    name[0] = 'x';
    AWAIT(is(thread, "ended"));
    check_name(thread, "wörker");
    join(thread);
}

TEST_BOTH(a_thread_has_no_name_unless_given_one) {
    for (int i = 0; i < 300; i++) {
        join(SPAWN(echo, NULL, .name = "earlier"));
        weft_thread thread = spawn(echo, NULL);
        check_name(thread, "");
        join(thread);
    }
}

TEST_BOTH(a_counter_numbers_the_names) {
    uint64_t counter = 9;
    check_name(SPAWN(echo, NULL, .name = "worker-", .name_counter = &counter), "worker-9");
    check_name(SPAWN(echo, NULL, .name = "worker-", .name_counter = &counter), "worker-10");
    CHECK_EQ(counter, 11);
}

static uint64_t shared_counter;
static atomic_bool taken[8 * 1000];

static void *take_own_number(void *arg) {
    char name[32];
    CHECK_GE(weft_name(weft_self(), name, sizeof name), 2);
    CHECK_LT(atoi(name + 1), COUNT_OF(taken));
    CHECK(!atomic_exchange(&taken[atoi(name + 1)], true));
    return arg;
}

static void *spawn_numbered(void *arg) {
    for (int i = 0; i < 1000; i++)
        join(SPAWN(take_own_number, NULL, .name = "n", .name_counter = &shared_counter));
    return arg;
}

TEST(a_shared_counter_gives_each_number_once) {
    weft_thread spawners[8];
    for (int i = 0; i < COUNT_OF(spawners); i++) spawners[i] = spawn(spawn_numbered, NULL);
    for (int i = 0; i < COUNT_OF(spawners); i++) join(spawners[i]);
    CHECK_EQ(shared_counter, COUNT_OF(taken));
}

TEST(a_name_has_a_limit) {
    char name[WEFT_NAME_MAX + 2] = {0};
    memset(name, 'n', WEFT_NAME_MAX);
    check_name(SPAWN(echo, NULL, .name = name), name);

    name[WEFT_NAME_MAX] = 'n';
    uint64_t counter = 0;
    CHECK_EQ(weft_spawn_with(NULL, echo, NULL, SPAWN_OPTIONS(.name = name)), -ENAMETOOLONG);
    CHECK_EQ(weft_spawn_with(NULL, echo, NULL, SPAWN_OPTIONS(.name = name, .name_counter = &counter)),
             -ENAMETOOLONG);
    CHECK_EQ(counter, 0);
}

TEST(a_short_buffer_gets_a_terminated_start_and_the_full_length) {
    weft_thread thread = SPAWN(echo, NULL, .name = "abcdef", .flags = WEFT_SPAWN_UNSTARTED);
    char text[128] = "........";
    CHECK_EQ(weft_name(thread, NULL, 0), 6);
    CHECK_EQ(weft_name(thread, text, 0), 6);
    CHECK_STR(text, "........");
    CHECK_EQ(weft_name(thread, text, 4), 6);
    CHECK(memcmp(text, "abc\0....", 8) == 0);
    CHECK_EQ(weft_name(thread, text, 1), 6);
    CHECK_STR(text, "");

    int length = weft_describe(thread, NULL, 0);
    CHECK_EQ(weft_describe(thread, text, 7), length);
    CHECK_STR(text, "thread");
    CHECK_EQ(weft_describe(thread, text, length + 1), length);
    CHECK_EQ(strlen(text), length);
}

static void *describe_self_then_wait(void *arg) {
    char rest[64];
    snprintf(rest, sizeof rest, "\"worker\" running on carrier %d", weft_carrier());
    check_description(weft_self(), rest);
    return wait_for_cancel(arg);
}

TEST(a_description_follows_the_life_of_a_thread) {
    weft_thread thread =
        SPAWN(describe_self_then_wait, NULL, .name = "worker", .flags = WEFT_SPAWN_UNSTARTED);
    check_description(thread, "\"worker\" unstarted");
    CHECK_OK(weft_start(thread));
    AWAIT(is(thread, "\"worker\" parked in sleep"));
    weft_thread joiner = spawn(join_thread, AS_POINTER(SPAWN(echo, NULL, .flags = WEFT_SPAWN_UNSTARTED)));
    AWAIT(is(joiner, "parked in join"));
    CHECK_OK(weft_cancel(thread));
    AWAIT(is(thread, "ended"));
    check_description(thread, "\"worker\" ended, cancelled");
}

static void *describe_queued_threads(void *arg) {
    check_description(SPAWN(echo, NULL, .name = "new"), "\"new\" ready");
    weft_thread yielder = SPAWN(yield_until_cancelled, NULL, .name = "yielder");
    weft_thread sleeper = SPAWN(wait_for_cancel, NULL, .name = "woken");
    AWAIT(is(sleeper, "parked"));
    CHECK_OK(weft_cancel(sleeper));
    check_description(yielder, "\"yielder\" ready, last on carrier 0");
    check_description(sleeper, "\"woken\" ready, last on carrier 0, cancelled");
    cancel_and_join(yielder);
    return arg;
}

TEST_ON(a_queued_thread_is_ready, CARRIERS_1) {
    join(SPAWN(describe_queued_threads, NULL,
               .runtime = NEW_RUNTIME(.carriers = 1, .flags = WEFT_RUNTIME_NO_SPARES)));
}

TEST(a_name_cannot_break_the_line_that_shows_it) {
    const char *name = "a\"b\\c\nd\033[2J\xff%s";
    weft_thread thread = SPAWN(echo, NULL, .name = name, .flags = WEFT_SPAWN_UNSTARTED);
    check_name(thread, name);
    char line[256];
    CHECK_GE(weft_describe(thread, line, sizeof line), 1);
    CHECK_CONTAINS(line, "\"a\\\"b\\\\c\\nd");
    CHECK_CONTAINS(line, "%s\" unstarted");
    CHECK(!strpbrk(line, "\n\033\xff"));
}

static _Atomic weft_thread latest;

static void *churn_named_threads(void *arg) {
    while (!weft_cancelled()) {
        weft_thread thread = SPAWN(echo, NULL, .name = "the wanted name");
        latest = thread;
        join(thread);
        join(SPAWN(echo, NULL, .name = "some other name"));
    }
    return arg;
}

TEST(a_name_read_during_the_join_is_whole_or_refused) {
    weft_thread churner = spawn(churn_named_threads, NULL);
    for (int seen = 0, tries = 0; seen < 100 || tries < 300000; tries++) {
        char name[32];
        int length = weft_name(latest, name, sizeof name);
        if (length == -ESRCH) continue;
        CHECK_STR(name, "the wanted name");
        seen++;
    }
    cancel_and_join(churner);
}
