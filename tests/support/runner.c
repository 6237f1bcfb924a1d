/* main: runs each case in its own process, under a time limit, and counts the results. */
#include "children.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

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

static const kernel_choice KERNELS[] = {
    {KERNEL_NEW, "", NULL},
#ifdef __linux__
    {KERNEL_OLD, ", no MADV_GUARD_INSTALL", deny_guard_install},
    {KERNEL_NO_MEMBARRIER, ", no membarrier", deny_membarrier},
#endif
};

typedef enum verdict { PASSED, FAILED, SKIPPED } verdict;

static test_case *cases, **cases_end = &cases;

static test_report *report;

void test_add(const char *name, void (*body)(void), int where) {
    if (!(where & (CARRIERS_ALL | CARRIERS_UNSET))) FAIL("%s names no carrier count", name);
    if (!(where & (KERNEL_OLD | KERNEL_NO_MEMBARRIER))) where |= KERNEL_NEW;
    test_case *added = malloc(sizeof *added);
    CHECK(added);
    *added = (test_case){name, body, where, NULL};
    *cases_end = added;
    cases_end = &added->next;
}

void note_progress(void) { ((test_report *)shared_memory())->progressed = true; }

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

static void run_ordered_case(void) {
    report = shared_memory();
    const test_case *test = cases;
    for (int i = 0; i < report->test; i++) test = test->next;
    const carrier_choice *carriers = &CARRIERS[report->carriers];
    const kernel_choice *kernel = &KERNELS[report->kernel];
    CHECK_OK(carriers->value ? setenv("WEFT_CARRIERS", carriers->value, 1) : unsetenv("WEFT_CARRIERS"));
    CHECK_OK(unsetenv("WEFT_TRACE_PINNED"));
    SKIP_IF(is_emulated() && kernel->flag == KERNEL_NEW && test->where & KERNEL_OLD,
            "qemu lacks MADV_GUARD_INSTALL; the case runs without it");
    if (kernel->imitate) kernel->imitate();
    test->body();
    report->reached_end = true;
}

static verdict run_case(const test_case *test, int position, int c, int k) {
    const carrier_choice *carriers = &CARRIERS[c];
    const kernel_choice *kernel = &KERNELS[k];
    int64_t start = monotonic_now();
    *report = (test_report){.test = position, .carriers = c, .kernel = k, .may_skip = true};
    const char *fault = run_watched(run_ordered_case, &report->progressed), *verbose = getenv("TEST_VERBOSE");
    if (!fault && !report->reached_end) fault = "it exited before its end";
    static const char *const LABELS[] = {"ok", "FAILED", "SKIPPED"};
    verdict result = report->why_skipped[0] ? SKIPPED : fault ? FAILED : PASSED;
    const char *why = result == SKIPPED ? report->why_skipped : fault;
    if (why || (verbose && *verbose))
        printf("%s %s/%s (carriers: %s%s) in %.2f s%s%s\n", LABELS[result], program_name(), test->name,
               carriers->value ? carriers->value : "unset", kernel->label,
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
    obey_parent();
    report = shared_memory();
    if (argc == 3 && strcmp(argv[1], "--direct") == 0) return run_directly(argv[2]);
    if (argc > 2) FAIL("usage: %s [TEXT | --direct NAME]", argv[0]);
    const char *wanted = argc == 2 ? argv[1] : "";

    int position = 0, runs = 0, counts[3] = {0};
    for (const test_case *test = cases; test; test = test->next, position++) {
        if (!strstr(test->name, wanted)) continue;
        for (int k = 0; k < COUNT_OF(KERNELS); k++) {
            for (int c = 0; c < COUNT_OF(CARRIERS); c++) {
                if (!(test->where & KERNELS[k].flag) || !(chosen_carriers(test) & CARRIERS[c].flag)) continue;
                runs++;
                counts[run_case(test, position, c, k)]++;
            }
        }
    }
    if (runs == 0) FAIL("no case of %s has \"%s\" in its name", program_name(), wanted);
    printf("%s: %d passed, %d failed", program_name(), counts[PASSED], counts[FAILED]);
    printf(counts[SKIPPED] ? ", %d skipped\n" : "\n", counts[SKIPPED]);
    return counts[FAILED] != 0;
}
