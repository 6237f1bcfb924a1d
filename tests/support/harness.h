/*
 * The test harness, for C and C++. It supplies main, and does not use weft itself.
 *
 *     TEST(sleep_returns_zero) { CHECK_EQ(weft_sleep(MS), 0); }
 *     TEST_ON(a_heavy_case, CARRIERS_2 | KERNEL_NEW | KERNEL_OLD) { ... }
 *
 * Each case runs in a process of its own, with WEFT_CARRIERS at 1, 2 and 8, and fails if it takes a minute.
 *
 *     PROGRAM [TEXT]          the cases whose names contain TEXT; TEST_VERBOSE=1 lists them, with times
 *     PROGRAM --direct NAME   one case, in this process and with this environment, for a debugger
 *
 * With TEST_CARRIERS set, a case runs at one count only: that one if it can, and otherwise its first.
 */
#ifndef WEFT_TEST_HARNESS_H
#define WEFT_TEST_HARNESS_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define US INT64_C(1000)
#define MS (1000 * US)
#define SECOND (1000 * MS)
#define KIB INT64_C(1024)
#define MIB (1024 * KIB)

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))

/* Cases */

/* A case runs once for each pair of a carrier count and a kernel. With no kernel named, it is KERNEL_NEW. */
enum {
    CARRIERS_1 = 1 << 0,
    CARRIERS_2 = 1 << 1,
    CARRIERS_8 = 1 << 2,
    CARRIERS_UNSET = 1 << 3,
    CARRIERS_ALL = CARRIERS_1 | CARRIERS_2 | CARRIERS_8,
    KERNEL_NEW = 1 << 4,           /* the kernel as it is */
    KERNEL_OLD = 1 << 5,           /* under deny_guard_install() */
    KERNEL_NO_MEMBARRIER = 1 << 6, /* under deny_membarrier() */
};

#define TEST(name) TEST_ON(name, CARRIERS_ALL)
#define TEST_ON(name, where)                                                                                 \
    static void name(void);                                                                                  \
    __attribute__((constructor)) static void add_##name(void) { test_add(#name, name, where); }              \
    static void name(void)

void test_add(const char *name, void (*body)(void), int where);

/* A long case calls this as it goes, so that a slow machine is not taken for a hang. It renews the limit. */
void note_progress(void);

/* WEFT_CARRIERS as a number, or 0 if it is unset. */
int test_carriers(void);

/* Ends a case that cannot run here. The runner prints its name and the reason, and counts it. */
#define SKIP_IF(condition, reason) ((condition) ? test_skip("" reason) : (void)0)
__attribute__((noreturn)) void test_skip(const char *reason);

/* Whether qemu-user runs this program, as TEST_EMULATOR says. */
bool is_emulated(void);

#define NEEDS_SECCOMP() SKIP_IF(is_emulated(), "qemu has no seccomp")
#define NEEDS_ADDRESS_LIMIT() SKIP_IF(is_emulated(), "qemu ignores RLIMIT_AS")

#if defined(__linux__) && !defined(__GLIBC__)
#define NEEDS_BLOCKED_STACKS() test_skip("musl has no unwind tables, so a stack ends inside it")
#define NEEDS_LOADER() test_skip("a static program has no dlopen or dlsym")
#else
#define NEEDS_BLOCKED_STACKS() SKIP_IF(is_emulated(), "/proc shows qemu's system call and registers")
#define NEEDS_LOADER() ((void)0)
#endif

/* Checks. They work on any thread, and a failure ends the case's process. */

#define FAIL(...) test_fail(__FILE__, __LINE__, __VA_ARGS__)
#define CHECK(condition) ((condition) ? (void)0 : FAIL("%s is false", #condition))
#define CHECK_OK(call) TEST_COMPARE(call, ==, 0, #call " == 0")
#define CHECK_EQ(a, b) TEST_COMPARE(a, ==, b, #a " == " #b)
#define CHECK_NE(a, b) TEST_COMPARE(a, !=, b, #a " != " #b)
#define CHECK_LT(a, b) TEST_COMPARE(a, <, b, #a " < " #b)
#define CHECK_LE(a, b) TEST_COMPARE(a, <=, b, #a " <= " #b)
#define CHECK_GE(a, b) TEST_COMPARE(a, >=, b, #a " >= " #b)
#define CHECK_STR(text, expected) test_check_str(__FILE__, __LINE__, text, expected)
#define CHECK_CONTAINS(text, part) test_check_contains(__FILE__, __LINE__, text, part)

/* Compares integers or pointers. */
#define TEST_COMPARE(a, op, b, text)                                                                         \
    do {                                                                                                     \
        long long left_ = (long long)(a), right_ = (long long)(b);                                           \
        if (!(left_ op right_)) FAIL("%s is false: the values are %lld and %lld", text, left_, right_);      \
    } while (0)

__attribute__((noreturn, format(printf, 3, 4))) void test_fail(const char *file, int line, const char *format,
                                                               ...);
void test_check_str(const char *file, int line, const char *text, const char *expected);
void test_check_contains(const char *file, int line, const char *text, const char *part);

/* How many times `part` occurs in `text`. */
int occurrences(const char *text, const char *part);

/* CALL_NAME is how a report names a system call. Windows has several for each purpose, which begin alike. */
#ifdef _WIN32
#define ON_WINDOWS true
#define CALL_NAME(on_linux) "Nt"
#else
#define ON_WINDOWS false
#define CALL_NAME(on_linux) on_linux
#endif

/* Child processes and stderr */

typedef struct child_outcome {
    int exit_status;    /* -1 if a signal ended it */
    int signal;         /* 0 if it exited */
    const char *errors; /* what it wrote to stderr */
} child_outcome;

/* 256 bytes, zero at first, that a case shares with its children. */
void *shared_memory(void);

/*
 * Runs `body` in a child, which calls exit(0) if `body` returns and leaves no core file. On Windows the child
 * is not forked: it has only the environment and the shared memory, and a fault counts as SIGSEGV.
 */
child_outcome run_child(void (*body)(void));

#define CHECK_EXITED(outcome, status) test_check_outcome(__FILE__, __LINE__, outcome, status, 0)
#define CHECK_KILLED(outcome, signal) test_check_outcome(__FILE__, __LINE__, outcome, -1, signal)
void test_check_outcome(const char *file, int line, child_outcome outcome, int exit_status, int signal);

/* Diverts this process's stderr. A failed check still reaches the real one, with all that was diverted. */
void capture_stderr(void);

/* What has been diverted so far. It is valid until the next call. */
const char *captured_stderr(void);

/* The process, as the kernel sees it */

int64_t resident_bytes(void); /* with page tables */
int64_t heap_bytes(void);     /* in use, from malloc */
int64_t address_space_bytes(void);
int mapping_count(void);
int os_thread_count(void);
int descriptor_count(void);
int64_t cpu_time(void);
int64_t context_switches(void);
int64_t monotonic_now(void);

/* Blocks the OS thread, even if signals arrive. */
void os_sleep(int64_t ns);

/* Older kernels and sandboxes. Each holds for the whole process and its children, for good. */

void deny_guard_install(void); /* madvise(MADV_GUARD_INSTALL) gives EINVAL, as before Linux 6.13 */
void deny_membarrier(void);    /* membarrier gives ENOSYS */

/* accept4 gives each of these errors once, up to a 0, and works from then on. */
void fail_accepts(const int *errors);

#ifdef __cplusplus
}
#endif

#endif
