/* Child processes and stderr. Windows has no fork, so a child is this program again, told which function to
 * call. */
#include "children.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <windows.h>

/* A function's place in the program, and the handle of the shared memory. */
#define ORDERS "TEST_CHILD"

/* Wine gives this status in place of the exception's code. */
#define FAILED_FAST 0xc0000602

static HANDLE mapping;
static SECURITY_ATTRIBUTES inherited = {sizeof inherited, NULL, TRUE};

void *shared_memory(void) {
    static void *view;
    if (!mapping)
        mapping = CreateFileMappingA(INVALID_HANDLE_VALUE, &inherited, PAGE_READWRITE, 0, SHARED_BYTES, NULL);
    if (!view) view = MapViewOfFile(mapping, FILE_MAP_WRITE, 0, 0, 0);
    CHECK(view);
    return view;
}

void obey_parent(void) {
    const char *orders = getenv(ORDERS);
    long long place;
    SetErrorMode(SEM_NOGPFAULTERRORBOX);
    CHECK_NE(_setmode(STDOUT_FILENO, O_BINARY), -1);
    if (!orders) return;
    CHECK_EQ(sscanf(orders, "%lld %p", &place, &mapping), 2);
    ((void (*)(void))((intptr_t)obey_parent + place))();
    exit(0);
}

/* The job ends the child if this process ends first. */
static HANDLE start_child(void (*body)(void), int errors) {
    static HANDLE job;
    if (!job) {
        JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits = {.BasicLimitInformation.LimitFlags =
                                                           JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE};
        job = CreateJobObjectA(NULL, NULL);
        CHECK(SetInformationJobObject(job, JobObjectExtendedLimitInformation, &limits, sizeof limits));
    }
    char orders[64];
    shared_memory();
    snprintf(orders, sizeof orders, "%lld %p", (intptr_t)body - (intptr_t)obey_parent, mapping);
    CHECK_OK(setenv(ORDERS, orders, 1));
    STARTUPINFOA start = {.cb = sizeof start,
                          .dwFlags = STARTF_USESTDHANDLES,
                          .hStdOutput = GetStdHandle(STD_OUTPUT_HANDLE),
                          .hStdError = (HANDLE)_get_osfhandle(errors)};
    PROCESS_INFORMATION child;
    fflush(NULL);
    CHECK(CreateProcessA(_pgmptr, NULL, NULL, NULL, TRUE, DETACHED_PROCESS, NULL, NULL, &start, &child));
    AssignProcessToJobObject(job, child.hProcess);
    CHECK(CloseHandle(child.hThread));
    return child.hProcess;
}

/* A process that dies of a fault has the exception's code for its status. */
static child_outcome outcome_of(HANDLE child) {
    DWORD status;
    CHECK_EQ(WaitForSingleObject(child, INFINITE), WAIT_OBJECT_0);
    CHECK(GetExitCodeProcess(child, &status) && CloseHandle(child));
    bool faulted =
        status == STATUS_ACCESS_VIOLATION || status == STATUS_STACK_OVERFLOW || status == FAILED_FAST;
    return (child_outcome){faulted ? -1 : (int)status, faulted ? SIGSEGV : 0, NULL};
}

const char *run_watched(void (*body)(void), atomic_bool *progressed) {
    static char fault[64];
    HANDLE child = start_child(body, STDERR_FILENO);
    bool ended;
    do ended = WaitForSingleObject(child, TIME_LIMIT_SECONDS * 1000) == WAIT_OBJECT_0;
    while (atomic_exchange(progressed, false) && !ended);
    if (!ended) TerminateProcess(child, 1);
    child_outcome outcome = outcome_of(child);
    snprintf(fault, sizeof fault, "its exit status is %#x", outcome.exit_status);
    return !ended ? "TIMED OUT" : outcome.signal ? "it died of a fault" : outcome.exit_status ? fault : NULL;
}

int new_log(void) {
    char folder[MAX_PATH], path[MAX_PATH];
    CHECK(GetTempPathA(sizeof folder, folder) && GetTempFileNameA(folder, "log", 0, path));
    HANDLE log = CreateFileA(path, GENERIC_READ | FILE_APPEND_DATA,
                             FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, &inherited,
                             OPEN_EXISTING, FILE_FLAG_DELETE_ON_CLOSE, NULL);
    CHECK(log != INVALID_HANDLE_VALUE);
    return _open_osfhandle((intptr_t)log, O_BINARY);
}

/* A mapping leaves the file's position to the writers. */
char *read_log(int log) {
    HANDLE file = (HANDLE)_get_osfhandle(log);
    DWORD len = GetFileSize(file, NULL);
    char *text = calloc(1, len + 1);
    if (len == 0) return text;
    HANDLE section = CreateFileMappingA(file, NULL, PAGE_READONLY, 0, len, NULL);
    const char *view = MapViewOfFile(section, FILE_MAP_READ, 0, 0, len);
    if (!text || !view) abort();
    memcpy(text, view, len);
    UnmapViewOfFile(view);
    CloseHandle(section);
    return text;
}

child_outcome run_child(void (*body)(void)) {
    int log = new_log();
    child_outcome outcome = outcome_of(start_child(body, log));
    outcome.errors = read_log(log);
    close(log);
    return outcome;
}

const char *program_name(void) { return strrchr(_pgmptr, '\\') + 1; }
