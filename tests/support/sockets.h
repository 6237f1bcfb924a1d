/* Connections on the loopback interface, and threads that wait on them. For C and C++. */
#ifndef WEFT_TEST_SOCKETS_H
#define WEFT_TEST_SOCKETS_H

#include "fixtures.h"

#include <poll.h>
#include <sys/socket.h>

#define LOOPBACK "127.0.0.1"

typedef struct connection {
    weft_socket client, server;
} connection;

static inline weft_socket listen_on(const char *host) {
    weft_socket listener = 0;
    CHECK_OK(weft_tcp_listen(&listener, host, 0));
    return listener;
}

static inline uint16_t port_of(weft_socket socket) {
    int port = weft_socket_port(socket);
    CHECK_GE(port, 1);
    return (uint16_t)port;
}

static inline connection connect_through(weft_socket listener, const char *host) {
    connection ends = {0, 0};
    CHECK_OK(weft_tcp_connect(&ends.client, host, port_of(listener), WEFT_FOREVER));
    CHECK_OK(weft_socket_accept(listener, &ends.server, WEFT_FOREVER));
    return ends;
}

static inline connection new_connection(void) {
    weft_socket listener = listen_on(LOOPBACK);
    connection ends = connect_through(listener, LOOPBACK);
    CHECK_OK(weft_socket_close(listener));
    return ends;
}

static inline void close_both(connection ends) {
    CHECK_OK(weft_socket_close(ends.client));
    CHECK_OK(weft_socket_close(ends.server));
}

static inline void say(weft_socket socket, const char *text) {
    CHECK_EQ(weft_socket_write(socket, text, strlen(text), WEFT_FOREVER), strlen(text));
}

static inline void read_exactly(weft_socket socket, void *buffer, size_t len) {
    for (size_t done = 0; done < len;) {
        intptr_t count = weft_socket_read(socket, (char *)buffer + done, len - done, WEFT_FOREVER);
        CHECK_GE(count, 1);
        done += count;
    }
}

static inline void expect(weft_socket socket, const char *text) {
    char buffer[128] = {0};
    read_exactly(socket, buffer, strlen(text));
    CHECK_STR(buffer, text);
}

/* Keeps the kernel from growing the buffers, so that a full connection stays full. */
static inline void shrink_buffers(connection ends) {
    int size = 128 * KIB;
    CHECK_OK(weft_socket_set_option(ends.client, SOL_SOCKET, SO_SNDBUF, &size, sizeof size));
    CHECK_OK(weft_socket_set_option(ends.server, SOL_SOCKET, SO_RCVBUF, &size, sizeof size));
}

/* Blocks the OS thread until the kernel reports one of `events`, without weft's poller. */
static inline void await_kernel(weft_socket socket, short events) {
    struct pollfd probe = {weft_socket_fd(socket), events, 0};
    CHECK_EQ(poll(&probe, 1, -1), 1);
}

#ifdef _WIN32
/* Windows has no such limit, so it can be raised but not reached. */
#define limit_descriptors(count) CHECK_GE(count, 1000)
#else
#include <sys/resource.h>

static inline void limit_descriptors(rlim_t count) {
    struct rlimit limit;
    CHECK_OK(getrlimit(RLIMIT_NOFILE, &limit));
    limit.rlim_cur = count < limit.rlim_max ? count : limit.rlim_max;
    CHECK_OK(setrlimit(RLIMIT_NOFILE, &limit));
}
#endif

/* Bodies for threads. Each takes a socket. */

/* Returns the byte, or else what the read did. */
static inline void *read_byte(void *socket) {
    unsigned char buffer[16];
    intptr_t count = weft_socket_read((weft_socket)socket, buffer, sizeof buffer, WEFT_FOREVER);
    return AS_POINTER(count == 1 ? buffer[0] : count);
}

static inline void *echo_until_the_end(void *socket) {
    char buffer[4096];
    intptr_t count;
    while ((count = weft_socket_read((weft_socket)socket, buffer, sizeof buffer, WEFT_FOREVER)) > 0)
        CHECK_EQ(weft_socket_write((weft_socket)socket, buffer, count, WEFT_FOREVER), count);
    return AS_POINTER(count);
}

/* Starts a thread, and returns once it waits for `reason`. */
static inline weft_thread spawn_waiting(weft_fn fn, weft_socket socket, const char *reason) {
    weft_thread thread = spawn(fn, AS_POINTER(socket));
    AWAIT(is(thread, reason));
    return thread;
}

static inline weft_thread spawn_reader(weft_socket socket) {
    return spawn_waiting(read_byte, socket, "socket read");
}

#endif
