/* Trees of threads that do everything at once, in an order drawn from fixed seeds. */
#include "fixtures.h"

#include <stdatomic.h>

enum { DEPTH = 4, MOST_CHILDREN = 6, TREES = 24 };

static weft_runtime *runtimes[2];
static atomic_long spawned, ended;

/* A thread's argument is its seed, with the depth that is left in the lowest bits. */
static unsigned draw(uint64_t *state, unsigned choices) {
    *state = *state * UINT64_C(6364136223846793005) + 1;
    return (unsigned)(*state >> 33) % choices;
}

static void dawdle(uint64_t *state) {
    int64_t length = draw(state, 200) * US, start = weft_now();
    unsigned choice = draw(state, 400);
    if (choice == 0)
        os_sleep(4 * MS);
    else if (choice < 100)
        weft_yield();
    else if (choice < 200 && weft_sleep(length) == 0)
        CHECK_GE(weft_now() - start, length);
}

static void *grow(void *seed);

static weft_thread spawn_somehow(uint64_t *state, void *seed) {
    weft_spawn_options options = {.size = sizeof options};
    if (draw(state, 4) == 0) options.flags |= WEFT_SPAWN_STAY;
    if (draw(state, 4) == 0) options.flags |= WEFT_SPAWN_UNSTARTED;
    if (draw(state, 4) == 0) options.name = "named";
    if (draw(state, 4) == 0) options.stack_size = 32 * KIB << draw(state, 3);
    if (draw(state, 8) == 0) options.runtime = runtimes[draw(state, COUNT_OF(runtimes))];
    spawned++;
    weft_thread thread = spawn_with(grow, seed, &options);
    dawdle(state);
    if (options.flags & WEFT_SPAWN_UNSTARTED) CHECK_OK(weft_start(thread));
    return thread;
}

static void finish_somehow(uint64_t *state, weft_thread thread, void *seed) {
    if (draw(state, 4) == 0) CHECK_OK(weft_cancel(thread));
    void *result;
    int status = weft_join(thread, &result, draw(state, 2) ? draw(state, 100) * US : WEFT_FOREVER);
    if (status == 0)
        CHECK_EQ(result, seed);
    else if (status != -ETIMEDOUT)
        FAIL("weft_join: %s", weft_strerror(status));
    else if (draw(state, 2))
        CHECK_OK(weft_detach(thread));
    else
        CHECK_EQ(join(thread), seed);
}

static void *grow(void *seed) {
    uint64_t state = (uintptr_t)seed, depth = state % 8;
    weft_thread self = weft_self(), children[MOST_CHILDREN];
    void *seeds[MOST_CHILDREN];
    int count = depth ? 1 + draw(&state, MOST_CHILDREN) : 0;
    for (int i = 0; i < count; i++) {
        seeds[i] = AS_POINTER(draw(&state, 1 << 28) * 8 + depth - 1);
        children[i] = spawn_somehow(&state, seeds[i]);
    }
    dawdle(&state);
    for (int i = 0; i < count; i++) finish_somehow(&state, children[i], seeds[i]);
    CHECK_EQ(weft_self(), self);
    ended++;
    return seed;
}

static void run_storm(void (*meanwhile)(void)) {
    for (int i = 0; i < COUNT_OF(runtimes); i++) runtimes[i] = NEW_RUNTIME(.carriers = test_carriers());
    for (int round = 0; round < 4; round++) {
        for (int tree = 0; tree < TREES; tree++) {
            spawned++;
            CHECK_OK(weft_spawn(NULL, grow, AS_POINTER((round * TREES + tree) * 8 + DEPTH)));
        }
        if (round == 1 && meanwhile) meanwhile();
        /* In this order, equal counts mean that nobody is left to spawn. */
        for (long so_far; so_far = ended, so_far != spawned;) pause_briefly();
    }
    CHECK_EQ(stats_of(NULL).spawned + stats_of(runtimes[0]).spawned + stats_of(runtimes[1]).spawned, ended);
    for (int i = 0; i < COUNT_OF(runtimes); i++) CHECK_OK(weft_runtime_free(runtimes[i], WEFT_FOREVER));
}

TEST_ON(every_thread_runs_once_and_every_result_arrives,
        CARRIERS_ALL | KERNEL_NEW | KERNEL_OLD | KERNEL_NO_MEMBARRIER) {
    run_storm(NULL);
}

static void enter_sandbox(void) {
    deny_guard_install();
    deny_membarrier();
}

TEST(a_sandbox_can_close_in_the_middle) { run_storm(enter_sandbox); }
