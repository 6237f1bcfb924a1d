/* Announced blocking calls, checkpoints, threads that only compute, and dumps. */
#include "bench.h"

#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static void *block_announced(void *unused) {
    (void)unused;
    CHECK(weft_blocking_enter() == 0 && usleep(100000) == 0 && weft_blocking_leave() == 0);
    return as_pointer(1);
}

WORKLOAD(announced) {
    int64_t start = weft_now();
    CHECK(fan_out(n, block_announced) == n);
    report("announced", (double)(weft_now() - start) / MILLISECOND, "ms");
}

WORKLOAD(checkpoint) {
    int64_t start = weft_now();
    for (uint64_t i = 0; i < n; i++) weft_checkpoint();
    report_each("checkpoint", start, n);
}

static atomic_int most_os_threads;

static void *compute(void *unused) {
    (void)unused;
    for (int64_t end = weft_now() + 50 * MILLISECOND; weft_now() < end;) continue;
    FILE *status = fopen("/proc/self/status", "r");
    CHECK(status != NULL);
    int count = 0, most = most_os_threads;
    for (char line[256]; fgets(line, sizeof line, status) && sscanf(line, "Threads: %d", &count) != 1;)
        continue;
    fclose(status);
    while (count > most && !atomic_compare_exchange_weak(&most_os_threads, &most, count)) continue;
    return as_pointer(count > 0);
}

WORKLOAD(busy) {
    CHECK(fan_out(n, compute) == n);
    report("busy", most_os_threads, "threads");
}

static weft_waitgroup arrived, released;

static void *wait_for_release(void *unused) {
    (void)unused;
    CHECK(weft_waitgroup_done(&arrived) == 0);
    return as_pointer(weft_waitgroup_wait(&released, WEFT_FOREVER) == 0);
}

static void time_dump(const char *figure, uint32_t format, uint64_t n) {
    char *text;
    int64_t start = weft_now();
    CHECK(weft_dump(&text, format) == 0);
    report(figure, (double)(weft_now() - start) / MILLISECOND, "ms");
    CHECK(strlen(text) > 40 * n && strstr(text, "wait group"));
    weft_text_free(text);
}

WORKLOAD(dump) {
    CHECK(weft_waitgroup_add(&arrived, n) == 0 && weft_waitgroup_add(&released, 1) == 0);
    weft_thread *threads = start_all(n, wait_for_release);
    CHECK(weft_waitgroup_wait(&arrived, WEFT_FOREVER) == 0);
    time_dump("dump", WEFT_FORMAT_TEXT, n);
    time_dump("dump_json", WEFT_FORMAT_JSON, n);
    CHECK(weft_waitgroup_done(&released) == 0);
    CHECK(join_all(threads, n) == n);
}
