/* Starting, switching, sleeping and parking, and what threads cost while they do nothing. */
#include "bench.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

static void *one(void *unused) {
    (void)unused;
    return as_pointer(1);
}

WORKLOAD(spawn) {
    int64_t start = weft_now();
    uint64_t total = 0;
    for (uint64_t batch = 0; batch < n / 1000; batch++) total += fan_out(1000, one);
    CHECK(total == n);
    report_each("spawn", start, n);
}

struct subtree {
    uint64_t first, size;
};

static void *tree(void *arg) {
    const struct subtree *node = arg;
    if (node->size == 1) return as_pointer(node->first);
    struct subtree children[10];
    weft_thread threads[10];
    uint64_t step = node->size / 10, sum = 0;
    for (uint64_t i = 0; i < 10; i++) {
        children[i] = (struct subtree){node->first + i * step, step};
        CHECK(weft_spawn(&threads[i], tree, &children[i]) == 0);
    }
    for (int i = 0; i < 10; i++) sum += join(threads[i]);
    return as_pointer(sum);
}

WORKLOAD(skynet) {
    uint64_t power = 1;
    while (power < n) power *= 10;
    CHECK(power == n);
    int64_t start = weft_now();
    CHECK(as_number(tree(&(struct subtree){0, n})) == n * (n - 1) / 2);
    report_each("skynet", start, n);
}

static uint64_t yields_each;

static void *yielder(void *unused) {
    (void)unused;
    uint64_t done = 0;
    for (uint64_t count = yields_each; done < count; done++) weft_yield();
    return as_pointer(done);
}

WORKLOAD(yield) {
    yields_each = n / 100;
    int64_t start = weft_now();
    CHECK(fan_out(100, yielder) == n);
    report_each("yield", start, n);
}

static double cpu_nanos(void) {
    struct timespec t;
    CHECK(clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &t) == 0);
    return t.tv_sec * 1e9 + t.tv_nsec;
}

static void *ten_naps(void *unused) {
    (void)unused;
    uint64_t done = 0;
    for (; done < 10; done++) CHECK(weft_sleep(10 * MILLISECOND) == 0);
    return as_pointer(done);
}

WORKLOAD(sleep) {
    double before = cpu_nanos();
    CHECK(fan_out(n, ten_naps) == n * 10);
    report("sleep", (cpu_nanos() - before) / (n * 10), "cpu-ns/op");
}

static weft_thread *start_compact(uint64_t count, weft_fn body) {
    weft_thread *threads = malloc(count * sizeof *threads);
    CHECK(threads != NULL);
    weft_spawn_options compact = {.size = sizeof compact, .flags = WEFT_SPAWN_COMPACT};
    for (uint64_t i = 0; i < count; i++)
        CHECK(weft_spawn_with(&threads[i], body, as_pointer(i), &compact) == 0);
    return threads;
}

static void *one_second(void *unused) {
    (void)unused;
    return as_pointer(weft_sleep(SECOND) == 0);
}

WORKLOAD(sleepers) {
    int64_t start = weft_now();
    CHECK(fan_out(n, one_second) == n);
    report("sleepers", (double)(weft_now() - start) / MILLISECOND, "ms");
}

WORKLOAD(sleepers_compact) {
    int64_t start = weft_now();
    CHECK(join_all(start_compact(n, one_second), n) == n);
    report("sleepers_compact", (double)(weft_now() - start) / MILLISECOND, "ms");
}

static void *until_cancelled(void *unused) {
    (void)unused;
    return as_pointer(weft_sleep(3600 * SECOND) == -ECANCELED);
}

static void cancel_all(const weft_thread *threads, uint64_t count) {
    for (uint64_t i = 0; i < count; i++) CHECK(weft_cancel(threads[i]) == 0);
}

static long context_switches(void) {
    struct rusage usage;
    CHECK(getrusage(RUSAGE_SELF, &usage) == 0);
    return usage.ru_nvcsw + usage.ru_nivcsw;
}

WORKLOAD(idle) {
    weft_thread *threads = start_all(n, until_cancelled);
    CHECK(weft_sleep(500 * MILLISECOND) == 0);
    long before = context_switches();
    int64_t start = weft_now();
    CHECK(weft_sleep(2 * SECOND) == 0);
    double rate = (double)(context_switches() - before) * SECOND / (weft_now() - start);
    cancel_all(threads, n);
    CHECK(join_all(threads, n) == n);
    report("idle", rate, "switches/s");
}

/* Resident memory plus page tables, in bytes. */
static double footprint(void) {
    FILE *status = fopen("/proc/self/status", "r");
    CHECK(status != NULL);
    double bytes = 0, kib;
    for (char line[256]; fgets(line, sizeof line, status);)
        if (sscanf(line, "VmRSS: %lf", &kib) == 1 || sscanf(line, "VmPTE: %lf", &kib) == 1)
            bytes += 1024 * kib;
    fclose(status);
    CHECK(bytes > 0);
    return bytes;
}

static weft_waitgroup started, latch;

static void *parker(void *unused) {
    (void)unused;
    CHECK(weft_waitgroup_done(&started) == 0);
    return as_pointer(weft_waitgroup_wait(&latch, WEFT_FOREVER) == 0);
}

/* Parks `n` threads, then wakes and joins them. Returns the footprint while they were parked. */
static double park_and_release(uint64_t n, weft_thread *(*start)(uint64_t, weft_fn)) {
    CHECK(weft_waitgroup_add(&started, n) == 0 && weft_waitgroup_add(&latch, 1) == 0);
    weft_thread *threads = start(n, parker);
    CHECK(weft_waitgroup_wait(&started, WEFT_FOREVER) == 0);
    double peak = footprint();
    CHECK(weft_waitgroup_done(&latch) == 0);
    CHECK(join_all(threads, n) == n);
    return peak;
}

WORKLOAD(park) {
    double before = footprint();
    int64_t start = weft_now();
    double peak = park_and_release(n, start_all);
    report_each("park", start, n);
    report("park_mem", (peak - before) / n, "bytes/task");
}

WORKLOAD(park_compact) {
    double before = footprint();
    int64_t start = weft_now();
    double peak = park_and_release(n, start_compact);
    report_each("park_compact", start, n);
    report("park_compact_mem", (peak - before) / n, "bytes/task");
}

WORKLOAD(crowd) {
    double before = footprint();
    report("crowd", (park_and_release(n, start_compact) - before) / n, "bytes/task");
}

WORKLOAD(spike) {
    double before = footprint(), peak = park_and_release(n, start_all);
    CHECK(weft_sleep(12 * SECOND) == 0);
    report("spike", 100 * (peak - footprint()) / (peak - before), "%");
}

static atomic_bool ticking, stop_ticking;

/* Returns the worst lateness of a 1 ms sleep, in nanoseconds. */
static void *ticker(void *unused) {
    (void)unused;
    int64_t worst = 0;
    ticking = true;
    while (!stop_ticking) {
        int64_t due = weft_now() + MILLISECOND;
        CHECK(weft_sleep(MILLISECOND) == 0);
        int64_t late = weft_now() - due;
        if (late > worst) worst = late;
    }
    return as_pointer(worst);
}

static void *block_in_the_os(void *unused) {
    (void)unused;
    return as_pointer(usleep(100000) == 0);
}

WORKLOAD(pinned) {
    ticking = stop_ticking = false;
    weft_thread watcher;
    CHECK(weft_spawn(&watcher, ticker, NULL) == 0);
    while (!ticking) weft_yield();
    int64_t start = weft_now();
    CHECK(fan_out(n, block_in_the_os) == n);
    int64_t wall = weft_now() - start;
    stop_ticking = true;
    uint64_t worst = join(watcher);
    report("pinned", (double)wall / MILLISECOND, "ms");
    report("pinned_late", (double)worst / MILLISECOND, "ms");
}
