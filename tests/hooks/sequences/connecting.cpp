// connect, accept and name lookups.
#include "sequence.hpp"

#include <initializer_list>
#include <netdb.h>
#include <sys/un.h>

static int tcp_socket(int flags = 0) { return socket(AF_INET, SOCK_STREAM | flags, 0); }
static int dial(int fd, const Bound &to) { return connect(fd, to.name(), sizeof to.address); }

SEQUENCE(connect_succeeds_or_is_refused) {
    Bound listener = listening(), deaf = bound(SOCK_STREAM);
    int fd = tcp_socket();
    SEE(dial(fd, deaf));
    SEE(fcntl(fd, F_GETFL));
    SEE(dial(fd, listener));
    SEE(fcntl(fd, F_GETFL));
    SEE(dial(fd, listener));
    SEE(dial(tcp_socket(SOCK_NONBLOCK), listener));
    SEE(dial(socket(AF_INET, SOCK_DGRAM, 0), deaf));
    SEE(dial(-1, listener));
    SEE(dial(pipe_ends().near, listener));
    SEE(connect(tcp_socket(), listener.name(), 1));
}

SEQUENCE(connect_waits_for_a_full_backlog) {
    Bound listener = listening(0);
    SEE(dial(tcp_socket(), listener));
    pollfd entry{listener.fd, POLLIN, 0};
    SEE(poll(&entry, 1, -1));
    int fd = tcp_socket();
    set_timeout(fd, SO_SNDTIMEO, 20 * MS);
    SEE(dial(fd, listener));
    SEE(dial(fd, listener));
    set_timeout(fd, SO_SNDTIMEO, 0);
    Actor caller = blocked([&] { SEE(dial(fd, listener)); });
    SEE(fcntl(fd, F_GETFL));
    SEE(shutdown(fd, SHUT_RDWR));
}

SEQUENCE(a_local_connect_waits_for_a_full_backlog) {
    auto local = [] { return socket(AF_UNIX, SOCK_STREAM, 0); };
    int listener = local(), impatient = local();
    sockaddr_un address{AF_UNIX, {}};
    auto name = reinterpret_cast<sockaddr *>(&address);
    socklen_t len = sizeof address;
    CHECK_OK(bind(listener, name, sizeof(sa_family_t)) || getsockname(listener, name, &len) ||
             listen(listener, 0));
    SEE(connect(local(), name, len));
    set_timeout(impatient, SO_SNDTIMEO, 20 * MS);
    SEE(connect(impatient, name, len));
    Actor caller = blocked([&] { SEE(connect(local(), name, len)); });
    NOTE(accept(listener, nullptr, nullptr) >= 0);
}

SEQUENCE(accept_waits_for_a_caller) {
    Bound listener = listening();
    sockaddr_in from;
    socklen_t len = sizeof from;
    int fd = -1;
    Actor plain =
        blocked([&] { SEE((fd = accept(listener.fd, reinterpret_cast<sockaddr *>(&from), &len)) > 0); });
    SEE(fcntl(listener.fd, F_GETFL));
    SEE(dial(tcp_socket(), listener));
    plain.finish();
    NOTE(len + from.sin_addr.s_addr);
    NOTE(fcntl(fd, F_GETFL) + fcntl(fd, F_GETFD));
    Actor flagged =
        blocked([&] { fd = accept4(listener.fd, nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC); });
    SEE(dial(tcp_socket(), listener));
    flagged.finish();
    NOTE(fcntl(fd, F_GETFL) + fcntl(fd, F_GETFD));
}

SEQUENCE(accept_fails_or_times_out) {
    Bound listener = listening();
    SEE(accept(-1, nullptr, nullptr));
    SEE(accept(tcp_socket(), nullptr, nullptr));
    SEE(accept(udp_ends().near, nullptr, nullptr));
    SEE(accept(pipe_ends().near, nullptr, nullptr));
    SEE(accept4(listener.fd, nullptr, nullptr, 1));
    set_timeout(listener.fd, SO_RCVTIMEO, 20 * MS);
    SEE(accept(listener.fd, nullptr, nullptr));
    set_timeout(listener.fd, SO_RCVTIMEO, 0);
    SEE(fcntl(listener.fd, F_SETFL, O_NONBLOCK));
    SEE(accept(listener.fd, nullptr, nullptr));
    SEE(fcntl(listener.fd, F_SETFL, 0));
    Actor acceptor = blocked([&] { SEE(accept(listener.fd, nullptr, nullptr)); });
    SEE(shutdown(listener.fd, SHUT_RD));
}

SEQUENCE(several_threads_accept_from_one_listener) {
    Bound listener = listening(128);
    auto serve = [&] {
        for (int i = 0; i < 30; i++) CHECK_OK(close(accept(listener.fd, nullptr, nullptr)));
    };
    Actor a = blocked(serve), b = blocked(serve), c = blocked(serve);
    for (int i = 0; i < 90; i++) SEE(dial(tcp_socket(), listener));
}

SEQUENCE(lookups) {
    for (const char *host : {"localhost", "127.0.0.1", static_cast<const char *>(nullptr)}) {
        addrinfo hints{}, *found = nullptr;
        hints.ai_family = AF_INET, hints.ai_socktype = SOCK_STREAM;
        NOTE(getaddrinfo(host, "no such service", &hints, &found));
        NOTE(getaddrinfo(host, "80", &hints, &found));
        NOTE(hash(found->ai_addr, found->ai_addrlen));
        char name[64] = "";
        NOTE(getnameinfo(found->ai_addr, found->ai_addrlen, name, sizeof name, nullptr, 0, 0));
        NOTE(hash(name, strlen(name)));
        freeaddrinfo(found);
        hints.ai_flags = AI_NUMERICHOST;
        NOTE(getaddrinfo(host, "80", &hints, &found));
    }
}
