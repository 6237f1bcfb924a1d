/* How closely a hosted runtime keeps to its budget. */
#include "bench.h"

enum { FRAMES = 500, STEPS_PER_TURN = 500 };

#define BUDGET (2 * MILLISECOND)

static uint64_t turns;

static void *think(void *seed) {
    uint64_t x = as_number(seed) + 1;
    do {
        x = stir(x, STEPS_PER_TURN);
        turns++;
    } while (weft_next_frame() == 0);
    return as_pointer(x != 0);
}

static int compare(const void *a, const void *b) {
    return (*(const int64_t *)a > *(const int64_t *)b) - (*(const int64_t *)a < *(const int64_t *)b);
}

static void *host(void *size) {
    uint64_t n = as_number(size);
    weft_runtime *runtime;
    weft_runtime_options hosted = {.size = sizeof hosted, .flags = WEFT_RUNTIME_HOSTED};
    CHECK(weft_runtime_new(&runtime, &hosted) == 0);
    weft_spawn_options there = {.size = sizeof there, .runtime = runtime};
    weft_thread *threads = malloc(n * sizeof *threads);
    CHECK(threads != NULL);
    for (uint64_t i = 0; i < n; i++) CHECK(weft_spawn_with(&threads[i], think, as_pointer(i), &there) == 0);

    int64_t times[FRAMES];
    turns = 0;
    for (int frame = 0; frame < FRAMES; frame++) {
        int64_t start = weft_now();
        CHECK(weft_runtime_run(runtime, BUDGET) == (int)n);
        times[frame] = weft_now() - start;
    }
    CHECK(turns >= FRAMES);
    qsort(times, FRAMES, sizeof *times, compare);
    report("frames", 100.0 * (double)times[FRAMES * 98 / 100 - 1] / BUDGET, "%-of-budget");
    CHECK(weft_runtime_free(runtime, WEFT_FOREVER) == 0);
    CHECK(join_all(threads, n) == n);
    return NULL;
}

/* A game's loop has an OS thread of its own. */
WORKLOAD(frames) { CHECK(weft_blocking(host, as_pointer(n), NULL) == 0); }
