// The write and send families.
#include "sequence.hpp"

#include <csignal>
#include <initializer_list>
#include <sys/sendfile.h>
#include <sys/uio.h>
#include <sys/un.h>

static volatile sig_atomic_t broken_pipes;

static void count_broken_pipes() {
    broken_pipes = 0;
    signal(SIGPIPE, [](int) { broken_pipes = broken_pipes + 1; });
}

SEQUENCE(a_write_goes_on_until_all_is_written) {
    for (Ends ends : {tcp_ends(), local_ends(), pipe_ends(), fifo_ends()}) {
        Actor writer = blocked([&] { SEE(write(ends.far, plenty(), PLENTY)); });
        NOTE(drain(ends.near, PLENTY));
    }
}

SEQUENCE(every_form_of_write_waits) {
    Ends ends = local_ends();
    iovec parts[] = {{plenty(), 7}, {nullptr, 0}, {plenty() + 100, PLENTY / 2}, {plenty(), PLENTY / 2 - 7}};
    mmsghdr message{};
    message.msg_hdr.msg_iov = parts, message.msg_hdr.msg_iovlen = 4;
    int file = open("/tmp", O_TMPFILE | O_RDWR, 0600);
    CHECK_EQ(write(file, plenty(), PLENTY), PLENTY);
    off_t offset = 0, offset64 = 0;
    auto take = [&](auto call) {
        Actor writer = blocked([&] { SEE(call()); });
        NOTE(drain(ends.near, PLENTY));
    };
    take([&] { return writev(ends.far, parts, 4); });
    take([&] { return pwritev2(ends.far, parts, 4, -1, 0); });
    take([&] { return pwritev64v2(ends.far, parts, 4, -1, 0); });
    take([&] { return send(ends.far, plenty(), PLENTY, 0); });
    take([&] { return sendto(ends.far, plenty(), PLENTY, 0, nullptr, 0); });
    take([&] { return sendmsg(ends.far, &message.msg_hdr, 0); });
    take([&] { return sendmmsg(ends.far, &message, 1, 0); });
    take([&] { return sendfile(ends.far, file, &offset, PLENTY); });
    take([&] { return sendfile64(ends.far, file, &offset64, PLENTY); });
    NOTE(message.msg_len + offset + offset64);
}

SEQUENCE(writes_that_must_not_wait) {
    for (Ends ends : {local_ends(), pipe_ends(), fifo_ends()}) {
        SEE(send(ends.far, plenty(), PLENTY, MSG_DONTWAIT));
        SEE(send(ends.far, plenty(), PLENTY, MSG_DONTWAIT));
        SEE(fcntl(ends.far, F_SETFL, O_NONBLOCK));
        SEE(write(ends.far, plenty(), PLENTY));
        SEE(write(ends.far, plenty(), PLENTY));
        SEE(fcntl(ends.far, F_SETFL, 0));
        SEE(write(ends.far, plenty(), 0));
    }
}

SEQUENCE(writes_with_bad_arguments) {
    Ends ends = tcp_ends();
    auto nowhere = reinterpret_cast<char *>(opaque(8));
    SEE(write(-1, "x", 1));
    SEE(write(pipe_ends().near, "x", 1));
    SEE(write(fifo_ends().near, "x", 1));
    SEE(write(ends.far, nowhere, 1));
    SEE(sendmsg(ends.far, reinterpret_cast<msghdr *>(nowhere), 0));
    SEE(sendmmsg(ends.far, reinterpret_cast<mmsghdr *>(nowhere), 1, 0));
    SEE(send(pipe_ends().far, "x", 1, 0));
    SEE(write(udp_ends().far, plenty(), PLENTY));
    SEE(write(bound(SOCK_DGRAM).fd, "x", 1));
    SEE(sendfile(ends.far, -1, nullptr, 1));
}

SEQUENCE(send_timeouts) {
    Ends local = local_ends(), tcp = tcp_ends();
    set_timeout(local.far, SO_SNDTIMEO, 20 * MS);
    SEE(write(local.far, plenty(), PLENTY));
    int64_t start = monotonic_now();
    SEE(write(local.far, plenty(), PLENTY));
    NOTE(monotonic_now() - start >= 10 * MS);
    int file = open("/tmp", O_TMPFILE | O_RDWR, 0600);
    SEE(pwrite(file, "abc", 3, 0));
    SEE(sendfile(local.far, file, nullptr, 3));
    set_timeout(tcp.far, SO_SNDTIMEO, 20 * MS);
    ssize_t sent = write(tcp.far, plenty(), PLENTY);
    NOTE(sent > 0 && size_t(sent) < PLENTY);
    SEE(close(tcp.far));
    NOTE(drain(tcp.near, sent) == hash(plenty(), sent));
    SEE(read(tcp.near, &sent, 1));
}

SEQUENCE(a_write_to_nobody_raises_sigpipe) {
    count_broken_pipes();
    for (Ends ends : {local_ends(), pipe_ends(), fifo_ends()}) {
        fill(ends.far);
        Actor writer = blocked([&] { NOTE(write(ends.far, plenty(), 4096)); });
        SEE(close(ends.near));
        writer.finish();
        broken_pipes = 0;
        SEE(write(ends.far, "x", 1));
        NOTE(broken_pipes);
        SEE(send(ends.far, "x", 1, MSG_NOSIGNAL));
        NOTE(broken_pipes);
    }
}

SEQUENCE(a_blocked_sigpipe_stays_pending) {
    sigset_t sigpipe;
    sigemptyset(&sigpipe), sigaddset(&sigpipe, SIGPIPE);
    for (Ends ends : {local_ends(), pipe_ends(), fifo_ends()}) {
        SEE(close(ends.near));
        timespec at_once{};
        CHECK_OK(pthread_sigmask(SIG_BLOCK, &sigpipe, nullptr));
        SEE(write(ends.far, "x", 1));
        SEE(sigtimedwait(&sigpipe, nullptr, &at_once));
        CHECK_OK(pthread_sigmask(SIG_UNBLOCK, &sigpipe, nullptr));
    }
}

SEQUENCE(a_write_that_is_cut_short_returns_its_count) {
    count_broken_pipes();
    for (Ends ends : {local_ends(), pipe_ends(), fifo_ends()}) {
        Actor writer = blocked([&] { NOTE(size_t(write(ends.far, plenty(), PLENTY)) < PLENTY); });
        pollfd entry{ends.near, POLLIN, 0};
        SEE(poll(&entry, 1, -1));
        SEE(close(ends.near));
        writer.finish();
        NOTE(broken_pipes);
    }
    Ends ends = tcp_ends();
    Actor writer = blocked([&] { NOTE(size_t(write(ends.far, plenty(), PLENTY)) < PLENTY); });
    reset(ends.near);
    writer.finish();
    SEE(write(ends.far, "x", 1));
    SEE(write(ends.far, "x", 1));
    NOTE(broken_pipes);
}

SEQUENCE(small_writes_to_a_pipe_stay_whole) {
    constexpr int RECORD = 3000, EACH = 100;
    for (Ends ends : {pipe_ends(), fifo_ends()}) {
        auto writer = [&](char letter) {
            return blocked([&, letter] {
                char record[RECORD];
                memset(record, letter, RECORD);
                for (int i = 0; i < EACH; i++) CHECK_EQ(write(ends.far, record, RECORD), RECORD);
            });
        };
        Actor a = writer('a'), b = writer('b'), c = writer('c');
        long long sum = 0;
        for (int i = 0; i < 3 * EACH; i++) sum += drain(ends.near, RECORD);
        NOTE(sum);
    }
}

SEQUENCE(a_datagram_waits_for_room_at_its_address) {
    int receiver = socket(AF_UNIX, SOCK_DGRAM, 0), sender = socket(AF_UNIX, SOCK_DGRAM, 0);
    sockaddr_un address{AF_UNIX, {}};
    auto name = reinterpret_cast<sockaddr *>(&address);
    socklen_t len = sizeof address;
    CHECK_OK(bind(receiver, name, sizeof(sa_family_t)));
    CHECK_OK(getsockname(receiver, name, &len));
    int queued = 0;
    while (sendto(sender, "x", 1, MSG_DONTWAIT, name, len) == 1) queued++;
    Actor writer = blocked([&] { SEE(sendto(sender, "last", 4, 0, name, len)); });
    char buffer[8];
    while (queued--) CHECK_EQ(read(receiver, buffer, 8), 1);
    SEE(read(receiver, buffer, 8));
}

SEQUENCE(a_reader_and_a_writer_share_a_socket) {
    Ends ends = tcp_ends();
    char byte;
    Actor reader = blocked([&] { SEE(read(ends.near, &byte, 1)); });
    Actor writer = blocked([&] { SEE(write(ends.near, plenty(), PLENTY)); });
    NOTE(drain(ends.far, PLENTY));
    writer.finish();
    reader.await_blocked();
    SEE(write(ends.far, "x", 1));
}
