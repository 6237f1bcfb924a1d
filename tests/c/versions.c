/* The version, and programs that were built with an older header. */
#include "fixtures.h"

#include <stdio.h>
#include <sys/mman.h>

/* A copy of a struct's first `size` bytes, with that size, where one byte more would fault. */
static void *cut_short(const void *whole, uint32_t size) {
    size_t page = sysconf(_SC_PAGESIZE);
    char *pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(pages != MAP_FAILED);
    CHECK_OK(mprotect(pages + page, page, PROT_NONE));
    return memcpy(memcpy(pages + page - size, whole, size), &size, sizeof size);
}

TEST_ON(the_library_and_the_header_agree, CARRIERS_1) {
    char numbers[64];
    snprintf(numbers, sizeof numbers, "%d.%d.%d", WEFT_VERSION_MAJOR, WEFT_VERSION_MINOR, WEFT_VERSION_PATCH);
    CHECK_STR(weft_version(), WEFT_VERSION);
    CHECK_EQ(strncmp(weft_version(), numbers, strlen(numbers)), 0);
}

TEST(smaller_spawn_options_work) {
    void *options = cut_short(SPAWN_OPTIONS(.name = "elder"), offsetof(weft_spawn_options, name_counter));
    weft_thread thread = spawn_with(wait_for_cancel, AS_POINTER(3), options);
    CHECK(is(thread, "\"elder\""));
    CHECK_EQ(cancel_and_join(thread), 3);
}

TEST(smaller_runtime_options_and_stats_work) {
    weft_runtime *runtime =
        new_runtime(cut_short(RUNTIME_OPTIONS(.carriers = 3), offsetof(weft_runtime_options, max_spares)));
    CHECK_EQ(join(SPAWN(echo, AS_POINTER(4), .runtime = runtime)), 4);
    weft_stats *stats = cut_short(&(weft_stats){0}, offsetof(weft_stats, spare_shortages));
    CHECK_OK(weft_runtime_stats(runtime, stats));
    CHECK_EQ(stats->size, offsetof(weft_stats, spare_shortages));
    CHECK_EQ(stats->carriers, 3);
    CHECK_EQ(stats->spawned, 1);
    CHECK_OK(weft_runtime_free(runtime, WEFT_FOREVER));
}

static int fail_with_eio(void *arg) { return arg ? 0 : -EIO; }

TEST(the_first_scope_options_work) {
    weft_scope_options whole = {.policy = WEFT_SCOPE_FAIL_FAST};
    weft_scope *scope;
    CHECK_OK(
        weft_scope_open(&scope, cut_short(&whole, offsetof(weft_scope_options, runtime) + sizeof(void *))));
    CHECK_OK(weft_scope_fork(scope, fail_with_eio, NULL));
    CHECK_EQ(weft_scope_close(scope), -EIO);
}
