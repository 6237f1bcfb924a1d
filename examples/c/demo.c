/* The C part of `make demo`: many sleepers, many more threads, and a pinned carrier. */
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>
#include <weft.h>

constexpr int64_t MILLISECOND = 1'000'000;

constexpr int SLEEPERS = 10'000;
constexpr int CROWD = 100'000;
constexpr int COMPACT_SLEEPERS = 1'000'000;

static weft_thread threads[COMPACT_SLEEPERS];
static atomic_int arrived, ticks;

static void check(int status, const char *what) {
    if (status >= 0) return;
    fprintf(stderr, "cannot %s: %s\n", what, weft_strerror(status));
    exit(1);
}

static double seconds_since(int64_t start) { return (double)(weft_now() - start) / 1e9; }

static void *sleep_one_second(void *arg) {
    check(weft_sleep(1000 * MILLISECOND), "sleep");
    return arg;
}

static void show_sleepers() {
    int64_t start = weft_now();
    for (int i = 0; i < SLEEPERS; i++) check(weft_spawn(&threads[i], sleep_one_second, nullptr), "spawn");
    for (int i = 0; i < SLEEPERS; i++) check(weft_join(threads[i], nullptr, WEFT_FOREVER), "join");
    printf("%d threads slept for 1 s each: %.3f s in all\n", SLEEPERS, seconds_since(start));
}

static void show_compact_sleepers() {
    int64_t start = weft_now();
    weft_spawn_options compact = {.size = sizeof compact, .flags = WEFT_SPAWN_COMPACT};
    check(weft_spawn_batch(threads, COMPACT_SLEEPERS, sleep_one_second, nullptr, 0, &compact), "spawn");
    for (int i = 0; i < COMPACT_SLEEPERS; i++) check(weft_join(threads[i], nullptr, WEFT_FOREVER), "join");
    printf("%d compact threads slept for 1 s each: %.3f s in all\n", COMPACT_SLEEPERS, seconds_since(start));
}

static void *wait_for_cancel(void *arg) {
    arrived++;
    weft_sleep(WEFT_FOREVER);
    return arg;
}

static void show_crowd() {
    int64_t start = weft_now();
    for (int i = 0; i < CROWD; i++) check(weft_spawn(&threads[i], wait_for_cancel, nullptr), "spawn");
    while (arrived < CROWD) check(weft_sleep(MILLISECOND), "sleep");
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    printf("%d threads are alive at once, each on its own stack: %.3f s, %ld MiB resident\n", CROWD,
           seconds_since(start), usage.ru_maxrss / 1024);

    start = weft_now();
    for (int i = 0; i < CROWD; i++) check(weft_cancel(threads[i]), "cancel");
    for (int i = 0; i < CROWD; i++) check(weft_join(threads[i], nullptr, WEFT_FOREVER), "join");
    printf("All of them woken and joined: %.3f s\n", seconds_since(start));
}

static void *tick(void *arg) {
    while (weft_sleep(10 * MILLISECOND) == 0) ticks++;
    return arg;
}

static void *block_in_the_kernel(void *arg) {
    int64_t start = weft_now();
    int before = ticks;
    usleep(500'000); /* Unlike weft_sleep, this keeps the carrier. */
    printf("It was blocked for %.3f s, and a 10 ms ticker went on, on a spare: %d ticks\n",
           seconds_since(start), ticks - before);
    return arg;
}

static void show_pinning() {
    printf("A thread now blocks the only carrier of a runtime:\n");
    weft_runtime *runtime;
    weft_runtime_options one_carrier = {.size = sizeof one_carrier, .carriers = 1};
    check(weft_runtime_new(&runtime, &one_carrier), "create a runtime");

    weft_thread blocker;
    weft_spawn_options options = {.size = sizeof options, .runtime = runtime, .name = "ticker"};
    check(weft_spawn_with(nullptr, tick, nullptr, &options), "spawn");
    options.name = "blocker";
    check(weft_spawn_with(&blocker, block_in_the_kernel, nullptr, &options), "spawn");
    check(weft_join(blocker, nullptr, WEFT_FOREVER), "join");
    check(weft_runtime_free(runtime, WEFT_FOREVER), "free the runtime"); /* This cancels the ticker. */
}

int main() {
    setvbuf(stdout, nullptr, _IOLBF, 0);
    setenv("WEFT_TRACE_PINNED", "short", 0);
    weft_stats stats = {.size = sizeof stats};
    check(weft_runtime_stats(nullptr, &stats), "start the runtime");
    printf("Virtual threads in C (carriers: %u)\n", (unsigned)stats.carriers);
    show_sleepers();
    show_crowd();
    show_compact_sleepers();
    show_pinning();
    return 0;
}
