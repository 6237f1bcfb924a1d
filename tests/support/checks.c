/* Failing a case, and reading what a process wrote to stderr. */
#include "children.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int real_stderr = STDERR_FILENO, diverted = -1;

void test_fail(const char *file, int line, const char *format, ...) {
    va_list values;
    va_start(values, format);
    FILE *out = fdopen(real_stderr, "w");
    if (!out) out = stderr;
    fprintf(out, "%s%s:%d: ", diverted >= 0 ? read_log(diverted) : "", file, line);
    vfprintf(out, format, values);
    fputc('\n', out);
    fflush(out);
    va_end(values);
    _exit(1);
}

void test_skip(const char *reason) {
    test_report *report = shared_memory();
    if (!report->may_skip) FAIL("it cannot run here: %s", reason);
    snprintf(report->why_skipped, sizeof report->why_skipped, "%s", reason);
    _exit(0);
}

void test_check_str(const char *file, int line, const char *text, const char *expected) {
    if (strcmp(text, expected) != 0) test_fail(file, line, "expected \"%s\", got \"%s\"", expected, text);
}

void test_check_contains(const char *file, int line, const char *text, const char *part) {
    if (!strstr(text, part)) test_fail(file, line, "\"%s\" is not in \"%s\"", part, text);
}

void test_check_outcome(const char *file, int line, child_outcome outcome, int exit_status, int signal) {
    if (outcome.exit_status != exit_status || outcome.signal != signal)
        test_fail(file, line, "expected status %d and signal %d, got %d and %d; the child's stderr:\n%s",
                  exit_status, signal, outcome.exit_status, outcome.signal, outcome.errors);
}

int occurrences(const char *text, const char *part) {
    int count = 0;
    for (; (text = strstr(text, part)); text += strlen(part)) count++;
    return count;
}

void capture_stderr(void) {
    CHECK(diverted < 0);
    int copy = dup(STDERR_FILENO);
    CHECK_GE(copy, 0);
    real_stderr = copy;
    diverted = new_log();
    CHECK_GE(dup2(diverted, STDERR_FILENO), 0);
}

const char *captured_stderr(void) {
    static char *text;
    CHECK(diverted >= 0);
    free(text);
    return text = read_log(diverted);
}
