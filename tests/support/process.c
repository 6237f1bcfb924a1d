/* What the kernel says of this process. */
#include "harness.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <malloc.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

/* It does not allocate, so it works when memory has run out. */
static int64_t status_field(const char *label) {
    char text[8192];
    int file = open("/proc/self/status", O_RDONLY | O_CLOEXEC);
    ssize_t length = read(file, text, sizeof text - 1);
    CHECK_GE(length, 1);
    close(file);
    text[length] = 0;
    CHECK(strstr(text, label));
    return atoll(strstr(text, label) + strlen(label));
}

int64_t resident_bytes(void) {
    SKIP_IF(is_emulated(), "qemu's own memory is counted with the program's");
    return (status_field("\nVmRSS:") + status_field("\nVmPTE:")) * KIB;
}

int64_t heap_bytes(void) {
#ifdef __GLIBC__
    return (int64_t)mallinfo2().uordblks;
#else
    test_skip("musl does not tell the size of its heap");
#endif
}

int64_t address_space_bytes(void) { return status_field("\nVmSize:") * KIB; }

bool is_emulated(void) {
    const char *emulator = getenv("TEST_EMULATOR");
    return emulator && *emulator;
}

/* qemu has one thread of its own. */
int os_thread_count(void) { return (int)status_field("\nThreads:") - is_emulated(); }

int mapping_count(void) {
    FILE *maps = fopen("/proc/self/maps", "re");
    CHECK(maps);
    int count = 0;
    for (int byte; (byte = getc_unlocked(maps)) != EOF;) count += byte == '\n';
    fclose(maps);
    return count;
}

/* The watchdog opens a carrier's file under /proc for a moment. This waits that out, so a leak of one is a
 * hang. */
int descriptor_count(void) {
    for (;; sched_yield()) {
        DIR *folder = opendir("/proc/self/fd");
        CHECK(folder);
        int count = 0, passing = 0;
        for (struct dirent *entry; (entry = readdir(folder));) {
            if (entry->d_name[0] == '.' || atoi(entry->d_name) == dirfd(folder)) continue;
            char target[64] = "";
            bool is_gone = readlinkat(dirfd(folder), entry->d_name, target, sizeof target - 1) < 0;
            passing += is_gone || fnmatch("/proc/*/task/*", target, 0) == 0;
            count++;
        }
        closedir(folder);
        if (passing == 0) return count;
    }
}

static int64_t read_clock(clockid_t clock) {
    struct timespec time;
    CHECK_OK(clock_gettime(clock, &time));
    return time.tv_sec * SECOND + time.tv_nsec;
}

int64_t cpu_time(void) { return read_clock(CLOCK_PROCESS_CPUTIME_ID); }

int64_t monotonic_now(void) { return read_clock(CLOCK_MONOTONIC); }

int64_t context_switches(void) {
    struct rusage usage;
    CHECK_OK(getrusage(RUSAGE_SELF, &usage));
    return usage.ru_nvcsw + usage.ru_nivcsw;
}

void os_sleep(int64_t ns) {
    struct timespec left = {ns / SECOND, ns % SECOND};
    while (nanosleep(&left, &left) != 0) CHECK_EQ(errno, EINTR);
}
