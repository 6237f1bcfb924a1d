/* main: runs each case in its own process, under a time limit, and counts the results. */
#include "harness.h"

#include <errno.h>
#include <glob.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { TIME_LIMIT_SECONDS = 60 };

typedef struct test_case {
    const char *name;
    void (*body)(void);
    int where;
    struct test_case *next;
} test_case;

typedef struct carrier_choice {
    int flag;
    const char *value;
} carrier_choice;

typedef struct kernel_choice {
    int flag;
    const char *label;
    void (*imitate)(void);
} kernel_choice;

static const carrier_choice CARRIERS[] = {
    {CARRIERS_1, "1"}, {CARRIERS_2, "2"}, {CARRIERS_8, "8"}, {CARRIERS_UNSET, NULL}};

static const kernel_choice KERNELS[] = {{KERNEL_NEW, "", NULL},
                                        {KERNEL_OLD, ", no MADV_GUARD_INSTALL", deny_guard_install},
                                        {KERNEL_NO_MEMBARRIER, ", no membarrier", deny_membarrier}};

typedef enum verdict { PASSED, FAILED, SKIPPED } verdict;

static test_case *cases, **cases_end = &cases;

/* Shared with the case's process. */
static struct {
    atomic_bool reached_end; /* so that a stray exit(0) is not taken for a pass */
    atomic_bool progressed;
    const char *why_skipped; /* a literal, which a fork leaves at the same address */
} * report;

void test_add(const char *name, void (*body)(void), int where) {
    if (!(where & (CARRIERS_ALL | CARRIERS_UNSET))) FAIL("%s names no carrier count", name);
    if (!(where & (KERNEL_OLD | KERNEL_NO_MEMBARRIER))) where |= KERNEL_NEW;
    test_case *added = malloc(sizeof *added);
    CHECK(added);
    *added = (test_case){name, body, where, NULL};
    *cases_end = added;
    cases_end = &added->next;
}

void note_progress(void) { report->progressed = true; }

int test_carriers(void) {
    const char *value = getenv("WEFT_CARRIERS");
    return value ? atoi(value) : 0;
}

/* The flags of the carrier counts at which a case runs. */
static int chosen_carriers(const test_case *test) {
    const char *only = getenv("TEST_CARRIERS");
    if (!only || !*only) return test->where;
    for (int c = 0; c < COUNT_OF(CARRIERS); c++)
        if (test->where & CARRIERS[c].flag && CARRIERS[c].value && strcmp(CARRIERS[c].value, only) == 0)
            return CARRIERS[c].flag;
    return test->where & -test->where;
}

static void print_first_line(const char *folder, const char *name) {
    char path[128], line[64] = "?";
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "r");
    if (file) {
        if (fgets(line, sizeof line, file)) line[strcspn(line, "\n")] = 0;
        fclose(file);
    }
    printf(" %s=%s", name, line);
}

static void print_os_threads(pid_t pid) {
    char pattern[64];
    glob_t found;
    snprintf(pattern, sizeof pattern, "/proc/%d/task/*", pid);
    if (glob(pattern, 0, NULL, &found) != 0) return;
    for (size_t i = 0; i < found.gl_pathc; i++) {
        printf("   ");
        print_first_line(found.gl_pathv[i], "comm");
        print_first_line(found.gl_pathv[i], "wchan");
        print_first_line(found.gl_pathv[i], "syscall");
        printf("\n");
    }
    globfree(&found);
}

static void interrupt_wait(int signal) { (void)signal; }

/* Returns NULL if the case passed, and otherwise what went wrong. */
static const char *await_case(pid_t pid) {
    int status;
    CHECK_OK(sigaction(SIGALRM, &(struct sigaction){.sa_handler = interrupt_wait}, NULL));
    bool ended;
    do {
        alarm(TIME_LIMIT_SECONDS);
        ended = waitpid(pid, &status, 0) == pid;
    } while (atomic_exchange(&report->progressed, false) && !ended);
    alarm(0);
    signal(SIGALRM, SIG_DFL);
    if (!ended) {
        printf("No progress for %d s. The OS threads:\n", TIME_LIMIT_SECONDS);
        print_os_threads(pid);
        kill(pid, SIGKILL);
        waitpid(pid, NULL, 0);
        return "TIMED OUT";
    }
    if (WIFSIGNALED(status)) return strsignal(WTERMSIG(status));
    if (WEXITSTATUS(status) != 0) return "its exit status is not 0";
    return report->reached_end ? NULL : "it exited before its end";
}

static verdict run_case(const test_case *test, const carrier_choice *carriers, const kernel_choice *kernel) {
    int64_t start = monotonic_now();
    report->reached_end = false;
    report->why_skipped = NULL;
    fflush(NULL);
    pid_t pid = fork();
    CHECK_GE(pid, 0);
    if (pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        CHECK_OK(carriers->value ? setenv("WEFT_CARRIERS", carriers->value, 1) : unsetenv("WEFT_CARRIERS"));
        CHECK_OK(unsetenv("WEFT_TRACE_PINNED"));
        SKIP_IF(is_emulated() && kernel->flag == KERNEL_NEW && test->where & KERNEL_OLD,
                "qemu lacks MADV_GUARD_INSTALL; the case runs without it");
        if (kernel->imitate) kernel->imitate();
        test->body();
        report->reached_end = true;
        exit(0);
    }
    const char *fault = await_case(pid), *verbose = getenv("TEST_VERBOSE");
    static const char *const LABELS[] = {"ok", "FAILED", "SKIPPED"};
    verdict result = report->why_skipped ? SKIPPED : fault ? FAILED : PASSED;
    const char *why = result == SKIPPED ? report->why_skipped : fault;
    if (why || (verbose && *verbose))
        printf("%s %s/%s (carriers: %s%s) in %.2f s%s%s\n", LABELS[result], program_invocation_short_name,
               test->name, carriers->value ? carriers->value : "unset", kernel->label,
               (double)(monotonic_now() - start) / SECOND, why ? ": " : "", why ? why : "");
    return result;
}

static int run_directly(const char *name) {
    for (const test_case *test = cases; test; test = test->next) {
        if (strcmp(test->name, name) != 0) continue;
        test->body();
        return 0;
    }
    FAIL("no case is named %s", name);
}

int main(int argc, char **argv) {
    report = mmap(NULL, sizeof *report, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    CHECK(report != MAP_FAILED);
    if (argc == 3 && strcmp(argv[1], "--direct") == 0) return run_directly(argv[2]);
    if (argc > 2) FAIL("usage: %s [TEXT | --direct NAME]", argv[0]);
    test_skips_go_to(&report->why_skipped);
    const char *wanted = argc == 2 ? argv[1] : "";

    int runs = 0, counts[3] = {0};
    for (const test_case *test = cases; test; test = test->next) {
        if (!strstr(test->name, wanted)) continue;
        for (int k = 0; k < COUNT_OF(KERNELS); k++) {
            for (int c = 0; c < COUNT_OF(CARRIERS); c++) {
                if (!(test->where & KERNELS[k].flag) || !(chosen_carriers(test) & CARRIERS[c].flag)) continue;
                runs++;
                counts[run_case(test, &CARRIERS[c], &KERNELS[k])]++;
            }
        }
    }
    if (runs == 0) FAIL("no case of %s has \"%s\" in its name", program_invocation_short_name, wanted);
    printf("%s: %d passed, %d failed", program_invocation_short_name, counts[PASSED], counts[FAILED]);
    printf(counts[SKIPPED] ? ", %d skipped\n" : "\n", counts[SKIPPED]);
    return counts[FAILED] != 0;
}
