// poll, select and epoll, and the sleeps.
#include "sequence.hpp"

#include <csignal>
#include <initializer_list>
#include <sys/epoll.h>
#include <sys/select.h>

// Writes down the result of a call that waits for 5 ms, and that it took as long.
#define SEE_WAIT(...)                                                                                        \
    do {                                                                                                     \
        int64_t start = monotonic_now();                                                                     \
        SEE(__VA_ARGS__);                                                                                    \
        NOTE(monotonic_now() - start >= 5 * MS);                                                             \
    } while (0)

static const timespec BRIEF{0, 5 * MS}, BAD{0, SECOND}, NEGATIVE{-1, 0};

static int epoll_on(int fd, uint32_t events) {
    int queue = epoll_create1(0);
    epoll_event event{events, {}};
    event.data.u32 = 7;
    CHECK_OK(epoll_ctl(queue, EPOLL_CTL_ADD, fd, &event));
    return queue;
}

SEQUENCE(every_form_of_poll_waits) {
    Ends quiet = tcp_ends(), ends = pipe_ends();
    pollfd entries[] = {
        {quiet.near, POLLIN, -1}, {-1, POLLIN, -1}, {ends.near, POLLIN, -1}, {ends.near, POLLIN, 0}};
    int queue = epoll_on(ends.near, EPOLLIN);
    epoll_event event{};
    sigset_t mask;
    sigemptyset(&mask);
    fd_set set;
    auto reads = [&] {
        FD_ZERO(&set);
        FD_SET(quiet.near, &set);
        FD_SET(ends.near, &set);
        return &set;
    };
    auto feed = [&](auto call) {
        reads();
        Actor waiter = blocked([&] { SEE(call()); });
        SEE(write(ends.far, "x", 1));
        waiter.finish();
        for (pollfd &entry : entries) NOTE(entry.revents);
        NOTE(FD_ISSET(quiet.near, &set) + 2 * FD_ISSET(ends.near, &set));
        NOTE(event.events + event.data.u32);
        drain(ends.near, 1);
    };
    feed([&] { return poll(entries, 4, -1); });
    feed([&] { return poll(entries, opaque(4), 1000000); });
    feed([&] { return ppoll(entries, 4, nullptr, nullptr); });
    feed([&] { return ppoll(entries, opaque(4), nullptr, &mask); });
    feed([&] { return select(FD_SETSIZE, reads(), nullptr, nullptr, nullptr); });
    feed([&] { return pselect(FD_SETSIZE, reads(), nullptr, nullptr, nullptr, nullptr); });
    feed([&] { return pselect(FD_SETSIZE, reads(), nullptr, nullptr, nullptr, &mask); });
    feed([&] { return epoll_wait(queue, &event, 1, -1); });
    feed([&] { return epoll_pwait(queue, &event, 1, -1, nullptr); });
    feed([&] { return epoll_pwait(queue, &event, 1, -1, &mask); });
    feed([&] { return epoll_pwait2(queue, &event, 1, nullptr, nullptr); });
}

SEQUENCE(polls_time_out) {
    Ends ends = tcp_ends();
    pollfd entry{ends.near, POLLIN, -1};
    epoll_event event;
    int queue = epoll_on(ends.near, EPOLLIN);
    SEE(poll(&entry, 1, 0));
    SEE(epoll_wait(queue, &event, 1, 0));
    SEE_WAIT(poll(&entry, 1, 5));
    NOTE(entry.revents);
    SEE_WAIT(poll(nullptr, 0, 5));
    SEE_WAIT(ppoll(&entry, 1, &BRIEF, nullptr));
    SEE_WAIT(epoll_wait(queue, &event, 1, 5));
    SEE_WAIT(epoll_pwait2(queue, &event, 1, &BRIEF, nullptr));
    fd_set set{};
    FD_SET(ends.near, &set);
    timeval time{0, 5000};
    SEE_WAIT(select(ends.near + 1, &set, nullptr, nullptr, &time));
    NOTE(FD_ISSET(ends.near, &set) + time.tv_sec + time.tv_usec);
    SEE_WAIT(pselect(0, nullptr, nullptr, nullptr, &BRIEF, nullptr));
}

SEQUENCE(select_reports_the_time_left) {
    Ends ends = local_ends();
    fill(ends.far);
    fd_set writes{};
    FD_SET(ends.far, &writes);
    timeval time{999, 1000000};
    Actor waiter = blocked([&] { SEE(select(ends.far + 1, nullptr, &writes, nullptr, &time)); });
    SEE(close(ends.near));
    waiter.finish();
    NOTE(time.tv_sec < 1000 && time.tv_sec > 900 && time.tv_usec < 1000000);
}

SEQUENCE(polls_with_bad_arguments) {
    pollfd closed{900, POLLIN, 0};
    epoll_event event;
    SEE(poll(&closed, 1, -1));
    NOTE(closed.revents);
    SEE(poll(reinterpret_cast<pollfd *>(opaque(8)), 1, -1));
    SEE(ppoll(&closed, 1, &BAD, nullptr));
    SEE(ppoll(&closed, 1, &NEGATIVE, nullptr));
    fd_set set{};
    int fd = dup(0);
    close(fd);
    FD_SET(fd, &set);
    timeval negative{-1, 0};
    SEE(select(fd + 1, &set, nullptr, nullptr, nullptr));
    NOTE(FD_ISSET(fd, &set));
    SEE(select(-1, nullptr, nullptr, nullptr, nullptr));
    SEE(select(0, nullptr, nullptr, nullptr, &negative));
    SEE(pselect(0, nullptr, nullptr, nullptr, &BAD, nullptr));
    SEE(epoll_wait(-1, &event, 1, -1));
    SEE(epoll_wait(pipe_ends().near, &event, 1, -1));
    SEE(epoll_wait(epoll_create1(0), &event, int(opaque(0)), -1));
}

SEQUENCE(poll_reports_each_kind_of_event) {
    auto after = [](int events, auto act) {
        Ends ends = tcp_ends();
        pollfd entry{ends.near, short(events), 0};
        Actor waiter = blocked([&] { SEE(poll(&entry, 1, -1)); });
        act(ends.far);
        waiter.finish();
        NOTE(entry.revents);
    };
    after(POLLPRI, [](int fd) { SEE(send(fd, "!", 1, MSG_OOB)); });
    after(POLLRDHUP, [](int fd) { SEE(shutdown(fd, SHUT_WR)); });
    after(POLLRDNORM, [](int fd) { SEE(write(fd, "x", 1)); });
    after(0, reset);
    Ends pipe = pipe_ends();
    fill(pipe.far);
    pollfd entries[] = {{pipe.far, POLLOUT, 0}, {open("/dev/null", O_RDONLY), 0, 0}};
    Actor waiter = blocked([&] { SEE(poll(entries, 2, -1)); });
    drain(pipe.near, 4096);
}

SEQUENCE(epoll_keeps_its_modes) {
    for (uint32_t mode : {0u, uint32_t(EPOLLET), uint32_t(EPOLLONESHOT)}) {
        Ends ends = tcp_ends();
        int queue = epoll_create1(0);
        epoll_event event, wanted{EPOLLIN | mode, {}};
        SEE(write(ends.far, "x", 1));
        Actor first = blocked([&] { SEE(epoll_wait(queue, &event, 1, -1)); });
        SEE(epoll_ctl(queue, EPOLL_CTL_ADD, ends.near, &wanted));
        first.finish();
        SEE(epoll_wait(queue, &event, 1, 5));
    }
}

SEQUENCE(a_mask_lets_a_pending_signal_in) {
    sigset_t one, none;
    sigemptyset(&none), sigemptyset(&one), sigaddset(&one, SIGUSR1);
    signal(SIGUSR1, [](int) {});
    CHECK_OK(weft_stay_enter());
    CHECK_OK(pthread_sigmask(SIG_BLOCK, &one, nullptr));
    int queue = epoll_create1(0);
    epoll_event event;
    raise(SIGUSR1);
    SEE(ppoll(nullptr, 0, &BRIEF, &none));
    raise(SIGUSR1);
    SEE(pselect(0, nullptr, nullptr, nullptr, &BRIEF, &none));
    raise(SIGUSR1);
    SEE(epoll_pwait(queue, &event, 1, 5, &none));
    CHECK_OK(pthread_sigmask(SIG_UNBLOCK, &one, nullptr));
    CHECK_OK(weft_stay_leave());
}

SEQUENCE(sleeps_take_their_time) {
    timespec left{7, 7};
    SEE(sleep(0));
    SEE(usleep(0));
    SEE_WAIT(usleep(5000));
    SEE_WAIT(nanosleep(&BRIEF, &left));
    for (clockid_t clock : {CLOCK_REALTIME, CLOCK_MONOTONIC, CLOCK_BOOTTIME, CLOCK_TAI}) {
        timespec time;
        SEE_WAIT(clock_nanosleep(clock, 0, &BRIEF, &left));
        SEE_WAIT(clock_nanosleep(clock, TIMER_ABSTIME, &(time = from_now(clock, 6 * MS)), &left));
        SEE(clock_nanosleep(clock, TIMER_ABSTIME, &BRIEF, nullptr));
    }
    NOTE(left.tv_sec + left.tv_nsec);
    SEE(sched_yield());
}

SEQUENCE(sleeps_with_bad_arguments) {
    SEE(nanosleep(&BAD, nullptr));
    SEE(nanosleep(&NEGATIVE, nullptr));
    SEE(nanosleep(nullptr, nullptr));
    SEE(clock_nanosleep(CLOCK_MONOTONIC, 0, &BAD, nullptr));
    SEE(clock_nanosleep(CLOCK_THREAD_CPUTIME_ID, 0, &BRIEF, nullptr));
    SEE(clock_nanosleep(CLOCK_MONOTONIC_RAW, 0, &BRIEF, nullptr));
    SEE(clock_nanosleep(1000, 0, &BRIEF, nullptr));
}
