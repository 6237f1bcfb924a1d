/* The program around the workloads. Usage: weft WORKLOAD N CARRIERS ROUNDS. */
#include "bench.h"

#include <stdio.h>
#include <string.h>
#include <sysexits.h>

enum { MAX_WORKLOADS = 64 };

static struct workload {
    const char *name;
    void (*round)(uint64_t n);
} workloads[MAX_WORKLOADS];
static size_t workload_count;

struct job {
    const struct workload *workload;
    uint64_t n, rounds;
};

void add_workload(const char *name, void (*round)(uint64_t n)) {
    CHECK(workload_count < MAX_WORKLOADS);
    workloads[workload_count++] = (struct workload){name, round};
}

void fail(const char *file, int line, const char *condition) {
    fprintf(stderr, "%s:%d: not true: %s\n", file, line, condition);
    _Exit(1);
}

void report(const char *figure, double value, const char *unit) {
    printf("%s %.2f %s\n", figure, value, unit);
    fflush(stdout);
}

void report_each(const char *figure, int64_t start, uint64_t n) {
    report(figure, (double)(weft_now() - start) / n, "ns/op");
}

weft_thread *start_all(uint64_t count, weft_fn body) {
    weft_thread *threads = malloc(count * sizeof *threads);
    CHECK(threads != NULL);
    for (uint64_t i = 0; i < count; i++) CHECK(weft_spawn(&threads[i], body, as_pointer(i)) == 0);
    return threads;
}

uint64_t join_all(weft_thread *threads, uint64_t count) {
    uint64_t sum = 0;
    for (uint64_t i = 0; i < count; i++) sum += join(threads[i]);
    free(threads);
    return sum;
}

__attribute__((noinline)) uint64_t descend(uint64_t depth, void (*bottom)(void)) {
    if (depth == 0) return bottom(), 0;
    volatile uint64_t frame[32] = {0};
    frame[depth % 32] = 1;
    uint64_t below = descend(depth - 1, bottom);
    return below + frame[depth % 32];
}

static void *run(void *arg) {
    const struct job *job = arg;
    for (uint64_t i = 0; i < job->rounds; i++) job->workload->round(job->n);
    return NULL;
}

static int usage(void) {
    fputs("usage: weft WORKLOAD N CARRIERS ROUNDS\nworkloads:", stderr);
    for (size_t i = 0; i < workload_count; i++) fprintf(stderr, " %s", workloads[i].name);
    fputs("\n", stderr);
    return EX_USAGE;
}

int main(int argc, char **argv) {
    if (argc != 5) return usage();
    struct job job = {NULL, strtoull(argv[2], NULL, 10), strtoull(argv[4], NULL, 10)};
    for (size_t i = 0; i < workload_count; i++)
        if (strcmp(workloads[i].name, argv[1]) == 0) job.workload = &workloads[i];
    if (job.workload == NULL || job.n == 0 || job.rounds == 0) return usage();

    CHECK(setenv("WEFT_CARRIERS", argv[3], 1) == 0);
    weft_thread root;
    CHECK(weft_spawn(&root, run, &job) == 0);
    join(root);
    return 0;
}
