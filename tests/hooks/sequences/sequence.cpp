#include "sequence.hpp"

#include "fixtures.h"

#include <algorithm>
#include <cstdio>
#include <dlfcn.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

namespace {

struct Entry {
    int line;
    const char *text;
    long long value;
    int error;
};

constexpr int MOST_ENTRIES = 1024;
constexpr size_t TRANSCRIPT_SIZE = 128 * KIB;
Entry entries[MOST_ENTRIES];
int entry_count;

bool has_hooks() {
    Dl_info info;
    CHECK(dladdr(dlsym(RTLD_DEFAULT, "usleep"), &info));
    return strstr(info.dli_fname, "libweft_hooks") != nullptr;
}

void print_transcript(FILE *out) {
    CHECK_GE(entry_count, 1);
    std::stable_sort(entries, entries + entry_count, [](auto &a, auto &b) { return a.line < b.line; });
    for (const Entry *entry = entries; entry < entries + entry_count; entry++)
        fprintf(out, "line %d: %s = %lld, errno %d\n", entry->line, entry->text, entry->value, entry->error);
    entry_count = 0;
}

void check_transcript(const char *kind, const char *expected) {
    static char text[TRANSCRIPT_SIZE];
    FILE *out = fmemopen(text, sizeof text, "w");
    print_transcript(out);
    CHECK_OK(fclose(out));
    if (strcmp(text, expected) == 0) return;
    size_t start = 0;
    for (size_t i = 0; text[i] == expected[i]; i++)
        if (text[i] == '\n') start = i + 1;
    FAIL("the runs differ\n  without hooks: %.*s\n  %s: %.*s", int(strcspn(expected + start, "\n")),
         expected + start, kind, int(strcspn(text + start, "\n")), text + start);
}

// Whether the OS thread waits in the kernel.
bool is_asleep(pid_t id) {
    char path[64], text[256] = "";
    snprintf(path, sizeof path, "/proc/self/task/%d/stat", id);
    FILE *file = fopen(path, "re");
    if (!file) return false;
    bool asleep = fgets(text, sizeof text, file) && strstr(text, ") S ");
    fclose(file);
    return asleep;
}

} // namespace

void compare_runs(const char *name, void (*steps)()) {
    if (getenv("PRINT_TRANSCRIPT")) {
        CHECK(!has_hooks());
        steps();
        return print_transcript(stdout);
    }
    CHECK(has_hooks());
    static char command[512], expected[TRANSCRIPT_SIZE];
    snprintf(command, sizeof command, "LD_PRELOAD= PRINT_TRANSCRIPT=1 exec %s --direct %s", PLAIN_PROGRAM,
             name);
    FILE *plain = popen(command, "r");
    CHECK(plain);
    CHECK_LT(fread(expected, 1, sizeof expected, plain), sizeof expected);
    CHECK_OK(pclose(plain));
    steps();
    check_transcript("on OS threads", expected);
    run_virtual(steps);
    check_transcript("on virtual threads", expected);
}

void write_down(int line, const char *text, long long value, int error) {
    int index = __atomic_fetch_add(&entry_count, 1, __ATOMIC_SEQ_CST);
    CHECK_LT(index, MOST_ENTRIES);
    entries[index] = {line, text, value, error};
}

void Actor::start() {
    auto act = [](void *erased) -> void * {
        auto actor = static_cast<Actor *>(erased);
        __atomic_store_n(&actor->os_id_, gettid(), __ATOMIC_SEQ_CST);
        actor->run_(actor->body_);
        __atomic_store_n(&actor->ended_, true, __ATOMIC_SEQ_CST);
        return nullptr;
    };
    if (weft_self())
        thread_ = spawn(act, this);
    else
        CHECK_OK(pthread_create(&os_thread_, nullptr, act, this));
}

// One look could find an OS thread in a page fault or in malloc, so it takes several in a row.
void Actor::await_blocked() {
    for (int seen = 0; seen < 5; pause_briefly()) {
        if (__atomic_load_n(&ended_, __ATOMIC_SEQ_CST)) FAIL("a call that should wait has returned");
        bool waits = thread_ ? is(thread_, "parked") : is_asleep(__atomic_load_n(&os_id_, __ATOMIC_SEQ_CST));
        seen = waits ? seen + 1 : 0;
    }
}

void Actor::finish() {
    if (joined_) return;
    joined_ = true;
    if (thread_)
        join(thread_);
    else
        CHECK_OK(pthread_join(os_thread_, nullptr));
}

Bound bound(int type) {
    Bound bound{socket(AF_INET, type, 0), {AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}}};
    socklen_t len = sizeof bound.address;
    CHECK_OK(bind(bound.fd, bound.name(), len));
    CHECK_OK(getsockname(bound.fd, reinterpret_cast<sockaddr *>(&bound.address), &len));
    return bound;
}

Bound listening(int backlog) {
    Bound listener = bound(SOCK_STREAM);
    CHECK_OK(listen(listener.fd, backlog));
    return listener;
}

Ends tcp_ends() {
    Bound listener = listening();
    Ends ends{socket(AF_INET, SOCK_STREAM, 0), -1};
    // The kernel does not grow buffers whose size has been set.
    int size = 64 * KIB;
    for (int fd : {listener.fd, ends.near})
        for (int option : {SO_SNDBUF, SO_RCVBUF})
            CHECK_OK(setsockopt(fd, SOL_SOCKET, option, &size, sizeof size));
    CHECK_OK(connect(ends.near, listener.name(), sizeof listener.address));
    CHECK_GE(ends.far = accept(listener.fd, nullptr, nullptr), 0);
    CHECK_OK(close(listener.fd));
    return ends;
}

Ends local_ends(int type) {
    int fds[2];
    CHECK_OK(socketpair(AF_UNIX, type, 0, fds));
    return {fds[0], fds[1]};
}

Ends udp_ends() {
    Bound near = bound(SOCK_DGRAM), far = bound(SOCK_DGRAM);
    CHECK_OK(connect(near.fd, far.name(), sizeof far.address));
    CHECK_OK(connect(far.fd, near.name(), sizeof near.address));
    return {near.fd, far.fd};
}

Ends pipe_ends() {
    int fds[2];
    CHECK_OK(pipe(fds));
    return {fds[0], fds[1]};
}

Ends fifo_ends() {
    char folder[] = "/tmp/weft-fifo-XXXXXX", path[64];
    CHECK(mkdtemp(folder));
    snprintf(path, sizeof path, "%s/fifo", folder);
    CHECK_OK(mkfifo(path, 0600));
    Ends ends{open(path, O_RDONLY | O_NONBLOCK), open(path, O_WRONLY)};
    CHECK_OK(fcntl(ends.near, F_SETFL, 0));
    CHECK_OK(unlink(path) || rmdir(folder));
    return ends;
}

void set_timeout(int fd, int option, int64_t ns) {
    timeval time{ns / SECOND, ns % SECOND / US};
    CHECK_OK(setsockopt(fd, SOL_SOCKET, option, &time, sizeof time));
}

void fill(int fd) {
    int flags = fcntl(fd, F_GETFL);
    CHECK_OK(fcntl(fd, F_SETFL, flags | O_NONBLOCK));
    while (write(fd, plenty(), 4096) > 0) {
    }
    CHECK_EQ(errno, EAGAIN);
    CHECK_OK(fcntl(fd, F_SETFL, flags));
}

long long hash(const void *bytes, size_t count) {
    uint32_t sum = 0;
    for (size_t i = 0; i < count; i++) sum = sum * 31 + static_cast<const unsigned char *>(bytes)[i];
    return sum;
}

long long drain(int fd, size_t count) {
    auto bytes = static_cast<char *>(malloc(count));
    ssize_t step;
    for (size_t done = 0; done < count; done += step)
        CHECK_GE(step = read(fd, bytes + done, count - done), 1);
    long long sum = hash(bytes, count);
    free(bytes);
    return sum;
}

void reset(int fd) {
    linger abrupt{1, 0};
    CHECK_OK(setsockopt(fd, SOL_SOCKET, SO_LINGER, &abrupt, sizeof abrupt));
    CHECK_OK(close(fd));
}

void await_drained(int fd) {
    for (int unread = 1; unread > 0; pause_briefly()) CHECK_OK(ioctl(fd, FIONREAD, &unread));
}

char *plenty() {
    static char bytes[PLENTY];
    if (!bytes[1])
        for (size_t i = PLENTY; i-- > 0;) bytes[i] = char(i % 251);
    return bytes;
}

timespec from_now(clockid_t clock, int64_t ns) {
    timespec time;
    CHECK_OK(clock_gettime(clock, &time));
    ns += time.tv_nsec;
    return {time.tv_sec + ns / SECOND, ns % SECOND};
}
