// Descriptors that are copied, closed, reused, or shared with another OS thread or process.
#include "sequence.hpp"

#include <cstdio>
#include <initializer_list>
#include <sys/ioctl.h>
#include <sys/sendfile.h>
#include <sys/wait.h>

static char buffer[8];

template <class Body>
static pid_t in_child(Body body) {
    pid_t child = fork();
    if (child == 0) _exit(body());
    return child;
}

static int status_of(pid_t child) {
    int status;
    CHECK_EQ(waitpid(child, &status, 0), child);
    return status;
}

SEQUENCE(flags_are_the_programs_own) {
    for (Ends ends : {tcp_ends(), pipe_ends()}) {
        int copy = dup(ends.near), on = 1;
        Actor reader = blocked([&] { SEE(read(ends.near, buffer, 1)); });
        SEE(fcntl(ends.near, F_GETFL));
        SEE(fcntl64(copy, F_GETFL));
        NOTE(status_of(in_child([&] { return (fcntl(copy, F_GETFL) & O_NONBLOCK) != 0; })));
        SEE(write(ends.far, "x", 1));
        reader.finish();
        SEE(ioctl(copy, FIONBIO, &on));
        SEE(read(ends.near, buffer, 1));
        NOTE(status_of(in_child([&] { return fcntl(copy, F_SETFL, 0); })));
        SEE(close(ends.near));
        Actor again = blocked([&] { SEE(read(copy, buffer, 1)); });
        SEE(write(ends.far, "x", 1));
    }
}

SEQUENCE(a_timeout_that_a_child_sets_counts) {
    Ends ends = tcp_ends();
    Actor reader = blocked([&] { SEE(read(ends.near, buffer, 1)); });
    SEE(write(ends.far, "x", 1));
    reader.finish();
    NOTE(status_of(in_child([&] { return set_timeout(ends.near, SO_RCVTIMEO, 10 * MS), 0; })));
    SEE(read(ends.near, buffer, 1));
}

SEQUENCE(a_number_is_reused_for_other_kinds_of_file) {
    int number = dup(0);
    for (Ends ends : {tcp_ends(), pipe_ends(), udp_ends(), local_ends(), tcp_ends()}) {
        NOTE(dup2(ends.near, number) == number);
        Actor reader = blocked([&] { SEE(read(number, buffer, 1)); });
        SEE(write(ends.far, "x", 1));
        reader.finish();
        SEE(fcntl(number, F_SETFL, O_NONBLOCK));
        SEE(read(number, buffer, 1));
    }
}

SEQUENCE(a_waiting_read_keeps_its_file_when_the_number_goes) {
    void (*replacements[])(int, int) = {
        [](int next, int fd) { CHECK_EQ(dup2(next, fd), fd); },
        [](int next, int fd) { CHECK_EQ(dup3(next, fd, O_CLOEXEC), fd); },
        [](int next, int fd) { CHECK_EQ((close(fd), fcntl(next, F_DUPFD, fd)), fd); },
        [](int next, int fd) { CHECK_EQ((fclose(fdopen(fd, "r")), fcntl(next, F_DUPFD, fd)), fd); },
        [](int next, int fd) { CHECK_EQ((close_range(fd, fd, 0), fcntl(next, F_DUPFD, fd)), fd); },
    };
    for (auto replace : replacements) {
        Ends old = local_ends(), next = local_ends();
        char first = 0, second = 0;
        Actor reader = blocked([&] { SEE(read(old.near, &first, 1)); });
        replace(next.near, old.near);
        Actor successor = blocked([&] { SEE(read(old.near, &second, 1)); });
        SEE(write(next.far, "nn", 2));
        successor.finish();
        reader.await_blocked();
        SEE(write(old.far, "o", 1));
        reader.finish();
        NOTE(first * 256 + second);
        // The old file has gone with its last user.
        SEE(read(old.far, buffer, 1));
    }
}

SEQUENCE(a_waiting_write_and_accept_keep_their_files) {
    Ends ends = local_ends();
    Actor writer = blocked([&] { SEE(write(ends.far, plenty(), PLENTY)); });
    SEE(close(ends.far));
    NOTE(drain(ends.near, PLENTY));
    SEE(read(ends.near, buffer, 1));
    Bound listener = listening();
    Actor acceptor = blocked([&] { SEE(accept(listener.fd, nullptr, nullptr) >= 0); });
    SEE(close(listener.fd));
    SEE(connect(socket(AF_INET, SOCK_STREAM, 0), listener.name(), sizeof listener.address));
}

SEQUENCE(a_waiting_read_keeps_its_file_when_all_high_numbers_go) {
    void (*sweeps[])(int) = {
        closefrom,
        [](int first) { CHECK_OK(close_range(first, ~0U, 0)); },
        [](int first) {
            for (int fd = first; fd < 1024; fd++) close(fd);
        },
    };
    for (auto sweep : sweeps) {
        Ends old = local_ends();
        int high = fcntl(old.near, F_DUPFD, 300), higher = fcntl(old.near, F_DUPFD, 900);
        Actor reader = blocked([&] { SEE(read(high, buffer, 1)); });
        sweep(high);
        SEE(fcntl(high, F_GETFD));
        SEE(fcntl(higher, F_GETFD));
        SEE(write(old.far, "o", 1));
    }
}

SEQUENCE(a_waiting_sendfile_keeps_its_source_and_the_locks_on_it) {
    Ends ends = pipe_ends();
    int source = fileno(tmpfile()), other = fileno(tmpfile());
    SEE(write(source, "old", 3) + write(other, "new", 3));
    off_t offset = 0;
    fill(ends.far);
    Actor sender = blocked([&] { SEE(sendfile(ends.far, source, &offset, 3)); });
    NOTE(dup2(other, source) == source);
    NOTE(drain(ends.near, fcntl(ends.far, F_GETPIPE_SZ) + 3));
    sender.finish();
    SEE(lockf(other, F_LOCK, 0));
    SEE(sendfile(ends.far, other, &(offset = 0), 3));
    NOTE(status_of(in_child([&] { return lockf(other, F_TEST, 0) != 0; })));
}

SEQUENCE(a_child_blocks_on_a_shared_socket) {
    Ends ends = tcp_ends();
    Actor reader = blocked([&] { SEE(read(ends.far, buffer, 1)); });
    pid_t child = in_child([&] {
        return write(ends.near, "?", 1) == 1 && close(ends.far) == 0 ? read(ends.near, buffer, 8) : -1;
    });
    reader.finish();
    Actor waiter = blocked([&] { NOTE(status_of(child)); });
    SEE(write(ends.far, "abc", 3));
}

SEQUENCE(each_byte_goes_to_one_of_many_readers) {
    constexpr int EACH = 300;
    static int shared;
    auto take = [](void *) -> void * {
        char byte;
        for (int i = 0; i < EACH; i++) CHECK_EQ(read(shared, &byte, 1), 1);
        return nullptr;
    };
    for (Ends ends : {local_ends(), pipe_ends(), fifo_ends()}) {
        shared = ends.near;
        pid_t child = in_child([&] { return take(nullptr), 0; });
        pthread_t os_thread;
        CHECK_OK(pthread_create(&os_thread, nullptr, take, nullptr));
        Actor a = blocked([&] { take(nullptr); }), b = blocked([&] { take(nullptr); });
        for (int i = 0; i < 4 * EACH; i++) CHECK_EQ(write(ends.far, "x", 1), 1);
        NOTE(status_of(child));
        a.finish(), b.finish();
        SEE(pthread_join(os_thread, nullptr));
    }
}
