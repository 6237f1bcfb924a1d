/* What the files of workloads share. benches/README.md gives each workload's shape. */
#ifndef BENCH_H
#define BENCH_H

#include "kernels.h"

#include <stdint.h>
#include <stdlib.h>
#include <weft.h>

#ifdef __cplusplus
extern "C" {
#endif

#define MILLISECOND INT64_C(1000000)
#define SECOND (1000 * MILLISECOND)

#define CHECK(condition) ((condition) ? (void)0 : fail(__FILE__, __LINE__, #condition))

/* Defines one round of a workload. It runs on a virtual thread, and gets its size as `n`. */
#define WORKLOAD(name)                                                                                       \
    static void round_of_##name(uint64_t n);                                                                 \
    __attribute__((constructor)) static void add_##name(void) { add_workload(#name, round_of_##name); }      \
    static void round_of_##name(uint64_t n)

void add_workload(const char *name, void (*round)(uint64_t n));
__attribute__((noreturn, cold)) void fail(const char *file, int line, const char *condition);

/* Prints one figure of the round. */
void report(const char *figure, double value, const char *unit);
/* Prints the time since `start` for each of `n` operations. */
void report_each(const char *figure, int64_t start, uint64_t n);

static inline void *as_pointer(uint64_t number) { return (void *)(uintptr_t)number; }
static inline uint64_t as_number(void *pointer) { return (uintptr_t)pointer; }

/* Starts body(0) to body(count - 1). The array of handles is for `join_all`. */
weft_thread *start_all(uint64_t count, weft_fn body);
/* Joins the threads in order, frees the array, and returns the sum of their results. */
uint64_t join_all(weft_thread *threads, uint64_t count);

static inline uint64_t fan_out(uint64_t count, weft_fn body) {
    return join_all(start_all(count, body), count);
}

static inline uint64_t join(weft_thread thread) {
    void *result;
    CHECK(weft_join(thread, &result, WEFT_FOREVER) == 0);
    return as_number(result);
}

static inline weft_chan *channel_of(size_t capacity) {
    weft_chan *chan;
    CHECK(weft_chan_new(&chan, sizeof(uint64_t), capacity) == 0);
    return chan;
}

static inline void put(weft_chan *chan, uint64_t value) {
    CHECK(weft_chan_send(chan, &value, WEFT_FOREVER) == 0);
}

static inline uint64_t take(weft_chan *chan) {
    uint64_t value;
    CHECK(weft_chan_recv(chan, &value, WEFT_FOREVER) == 0);
    return value;
}

static inline int uneven_steps(uint64_t job) { return 100 << __builtin_ctzll(job + 1); }

/* Calls `bottom` from under `depth` frames of 256 bytes, and returns `depth`. */
uint64_t descend(uint64_t depth, void (*bottom)(void));

struct page {
    uint64_t words[512];
};

#ifdef __cplusplus
}
#endif

#endif
