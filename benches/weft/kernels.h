/* The work in `graph` and `parallel_for`, which the C and C++ peers share. */
#ifndef KERNELS_H
#define KERNELS_H

#include <stdint.h>

enum { LAYER = 100, GRAPH = 10 * LAYER, LOOP = 100000 };

static inline uint64_t stir(uint64_t x) {
    for (int i = 0; i < 16; i++) x ^= x << 13, x ^= x >> 7, x ^= x << 17;
    return x;
}

/* The job that is started in this place. Many start before their inputs. */
static inline uint64_t job_at(uint64_t place) { return place * 617 % GRAPH; }

/* `which` is 0 or 1, and the job is not in the first layer. */
static inline uint64_t input_of(uint64_t job, uint64_t which) {
    return job - job % LAYER - LAYER + (job + 37 * which) % LAYER;
}

/* The sum of the jobs' results. */
static inline uint64_t graph_in_order(void) {
    uint64_t results[GRAPH], sum = 0;
    for (uint64_t job = 0; job < GRAPH; job++) {
        uint64_t x = stir(job + 1);
        if (job >= LAYER) x += results[input_of(job, 0)] + results[input_of(job, 1)];
        sum += results[job] = stir(x);
    }
    return sum;
}

static inline void fill_items(uint64_t *items) {
    for (uint64_t i = 0; i < LOOP; i++) items[i] = i * i + 1;
}

static inline uint64_t xor_of_items(const uint64_t *items) {
    uint64_t all = 0;
    for (uint64_t i = 0; i < LOOP; i++) all ^= items[i];
    return all;
}

/* `stir` is linear, so this is the xor of the items after each has been through it that often. */
static inline uint64_t xor_after(const uint64_t *items, uint64_t loops) {
    uint64_t all = xor_of_items(items);
    while (loops-- > 0) all = stir(all);
    return all;
}

#endif
