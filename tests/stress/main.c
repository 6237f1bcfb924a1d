/*
 * Usage: stress SECONDS SEED. It runs a program for each seed from SEED on, in a child process that it stops
 * and continues now and then.
 */
#include "stress.h"

#include <inttypes.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>

/* What weft may keep between programs: caches, spares and helpers. None of it grows with their number. */
enum { KEPT_DESCRIPTORS = 16, KEPT_HEAP = 32 << 20 };

_Atomic uint64_t steps_taken;

void test_fail(const char *file, int line, const char *format, ...) {
    va_list values;
    va_start(values, format);
    dprintf(STDERR_FILENO, "%s:%d: ", file, line);
    vdprintf(STDERR_FILENO, format, values);
    va_end(values);
    char *dump = NULL;
    alarm(60);
    dprintf(STDERR_FILENO, "\n%s", weft_dump(&dump, WEFT_FORMAT_TEXT) == 0 ? dump : "");
    _exit(1);
}

static void *watch_for_a_hang(void *unused) {
    for (uint64_t seen = UINT64_MAX; seen != steps_taken; os_sleep(30 * SECOND)) seen = steps_taken;
    FAIL("no thread has taken a step for 30 s");
    return unused;
}

static void run_programs(int64_t end, _Atomic uint64_t *seed) {
    pthread_t watcher;
    CHECK_OK(pthread_create(&watcher, NULL, watch_for_a_hang, NULL));
    CHECK_OK(pthread_detach(watcher));
    int descriptors = descriptor_count();
    uint64_t first = *seed;
    for (; *seed == first || monotonic_now() < end; ++*seed) {
        run_program(*seed);
        CHECK_LE(descriptor_count(), descriptors + KEPT_DESCRIPTORS);
        CHECK_LE(mallinfo2().uordblks, KEPT_HEAP);
    }
    weft_stats stats = stats_of(NULL);
    printf("stress: %" PRIu64 " programs and %" PRIu64
           " steps on %u carriers; %zu KiB of heap and %d descriptors kept\n",
           *seed - first, steps_taken, stats.carriers, mallinfo2().uordblks / 1024,
           descriptor_count() - descriptors);
}

int main(int argc, char **argv) {
    uint64_t seconds, first;
    if (argc != 3 || sscanf(argv[1], "%" SCNu64, &seconds) != 1 || sscanf(argv[2], "%" SCNu64, &first) != 1) {
        fputs("usage: stress SECONDS SEED\n", stderr);
        return 64;
    }
    _Atomic uint64_t *seed =
        mmap(NULL, sizeof *seed, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    CHECK(seed != MAP_FAILED);
    *seed = first;
    int64_t end = monotonic_now() + seconds * SECOND;
    pid_t child = fork();
    CHECK_GE(child, 0);
    if (child == 0) {
        run_programs(end, seed);
        return 0;
    }
    int status;
    for (actor self = {first, 0}; waitpid(child, &status, WNOHANG) == 0;) {
        os_sleep(draw(&self, 500 * MS));
        /* A leak check at the end stops the threads itself. */
        if (monotonic_now() + 100 * MS > end) continue;
        CHECK_OK(kill(child, SIGSTOP));
        os_sleep(draw(&self, 30 * MS));
        CHECK_OK(kill(child, SIGCONT));
    }
    if (status != 0)
        fprintf(stderr, "stress: seed %" PRIu64 " failed, with wait status %#x\n", *seed, status);
    return status != 0;
}
