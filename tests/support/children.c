/* Child processes and their logs, on Linux. */
#include "children.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

void *shared_memory(void) {
    static void *page;
    if (!page) page = mmap(NULL, SHARED_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    CHECK(page != MAP_FAILED);
    return page;
}

void obey_parent(void) {}

const char *program_name(void) { return program_invocation_short_name; }

static pid_t start_child(void) {
    fflush(NULL);
    pid_t pid = fork();
    CHECK_GE(pid, 0);
    if (pid == 0) prctl(PR_SET_PDEATHSIG, SIGKILL);
    return pid;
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

const char *run_watched(void (*body)(void), atomic_bool *progressed) {
    int status;
    pid_t pid = start_child();
    if (pid == 0) {
        body();
        exit(0);
    }
    CHECK_OK(sigaction(SIGALRM, &(struct sigaction){.sa_handler = interrupt_wait}, NULL));
    bool ended;
    do {
        alarm(TIME_LIMIT_SECONDS);
        ended = waitpid(pid, &status, 0) == pid;
    } while (atomic_exchange(progressed, false) && !ended);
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
    return WEXITSTATUS(status) != 0 ? "its exit status is not 0" : NULL;
}

int new_log(void) {
    int log = memfd_create("stderr", MFD_CLOEXEC);
    CHECK_GE(log, 0);
    CHECK_OK(fcntl(log, F_SETFL, O_APPEND));
    return log;
}

char *read_log(int log) {
    struct stat about;
    if (fstat(log, &about) != 0) abort();
    char *text = calloc(1, about.st_size + 1);
    if (!text || pread(log, text, about.st_size, 0) != about.st_size) abort();
    return text;
}

child_outcome run_child(void (*body)(void)) {
    SKIP_IF(is_emulated() && os_thread_count() > 1, "qemu aborts after a fork of several OS threads");
    int log = new_log(), status;
    pid_t pid = start_child();
    if (pid == 0) {
        CHECK_OK(setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}));
        CHECK_EQ(dup2(log, STDERR_FILENO), STDERR_FILENO);
        body();
        exit(0);
    }
    while (waitpid(pid, &status, 0) != pid) CHECK_EQ(errno, EINTR);
    char *errors = read_log(log), *emulators = strstr(errors, "qemu: uncaught target signal");
    if (emulators) *emulators = 0;
    child_outcome outcome = {WIFEXITED(status) ? WEXITSTATUS(status) : -1,
                             WIFSIGNALED(status) ? WTERMSIG(status) : 0, errors};
    close(log);
    return outcome;
}
