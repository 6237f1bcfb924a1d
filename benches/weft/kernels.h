/* The work in the workloads, which the C and C++ peers share. */
#ifndef KERNELS_H
#define KERNELS_H

#include <stdint.h>

enum { LAYER = 100, GRAPH = 10 * LAYER, LOOP = 100000 };

/* Work that no compiler can shorten, since each step needs the one before. Only 0 gives 0. */
static inline uint64_t stir(uint64_t x, int steps) {
    for (int i = 0; i < steps; i++) {
        x ^= x << 13;
        x ^= x >> 7;
        x ^= x << 17;
    }
    return x;
}

static inline uint64_t mix(uint64_t x) { return stir(x, 16); }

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
        uint64_t x = mix(job + 1);
        if (job >= LAYER) x += results[input_of(job, 0)] + results[input_of(job, 1)];
        sum += results[job] = mix(x);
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

/* `mix` is linear, so this is the xor of the items after each has been through it that often. */
static inline uint64_t xor_after(const uint64_t *items, uint64_t loops) {
    uint64_t all = xor_of_items(items);
    while (loops-- > 0) all = mix(all);
    return all;
}

#endif
