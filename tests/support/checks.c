/* Failing a case, and reading what a process wrote to stderr. */
#include "harness.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static int real_stderr = STDERR_FILENO, diverted = -1;

static int new_log(void) {
    int log = memfd_create("stderr", MFD_CLOEXEC);
    CHECK_GE(log, 0);
    CHECK_OK(fcntl(log, F_SETFL, O_APPEND));
    return log;
}

static char *read_log(int log) {
    struct stat about;
    if (fstat(log, &about) != 0) abort();
    char *text = calloc(1, about.st_size + 1);
    if (!text || pread(log, text, about.st_size, 0) != about.st_size) abort();
    return text;
}

void test_fail(const char *file, int line, const char *format, ...) {
    va_list values;
    va_start(values, format);
    if (diverted >= 0) dprintf(real_stderr, "%s", read_log(diverted));
    dprintf(real_stderr, "%s:%d: ", file, line);
    vdprintf(real_stderr, format, values);
    dprintf(real_stderr, "\n");
    va_end(values);
    _exit(1);
}

static const char **why_skipped;

void test_skips_go_to(const char **place) { why_skipped = place; }

void test_skip(const char *reason) {
    if (!why_skipped) FAIL("it cannot run here: %s", reason);
    *why_skipped = reason;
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

child_outcome run_child(void (*body)(void)) {
    SKIP_IF(is_emulated() && os_thread_count() > 1, "qemu aborts after a fork of several OS threads");
    int log = new_log(), status;
    fflush(NULL);
    pid_t pid = fork();
    CHECK_GE(pid, 0);
    if (pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        CHECK_OK(setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}));
        CHECK_EQ(dup2(log, STDERR_FILENO), STDERR_FILENO);
        body();
        exit(0);
    }
    CHECK_EQ(TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)), pid);
    char *errors = read_log(log), *emulators = strstr(errors, "qemu: uncaught target signal");
    if (emulators) *emulators = 0;
    child_outcome outcome = {WIFEXITED(status) ? WEXITSTATUS(status) : -1,
                             WIFSIGNALED(status) ? WTERMSIG(status) : 0, errors};
    close(log);
    return outcome;
}

void capture_stderr(void) {
    CHECK(diverted < 0);
    int copy = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
    CHECK_GE(copy, 0);
    real_stderr = copy;
    diverted = new_log();
    CHECK_EQ(dup2(diverted, STDERR_FILENO), STDERR_FILENO);
}

const char *captured_stderr(void) {
    static char *text;
    CHECK(diverted >= 0);
    free(text);
    return text = read_log(diverted);
}
