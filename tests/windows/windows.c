/* What is peculiar to Windows: structured exceptions, C++ runtimes in DLLs, and what it lacks. */
#include "hosting.h"
#include "sockets.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>

TEST_ALONE(what_windows_lacks_is_refused) {
    weft_socket socket;
    weft_runtime *runtime = hosted(0);
    CHECK_EQ(weft_runtime_fd(runtime), -ENOTSUP);
    CHECK_EQ(weft_unix_listen(&socket, "path"), -ENOTSUP);
    CHECK_EQ(weft_unix_connect(&socket, "path", 0), -ENOTSUP);
    CHECK_EQ(weft_dump_on_signal(SIGINT), -ENOTSUP);
    CHECK_EQ(weft_socket_writev(new_connection().client, &(weft_buffer){"", (size_t)1 << 32}, 1, 0), -EINVAL);
    CHECK_STR(weft_strerror(-ENOTSUP), "Operation not supported");
    CHECK_STR(weft_strerror(-ECONNREFUSED), "Connection refused");
    free_runtime(runtime);
}

TEST_ALONE(a_hosted_runtime_waits_on_sockets) {
    connection ends = new_connection();
    weft_runtime *runtime = hosted(0);
    weft_thread reader = SPAWN(read_byte, AS_POINTER(ends.server), .runtime = runtime);
    CHECK_EQ(weft_runtime_run(runtime, AMPLE), 1);
    say(ends.client, "x");
    CHECK_EQ(run_and_join(runtime, reader), 'x');
    reader = SPAWN(read_byte, AS_POINTER(ends.server), .runtime = runtime);
    CHECK_EQ(weft_runtime_run(runtime, AMPLE), 1);
    say(ends.client, "y");
    AWAIT(weft_runtime_run(runtime, AMPLE) == 0);
    CHECK_EQ(join(reader), 'y');
    free_runtime(runtime);
}

TEST_BOTH(sockets_are_not_inherited_and_only_they_can_be_waited_on) {
    connection ends = new_connection();
    DWORD flags;
    CHECK(GetHandleInformation(AS_POINTER(weft_socket_fd(ends.client)), &flags) && flags == 0);
    CHECK(GetHandleInformation(AS_POINTER(weft_socket_fd(ends.server)), &flags) && flags == 0);
    CHECK_EQ(weft_wait_fd((intptr_t)CreateEventA(NULL, 0, 0, NULL), WEFT_READABLE, WEFT_FOREVER), -EBADF);
}

TEST_BOTH(a_file_has_a_utf8_name_and_binary_contents) {
    char folder[MAX_PATH], text[8] = {0};
    CHECK(GetTempPathA(sizeof folder, folder) && SetCurrentDirectoryA(folder));
    int fd = weft_file_open("weft-\xe2\x82\xac", O_RDWR | O_CREAT | O_TRUNC, 0600);
    CHECK_EQ(weft_file_open("weft-\xe2\x82\xac", O_RDWR | O_CREAT | O_EXCL, 0600), -EEXIST);
    CHECK_EQ(weft_file_write(fd, "b\n", 2, 2), 2);
    CHECK_EQ(weft_file_write(fd, "a\n", 2, 0), 2);
    CHECK_OK(weft_file_sync(fd));
    CHECK_EQ(weft_file_read(fd, text, sizeof text, 1), 3);
    CHECK_STR(text, "\nb\n");
    CHECK_EQ(weft_file_read(fd, text, sizeof text, 4), 0);
    CHECK_OK(weft_file_close(fd));
    CHECK(DeleteFileW(L"weft-\x20ac"));
    CHECK_EQ(weft_file_open("weft-\xe2\x82\xac", O_RDONLY, 0), -ENOENT);
    CHECK_EQ(weft_file_sync(900), -EBADF);
    CHECK_EQ(weft_file_close(900), -EBADF);
}

TEST_BOTH(the_machines_own_name_is_looked_up) {
    close_both(connect_through(listen_on("localhost"), "localhost"));
}

enum { OWN_CODE = 0x20001234 };

static LONG WINAPI report_crash(EXCEPTION_POINTERS *crash) {
    fprintf(stderr, "crash %lx", crash->ExceptionRecord->ExceptionCode);
    fflush(stderr);
    return EXCEPTION_EXECUTE_HANDLER;
}

static void raise_unhandled(void) { RaiseException(OWN_CODE, 0, 0, NULL); }

static void crash_in_a_thread(void) {
    SetUnhandledExceptionFilter(report_crash);
    run_virtual(raise_unhandled);
}

TEST(an_unhandled_exception_reaches_the_crash_reporter) {
    child_outcome outcome = run_child(crash_in_a_thread);
    CHECK_EXITED(outcome, OWN_CODE);
    CHECK_STR(outcome.errors, "crash 20001234");
}

TEST_BOTH(windows_can_handle_an_exception_and_walk_the_stack) {
    /* It takes a fault, and handles that in a frame of its own. */
    CHECK(IsBadReadPtr(AS_POINTER(8), 1));
    void *frames[60];
    int count = RtlCaptureStackBackTrace(0, COUNT_OF(frames), frames, NULL);
    CHECK(count >= 2 && count < COUNT_OF(frames));
}

static void *(*find_count)(void);
static size_t count_offset;

static void *keep_own_count(void *count) {
    CHECK_EQ(*(int *)((char *)find_count() + count_offset), 0);
    *(int *)((char *)find_count() + count_offset) = (int)(intptr_t)count;
    for (int i = 0; i < 20; i++) {
        if (i == 10) migrate();
        weft_yield();
        CHECK_EQ(*(int *)((char *)find_count() + count_offset), count);
    }
    return NULL;
}

static void check_uncaught_counts(const char *library, const char *function, size_t offset) {
    find_count = (void *)GetProcAddress(LoadLibraryA(library), function), count_offset = offset;
    CHECK(find_count);
    weft_thread threads[4];
    for (int i = 0; i < COUNT_OF(threads); i++) threads[i] = spawn(keep_own_count, AS_POINTER(i + 1));
    for (int i = 0; i < COUNT_OF(threads); i++) join(threads[i]);
}

TEST(gccs_exception_state_moves_with_a_thread) {
    check_uncaught_counts("libstdc++-6.dll", "__cxa_get_globals", sizeof(void *));
}

TEST(microsofts_exception_state_moves_with_a_thread) {
    check_uncaught_counts("vcruntime140.dll", "__processing_throw", 0);
}

static void *report_cpu(void *arg) {
    (void)arg;
    return AS_POINTER(SetThreadAffinityMask(GetCurrentThread(), 1));
}

TEST_ALONE(a_carrier_keeps_to_its_cpu) {
    weft_carrier_options options = {.size = sizeof options, .cpus = (uint32_t[]){0}, .cpu_count = 1};
    CHECK_EQ(join(SPAWN(report_cpu, NULL, .runtime = NEW_RUNTIME(.carrier_options = &options))), 1);
}

static int destroyed;
static void *first_fiber;

static void count_destruction(void *value) { destroyed += value == &destroyed; }

static weft_key counted = {.destructor = count_destruction};

static void WINAPI set_local_in_a_fiber(void *value) {
    CHECK_OK(weft_local_set(&counted, value));
    SwitchToFiber(first_fiber);
}

static void *outlive_a_fiber(void *unused) {
    first_fiber = ConvertThreadToFiber(NULL);
    void *fiber = CreateFiber(0, set_local_in_a_fiber, &destroyed);
    SwitchToFiber(fiber);
    DeleteFiber(fiber);
    CHECK_EQ(destroyed, 0);
    CHECK_EQ(weft_local_get(&counted), &destroyed);
    return unused;
}

TEST_ALONE(an_os_threads_locals_outlive_its_fibers) {
    join_os_thread(start_os_thread(outlive_a_fiber, NULL));
    CHECK_EQ(destroyed, 1);
}
