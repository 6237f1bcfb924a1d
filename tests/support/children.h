/* What the runner and the checks need from each OS. */
#ifndef WEFT_TEST_CHILDREN_H
#define WEFT_TEST_CHILDREN_H

#include "harness.h"

#include <stdatomic.h>

enum { TIME_LIMIT_SECONDS = 60, SHARED_BYTES = 4096 };

/* What the runner shares with a case's process, and that with its children. */
typedef struct test_report {
    int64_t for_the_case[32];
    int test, carriers, kernel; /* which case to run, and how */
    atomic_bool reached_end;    /* so that a stray exit(0) is not taken for a pass */
    atomic_bool progressed;
    bool may_skip;
    char why_skipped[200];
} test_report;

/* The first thing in main. In a child that was not forked, it runs the child's body and exits. */
void obey_parent(void);

/* Runs `body` in a child. Returns NULL if that exits with 0, and otherwise what went wrong. */
const char *run_watched(void (*body)(void), atomic_bool *progressed);

/* A nameless file that writes append to, and a copy of all that it holds. */
int new_log(void);
char *read_log(int log);

const char *program_name(void);

#endif
