// A sequence is a series of libc calls whose results are written down. Its case passes if three transcripts
// agree: on pthreads in a process without the hooks, on pthreads under the hooks, and on virtual threads.
//
//     SEQUENCE(read_waits_for_a_byte) {
//         Ends ends = pipe_ends();
//         Actor reader = blocked([&] { SEE(read(ends.near, buffer, 1)); });
//         SEE(write(ends.far, "x", 1));
//     }
//
// A transcript is in order of source line, so two threads must not race to write down different things on one
// line.
#ifndef WEFT_TEST_SEQUENCE_HPP
#define WEFT_TEST_SEQUENCE_HPP

#include "harness.h"

#include <cerrno>
#include <cstring>
#include <fcntl.h>
#include <netinet/in.h>
#include <poll.h>
#include <pthread.h>
#include <sys/socket.h>
#include <unistd.h>
#include <weft.h>

#define SEQUENCE(name)                                                                                       \
    static void name##_steps();                                                                              \
    TEST_ON(name, CARRIERS_1 | CARRIERS_2) { compare_runs(#name, name##_steps); }                            \
    static void name##_steps()

// Writes down what a call returns, and errno, which a call that succeeds must leave alone.
#define SEE(...)                                                                                             \
    do {                                                                                                     \
        errno = EDOM;                                                                                        \
        long long value_ = (__VA_ARGS__);                                                                    \
        write_down(__LINE__, #__VA_ARGS__, value_, errno);                                                   \
    } while (0)

// Writes down a value alone.
#define NOTE(...) write_down(__LINE__, #__VA_ARGS__, (__VA_ARGS__), 0)

void compare_runs(const char *name, void (*steps)());
void write_down(int line, const char *text, long long value, int error);

// A thread of the kind that is being tried. It is joined at the end of its scope.
class Actor {
public:
    template <class Body>
    Actor(Body body, bool until_blocked) : body_(new Body(body)) {
        run_ = [](void *erased) {
            (*static_cast<Body *>(erased))();
            delete static_cast<Body *>(erased);
        };
        start();
        if (until_blocked) await_blocked();
    }
    Actor(const Actor &) = delete;
    ~Actor() { finish(); }

    // Fails if the thread ends instead. A virtual thread has to park: to block its carrier does not count.
    void await_blocked();
    void finish();

private:
    void start();

    void *body_;
    void (*run_)(void *);
    pthread_t os_thread_{};
    weft_thread thread_ = 0;
    pid_t os_id_ = 0;
    bool ended_ = false, joined_ = false;
};

template <class Body>
Actor started(Body body) {
    return Actor(body, false);
}
template <class Body>
Actor blocked(Body body) {
    return Actor(body, true);
}

// The two ends of a connection. Of a pipe, `near` is the one to read.
struct Ends {
    int near, far;
};

Ends tcp_ends();
Ends local_ends(int type = SOCK_STREAM);
Ends udp_ends();
Ends pipe_ends();
Ends fifo_ends();

// A socket on a free port of the loopback interface.
struct Bound {
    int fd;
    sockaddr_in address;
    const sockaddr *name() const { return reinterpret_cast<const sockaddr *>(&address); }
};

Bound bound(int type);
Bound listening(int backlog = 16);

void set_timeout(int fd, int option, int64_t ns);
// Writes to `fd` until it is full. Over TCP, acknowledgments may make room again.
void fill(int fd);
// Reads `count` bytes, and returns a hash of them.
long long drain(int fd, size_t count);
// Closes a TCP socket so that its peer gets a reset.
void reset(int fd);
// Waits until `fd` has nothing more to read.
void await_drained(int fd);
long long hash(const void *bytes, size_t count);
// More bytes than any buffer in the kernel holds.
constexpr size_t PLENTY = 2 * MIB;
char *plenty();
timespec from_now(clockid_t clock, int64_t ns);

// Hides a size from the compiler, so that _FORTIFY_SOURCE checks it at run time.
inline size_t opaque(size_t size) {
    asm("" : "+r"(size));
    return size;
}

#endif
