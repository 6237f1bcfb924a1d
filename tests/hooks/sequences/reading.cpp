// The read and recv families.
#include "sequence.hpp"

#include <initializer_list>
#include <pty.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>
#include <sys/uio.h>

static char buffer[64];

SEQUENCE(read_waits_for_bytes_and_for_the_end) {
    for (Ends ends : {tcp_ends(), local_ends(), local_ends(SOCK_SEQPACKET), pipe_ends(), fifo_ends()}) {
        Actor reader = blocked([&] { SEE(read(ends.near, buffer, sizeof buffer)); });
        SEE(write(ends.far, "hello", 5));
        reader.finish();
        NOTE(hash(buffer, 5));
        Actor second = blocked([&] { SEE(read(ends.near, buffer, sizeof buffer)); });
        SEE(close(ends.far));
    }
}

SEQUENCE(every_form_of_read_waits) {
    Ends ends = tcp_ends();
    iovec parts[] = {{buffer, 2}, {nullptr, 0}, {buffer + 8, 8}};
    mmsghdr message{};
    message.msg_hdr.msg_iov = parts, message.msg_hdr.msg_iovlen = 3;
    auto feed = [&](auto call) {
        memset(buffer, 0, sizeof buffer);
        Actor reader = blocked([&] { SEE(call()); });
        SEE(write(ends.far, "hello", 5));
        reader.finish();
        NOTE(hash(buffer, sizeof buffer));
    };
    feed([&] { return read(ends.near, buffer, opaque(8)); });
    feed([&] { return readv(ends.near, parts, 3); });
    feed([&] { return preadv2(ends.near, parts, 3, -1, 0); });
    feed([&] { return preadv64v2(ends.near, parts, 3, -1, 0); });
    feed([&] { return recv(ends.near, buffer, 8, 0); });
    feed([&] { return recv(ends.near, buffer, opaque(8), 0); });
    feed([&] { return recvfrom(ends.near, buffer, 8, 0, nullptr, nullptr); });
    feed([&] { return recvfrom(ends.near, buffer, opaque(8), 0, nullptr, nullptr); });
    feed([&] { return recvmsg(ends.near, &message.msg_hdr, 0); });
    feed([&] { return recvmmsg(ends.near, &message, 1, 0, nullptr); });
}

SEQUENCE(reads_that_must_not_wait) {
    for (Ends ends : {tcp_ends(), local_ends(), udp_ends(), pipe_ends(), fifo_ends()}) {
        iovec empty{buffer, 0}, whole{buffer, sizeof buffer};
        SEE(read(ends.near, buffer, 0));
        SEE(readv(ends.near, &empty, 1));
        SEE(readv(ends.near, &empty, 0));
        SEE(recv(ends.near, buffer, 1, MSG_DONTWAIT));
        SEE(recv(ends.near, buffer, 1, MSG_DONTWAIT | MSG_WAITALL));
        SEE(preadv2(ends.near, &whole, 1, -1, RWF_NOWAIT));
        SEE(preadv2(ends.near, &whole, 1, 0, 0));
        SEE(fcntl(ends.near, F_SETFL, O_NONBLOCK));
        SEE(read(ends.near, buffer, 1));
        SEE(readv(ends.near, &whole, 1));
        SEE(write(ends.far, "abc", 3));
        pollfd entry{ends.near, POLLIN, 0};
        SEE(poll(&entry, 1, -1));
        SEE(recv(ends.near, buffer, 8, MSG_WAITALL));
    }
}

SEQUENCE(reads_with_bad_arguments) {
    Ends ends = tcp_ends(), pipe = pipe_ends();
    iovec part{buffer, 1};
    auto nowhere = reinterpret_cast<char *>(opaque(8));
    SEE(read(-1, buffer, 1));
    SEE(read(900, buffer, 1));
    SEE(read(pipe.far, buffer, 1));
    SEE(read(fifo_ends().far, buffer, 1));
    SEE(read(open("/", O_RDONLY), buffer, 1));
    SEE(read(open("/", O_PATH), buffer, 1));
    SEE(read(listening().fd, buffer, 1));
    SEE(read(socket(AF_INET, SOCK_STREAM, 0), buffer, 1));
    SEE(readv(ends.near, &part, int(opaque(-1))));
    SEE(recv(ends.near, buffer, 1, MSG_OOB));
    SEE(recv(ends.near, buffer, 1, MSG_ERRQUEUE));
    SEE(write(ends.far, "x", 1));
    SEE(read(ends.near, nowhere, 1));
    SEE(read(ends.near, buffer, 1));
}

SEQUENCE(waitall_gathers_the_parts) {
    for (Ends ends : {tcp_ends(), local_ends()}) {
        iovec parts[] = {{buffer, 3}, {buffer + 8, 6}};
        msghdr message{};
        message.msg_iov = parts, message.msg_iovlen = 2;
        Actor reader = blocked([&] { SEE(recvmsg(ends.near, &message, MSG_WAITALL)); });
        for (const char *part : {"ab", "cd", "ef"}) {
            SEE(write(ends.far, part, 2));
            await_drained(ends.near);
            reader.await_blocked();
        }
        SEE(write(ends.far, "ghijk", 5));
        reader.finish();
        NOTE(hash(buffer, 14));
        Actor cut_short = blocked([&] { SEE(recv(ends.near, buffer, 8, MSG_WAITALL)); });
        SEE(shutdown(ends.far, SHUT_WR));
    }
}

SEQUENCE(waitall_keeps_bytes_and_error_apart) {
    Ends ends = tcp_ends();
    Actor reader = blocked([&] { SEE(recv(ends.near, buffer, 8, MSG_WAITALL)); });
    SEE(write(ends.far, "abc", 3));
    await_drained(ends.near);
    reset(ends.far);
    reader.finish();
    SEE(recv(ends.near, buffer, 8, MSG_WAITALL));
    SEE(recv(ends.near, buffer, 8, MSG_WAITALL));
}

SEQUENCE(waitall_stops_at_descriptors_and_at_urgent_data) {
    Ends local = local_ends();
    alignas(cmsghdr) char sent[CMSG_SPACE(sizeof(int))] = {}, received[sizeof sent];
    iovec out{plenty(), 2}, in{buffer, 16};
    msghdr giving{nullptr, 0, &out, 1, sent, sizeof sent, 0},
        taking{nullptr, 0, &in, 1, received, sizeof sent, 0};
    *CMSG_FIRSTHDR(&giving) = {CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS};
    SEE(write(local.far, "ab", 2));
    Actor reader = blocked([&] { SEE(recvmsg(local.near, &taking, MSG_WAITALL)); });
    SEE(sendmsg(local.far, &giving, 0));
    reader.finish();
    NOTE(taking.msg_controllen);

    Ends tcp = tcp_ends();
    SEE(write(tcp.far, "ab", 2));
    Actor second = blocked([&] { SEE(recv(tcp.near, buffer, 16, MSG_WAITALL)); });
    SEE(send(tcp.far, "cd!", 3, MSG_OOB));
    SEE(write(tcp.far, plenty(), 16));
    second.finish();
    SEE(sockatmark(tcp.near));
}

SEQUENCE(peek_leaves_the_bytes) {
    Ends ends = tcp_ends();
    Actor first = blocked([&] { SEE(recv(ends.near, buffer, 8, MSG_PEEK)); });
    SEE(write(ends.far, "abc", 3));
    first.finish();
    Actor second = blocked([&] { SEE(recv(ends.near, buffer, 6, MSG_PEEK | MSG_WAITALL)); });
    SEE(write(ends.far, "def", 3));
    second.finish();
    NOTE(hash(buffer, 6));
    SEE(read(ends.near, buffer, sizeof buffer));
}

SEQUENCE(receive_timeouts) {
    for (Ends ends : {tcp_ends(), local_ends(), udp_ends()}) {
        set_timeout(ends.near, SO_RCVTIMEO, 20 * MS);
        int64_t start = monotonic_now();
        SEE(read(ends.near, buffer, 8));
        // The kernel counts in ticks, of up to 10 ms.
        NOTE(monotonic_now() - start >= 10 * MS);
        SEE(write(ends.far, "abc", 3));
        pollfd entry{ends.near, POLLIN, 0};
        SEE(poll(&entry, 1, -1));
        SEE(recv(ends.near, buffer, 8, MSG_WAITALL));
        set_timeout(ends.near, SO_RCVTIMEO, 0);
        set_timeout(ends.near, SO_SNDTIMEO, 1 * MS);
        Actor reader = blocked([&] { SEE(read(ends.near, buffer, 8)); });
        usleep(20000);
        SEE(write(ends.far, "d", 1));
    }
}

SEQUENCE(the_low_water_mark_holds_a_read_back) {
    Ends ends = tcp_ends();
    int mark = 6;
    SEE(setsockopt(ends.near, SOL_SOCKET, SO_RCVLOWAT, &mark, sizeof mark));
    SEE(write(ends.far, "abc", 3));
    Actor reader = blocked([&] { SEE(read(ends.near, buffer, sizeof buffer)); });
    SEE(write(ends.far, "defghijk", 8));
}

SEQUENCE(datagrams_keep_their_bounds) {
    for (Ends ends : {udp_ends(), local_ends(SOCK_DGRAM)}) {
        sockaddr_storage from;
        socklen_t len = sizeof from;
        auto name = reinterpret_cast<sockaddr *>(&from);
        Actor reader = blocked([&] { SEE(recvfrom(ends.near, buffer, 4, MSG_TRUNC, name, &len)); });
        SEE(write(ends.far, "too long", 8));
        reader.finish();
        NOTE(len);
        Actor empty = blocked([&] { SEE(recv(ends.near, buffer, 8, MSG_WAITALL)); });
        SEE(write(ends.far, "", 0));
        empty.finish();
        iovec nothing{buffer, 0};
        SEE(writev(ends.far, &nothing, 1));
        SEE(write(ends.far, "abc", 3));
        SEE(recv(ends.near, buffer, 8, MSG_WAITALL));
    }
}

SEQUENCE(a_refused_datagram_ends_a_read) {
    Ends ends = udp_ends();
    SEE(close(ends.far));
    Actor reader = blocked([&] { SEE(read(ends.near, buffer, 8)); });
    SEE(write(ends.near, "x", 1));
}

SEQUENCE(recvmmsg_waits_for_all_or_for_one) {
    Ends ends = udp_ends();
    iovec part{buffer, 8};
    mmsghdr messages[3] = {};
    for (mmsghdr &message : messages) message.msg_hdr.msg_iov = &part, message.msg_hdr.msg_iovlen = 1;
    Actor all = blocked([&] { SEE(recvmmsg(ends.near, messages, 3, 0, nullptr)); });
    for (size_t len : {1, 2, 3}) {
        all.await_blocked();
        SEE(write(ends.far, "abc", len));
    }
    all.finish();
    for (mmsghdr &message : messages) NOTE(message.msg_len);
    Actor one = blocked([&] { SEE(recvmmsg(ends.near, messages, 3, MSG_WAITFORONE, nullptr)); });
    SEE(write(ends.far, "abc", 3));
    one.finish();
    timespec brief{0, 1 * MS}, bad{0, -1};
    SEE(recvmmsg(ends.near, messages, 3, 0, &bad));
    Actor late = blocked([&] { SEE(recvmmsg(ends.near, messages, 3, 0, &brief)); });
    usleep(2000);
    SEE(write(ends.far, "abc", 3));
}

SEQUENCE(shutdown_and_reset_end_a_read) {
    Ends ends = tcp_ends(), other = tcp_ends();
    Actor first = blocked([&] { SEE(read(ends.near, buffer, 8)); });
    SEE(shutdown(ends.near, SHUT_RD));
    Actor second = blocked([&] { SEE(read(other.near, buffer, 8)); });
    reset(other.far);
}

SEQUENCE(counters_timers_and_terminals) {
    uint64_t value = 0, three = 3;
    int counter = eventfd(0, 0), timer = timerfd_create(CLOCK_MONOTONIC, 0), master, terminal;
    Actor reader = blocked([&] { SEE(read(counter, &value, 8)); });
    SEE(write(counter, &three, 8));
    reader.finish();
    NOTE(value);
    SEE(read(counter, &value, 4));
    Actor ticker = blocked([&] { SEE(read(timer, &value, 8)); });
    itimerspec soon{{}, {0, 1 * MS}};
    SEE(timerfd_settime(timer, 0, &soon, nullptr));
    ticker.finish();
    CHECK_OK(openpty(&master, &terminal, nullptr, nullptr, nullptr));
    Actor typed = blocked([&] { SEE(read(terminal, buffer, sizeof buffer)); });
    SEE(write(master, "line\n", 5));
}

SEQUENCE(a_terminal_can_have_its_own_timeout) {
    int master, terminal;
    termios raw{};
    cfmakeraw(&raw);
    for (int tenths : {0, 1}) {
        raw.c_cc[VMIN] = 0, raw.c_cc[VTIME] = tenths;
        CHECK_OK(openpty(&master, &terminal, nullptr, &raw, nullptr));
        SEE(read(terminal, buffer, 1));
    }
}

SEQUENCE(files_and_devices_are_as_ever) {
    int file = open("/tmp", O_TMPFILE | O_RDWR, 0600);
    SEE(write(file, plenty(), PLENTY));
    SEE(read(file, buffer, 8));
    SEE(lseek(file, -5, SEEK_END));
    SEE(read(file, buffer, 8));
    SEE(read(open("/dev/zero", O_RDONLY), buffer, 8));
    SEE(read(open("/dev/null", O_RDONLY), buffer, 8));
    SEE(write(open("/dev/full", O_WRONLY), buffer, 8));
}
