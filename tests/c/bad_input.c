/* Bad input gets an error, and changes nothing. */
#include "fixtures.h"

#include <limits.h>

static void *must_not_run(void *arg) { FAIL("a refused thread ran, with %p", arg); }

static void check_spawn_refused(weft_fn fn, const weft_spawn_options *options) {
    uint64_t spawned = stats_of(NULL).spawned;
    weft_thread thread = 77;
    CHECK_EQ(weft_spawn_with(&thread, fn, NULL, options), -EINVAL);
    CHECK_EQ(thread, 77);
    CHECK_EQ(stats_of(NULL).spawned, spawned);
    CHECK_EQ(join(spawn(echo, AS_POINTER(1))), 1);
}

static void check_handle_refused(weft_thread thread) {
    char text[] = "untouched";
    void *result = text;
    CHECK_EQ(weft_join(thread, &result, WEFT_FOREVER), -ESRCH);
    CHECK_EQ(weft_detach(thread), -ESRCH);
    CHECK_EQ(weft_cancel(thread), -ESRCH);
    CHECK_EQ(weft_start(thread), -ESRCH);
    CHECK_EQ(weft_name(thread, text, sizeof text), -ESRCH);
    CHECK_EQ(weft_describe(thread, text, sizeof text), -ESRCH);
    CHECK_EQ(result, text);
    CHECK_STR(text, "untouched");
}

TEST_BOTH(null_is_refused_where_an_object_is_needed) {
    CHECK_EQ(weft_spawn(NULL, NULL, NULL), -EINVAL);
    check_spawn_refused(NULL, NULL);
    CHECK_EQ(weft_spawn_with(NULL, must_not_run, NULL, SPAWN_OPTIONS(.flags = WEFT_SPAWN_UNSTARTED)),
             -EINVAL);
    CHECK_EQ(weft_runtime_new(NULL, NULL), -EINVAL);
    CHECK_EQ(weft_runtime_free(NULL, WEFT_FOREVER), -EINVAL);
    CHECK_EQ(weft_runtime_stats(NULL, NULL), -EINVAL);
    weft_thread thread = spawn(echo, NULL);
    CHECK_EQ(weft_name(thread, NULL, 8), -EINVAL);
    CHECK_EQ(weft_describe(thread, NULL, 8), -EINVAL);
    join(thread);
}

TEST(handles_are_refused_before_the_first_spawn) {
    check_handle_refused(0);
    check_handle_refused(1);
    check_handle_refused(UINT64_MAX);
}

TEST_BOTH(a_made_up_handle_is_refused) {
    weft_thread real = spawn(wait_for_cancel, AS_POINTER(6));
    check_handle_refused(0);
    for (int bit = 0; bit < 64; bit++) {
        weft_thread near = real ^ UINT64_C(1) << bit;
        if (near != weft_self()) check_handle_refused(near);
    }
    for (uint64_t i = 1; i < 10000; i++) check_handle_refused(i * UINT64_C(0x9e3779b97f4a7c15));
    CHECK_EQ(weft_join(real, NULL, MS), -ETIMEDOUT);
    CHECK_EQ(cancel_and_join(real), 6);
}

TEST_BOTH(a_stale_handle_never_reaches_another_thread) {
    static weft_thread stale[2000], fresh[2000];
    for (int i = 0; i < COUNT_OF(stale); i++) stale[i] = spawn(echo, NULL);
    for (int i = 0; i < COUNT_OF(stale); i++) join(stale[i]);
    for (int i = 0; i < COUNT_OF(fresh); i++)
        fresh[i] = SPAWN(sleep_for, AS_POINTER(1), .flags = WEFT_SPAWN_UNSTARTED);
    for (int i = 0; i < COUNT_OF(stale); i++) check_handle_refused(stale[i]);
    for (int i = 0; i < COUNT_OF(fresh); i++) CHECK_OK(weft_start(fresh[i]));
    for (int i = 0; i < COUNT_OF(fresh); i++) CHECK_EQ(join(fresh[i]), 0);
}

TEST_BOTH(an_absurd_stack_size_is_refused) {
    const size_t sizes[] = {1024 * MIB + 1, SIZE_MAX / 2, SIZE_MAX / 2 + 1, SIZE_MAX - 4095, SIZE_MAX};
    for (int i = 0; i < COUNT_OF(sizes); i++)
        check_spawn_refused(must_not_run, SPAWN_OPTIONS(.stack_size = sizes[i]));
}

TEST_BOTH(unknown_flags_are_refused) {
    check_spawn_refused(must_not_run, SPAWN_OPTIONS(.flags = 1u << 31));
    weft_runtime *runtime = NULL;
    CHECK_EQ(weft_runtime_new(&runtime, RUNTIME_OPTIONS(.flags = 1u << 31)), -EINVAL);
    CHECK_EQ(runtime, NULL);
}

TEST(a_struct_with_a_wrong_size_is_refused) {
    const uint32_t sizes[] = {0, 1, 7, UINT32_MAX};
    for (int i = 0; i < COUNT_OF(sizes); i++) {
        weft_runtime *runtime;
        check_spawn_refused(must_not_run, &(weft_spawn_options){.size = sizes[i]});
        CHECK_EQ(weft_runtime_new(&runtime, &(weft_runtime_options){.size = sizes[i]}), -EINVAL);
        CHECK_EQ(weft_runtime_stats(NULL, &(weft_stats){.size = sizes[i]}), -EINVAL);
    }
}

TEST(options_from_a_newer_header_work_if_the_new_fields_are_zero) {
    struct {
        weft_spawn_options known;
        uint64_t unknown[2];
    } options = {.known.size = sizeof options};
    CHECK_EQ(join(spawn_with(echo, AS_POINTER(2), &options.known)), 2);
    options.unknown[1] = 1;
    check_spawn_refused(must_not_run, &options.known);
}

TEST(absurd_runtime_options_are_refused) {
    weft_runtime *runtime = NULL;
    CHECK_EQ(weft_runtime_new(&runtime, RUNTIME_OPTIONS(.carriers = 1025)), -EINVAL);
    CHECK_EQ(weft_runtime_new(&runtime, RUNTIME_OPTIONS(.carriers = UINT32_MAX)), -EINVAL);
    CHECK_EQ(weft_runtime_new(&runtime, RUNTIME_OPTIONS(.max_spares = UINT64_MAX)), -EINVAL);
    CHECK_EQ(weft_runtime_new(&runtime, RUNTIME_OPTIONS(.seed = 1)), -EINVAL);
    CHECK_EQ(runtime, NULL);
    CHECK_EQ(os_thread_count(), 1);
}

TEST_BOTH(a_negative_time_is_refused) {
    weft_runtime *runtime = NEW_RUNTIME(.carriers = 1);
    weft_thread thread = SPAWN(wait_for_cancel, NULL, .runtime = runtime);
    const int64_t times[] = {-2, -SECOND, INT64_MIN};
    for (int i = 0; i < COUNT_OF(times); i++) {
        CHECK_EQ(weft_sleep(times[i]), -EINVAL);
        CHECK_EQ(weft_join(thread, NULL, times[i]), -EINVAL);
        CHECK_EQ(weft_runtime_free(runtime, times[i]), -EINVAL);
    }
    CHECK_EQ(weft_join(thread, NULL, 5 * MS), -ETIMEDOUT);
    CHECK_OK(weft_runtime_free(runtime, WEFT_FOREVER));
}

TEST_ON(every_error_has_its_own_explanation, CARRIERS_1) {
    const int codes[] = {0,       -EINVAL, -ESRCH,      -ETIMEDOUT, -ECANCELED,    -EDEADLK,
                         -ENOMEM, -EAGAIN, -EALREADY,   -ESHUTDOWN, -ENAMETOOLONG, -EPERM,
                         -EBADF,  -EPIPE,  -ECONNRESET, INT_MIN};
    for (int i = 0; i < COUNT_OF(codes); i++) {
        CHECK_GE(strlen(weft_strerror(codes[i])), 1);
        for (int j = 0; j < i; j++) CHECK_NE(strcmp(weft_strerror(codes[i]), weft_strerror(codes[j])), 0);
    }
    CHECK_GE(strlen(weft_strerror(INT_MAX)), 1);
    CHECK_GE(strlen(weft_strerror(-9999)), 1);
}
