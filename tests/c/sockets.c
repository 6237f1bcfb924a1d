/* What sockets do: streams, datagrams, addresses, and each way of failing. */
#include "sockets.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <signal.h>
#include <stdio.h>

enum { LARGE = 8 * MIB };

static unsigned char *pattern(size_t len) {
    unsigned char *bytes = malloc(len);
    CHECK(bytes != NULL);
    for (size_t i = 0; i < len; i++) bytes[i] = (unsigned char)(i % 251);
    return bytes;
}

/* Returns how many bytes came before the end of the stream. */
static void *read_pattern(void *socket) {
    unsigned char buffer[10000];
    intptr_t total = 0, count;
    while ((count = weft_socket_read((weft_socket)socket, buffer, sizeof buffer, WEFT_FOREVER)) > 0) {
        for (intptr_t i = 0; i < count; i++) CHECK_EQ(buffer[i], total++ % 251);
        note_progress();
    }
    CHECK_EQ(count, 0);
    return AS_POINTER(total);
}

static void *write_pattern(void *socket) {
    unsigned char *bytes = pattern(LARGE);
    intptr_t count = weft_socket_write((weft_socket)socket, bytes, LARGE, WEFT_FOREVER);
    free(bytes);
    return AS_POINTER(count);
}

static void *accept_one(void *listener) {
    weft_socket socket;
    int result = weft_socket_accept((weft_socket)listener, &socket, WEFT_FOREVER);
    return AS_POINTER(result == 0 ? (intptr_t)socket : result);
}

static int option_of(weft_socket socket, int level, int name) {
    int value = 0, len = weft_socket_option(socket, level, name, &value, sizeof value);
    /* Windows gives one byte for some flags. */
    CHECK(len == sizeof value || (ON_WINDOWS && len == 1));
    return value;
}

static void check_address(const weft_address *address, const char *host, int port) {
    char text[128], expected[128];
    int len = snprintf(expected, sizeof expected, "%s:%d", host, port);
    CHECK_EQ(weft_address_format(address, text, sizeof text), len);
    CHECK_STR(text, expected);
}

static bool has_ipv6(void) {
    struct sockaddr_in6 address = {.sin6_family = AF_INET6, .sin6_addr = IN6ADDR_LOOPBACK_INIT};
    int fd = socket(AF_INET6, SOCK_STREAM, 0);
    bool has = fd >= 0 && bind(fd, (struct sockaddr *)&address, sizeof address) == 0;
    close(fd);
    return has;
}

TEST_BOTH(tcp_has_its_addresses_and_options) {
    weft_socket listener = listen_on(LOOPBACK);
    connection ends = connect_through(listener, LOOPBACK);
    weft_address address;
    CHECK_OK(weft_socket_peer_address(ends.client, &address));
    check_address(&address, LOOPBACK, port_of(listener));
    CHECK_OK(weft_socket_local_address(ends.client, &address));
    check_address(&address, LOOPBACK, port_of(ends.client));
    CHECK_EQ(weft_socket_peer_address(listener, &address), -ENOTCONN);
#ifndef _WIN32
    CHECK_EQ(option_of(listener, SOL_SOCKET, SO_REUSEADDR), 1);
#endif
    CHECK_EQ(option_of(ends.client, IPPROTO_TCP, TCP_NODELAY), 1);
    CHECK_EQ(option_of(ends.server, IPPROTO_TCP, TCP_NODELAY), 1);
#ifndef _WIN32
    CHECK_EQ(fcntl(weft_socket_fd(ends.server), F_GETFD), FD_CLOEXEC);
#endif
    CHECK_OK(weft_socket_set_option(ends.client, SOL_SOCKET, SO_KEEPALIVE, &(int){1}, sizeof(int)));
    CHECK_EQ(option_of(ends.client, SOL_SOCKET, SO_KEEPALIVE), 1);
    CHECK_EQ(weft_socket_set_option(ends.client, SOL_SOCKET, 9999, &(int){1}, sizeof(int)), -ENOPROTOOPT);
}

TEST_BOTH(ipv6_works_or_is_refused_clearly) {
    weft_socket listener;
    int result = weft_tcp_listen(&listener, "::1", 0);
    if (!has_ipv6()) {
        fputs("this machine has no IPv6 loopback: only the error is checked\n", stderr);
        CHECK(result == -EADDRNOTAVAIL || result == -EAFNOSUPPORT);
        return;
    }
    CHECK_OK(result);
    connection ends = connect_through(listener, "::1");
    say(ends.client, "six");
    expect(ends.server, "six");
    weft_address address;
    CHECK_OK(weft_socket_peer_address(ends.client, &address));
    check_address(&address, "[::1]", port_of(listener));
}

TEST_BOTH(a_large_write_arrives_whole) {
    connection ends = new_connection();
    weft_thread reader = spawn(read_pattern, AS_POINTER(ends.server));
    CHECK_EQ(write_pattern(AS_POINTER(ends.client)), LARGE);
    CHECK_OK(weft_socket_close(ends.client));
    CHECK_EQ(join(reader), LARGE);
}

TEST_BOTH(a_vectored_write_arrives_whole) {
    connection ends = new_connection();
    shrink_buffers(ends);
    unsigned char *bytes = pattern(LARGE);
    weft_buffer parts[] = {
        {NULL, 0}, {bytes, 3}, {bytes + 3, MIB}, {bytes, 0}, {bytes + 3 + MIB, LARGE - MIB - 3}};
    weft_thread reader = spawn(read_pattern, AS_POINTER(ends.server));
    CHECK_EQ(weft_socket_writev(ends.client, NULL, 0, WEFT_FOREVER), 0);
    CHECK_EQ(weft_socket_writev(ends.client, parts, COUNT_OF(parts), WEFT_FOREVER), LARGE);
    CHECK_OK(weft_socket_close(ends.client));
    CHECK_EQ(join(reader), LARGE);
}

TEST_BOTH(a_write_that_times_out_counts_what_it_sent) {
    connection ends = new_connection();
    shrink_buffers(ends);
    intptr_t sent = weft_socket_write(ends.client, pattern(LARGE), LARGE, 5 * MS);
    CHECK_GE(sent, 1);
    CHECK_LT(sent, LARGE);
    CHECK_OK(weft_socket_close(ends.client));
    CHECK_EQ(read_pattern(AS_POINTER(ends.server)), sent);
}

TEST(a_write_that_is_cancelled_counts_what_it_sent) {
    connection ends = new_connection();
    shrink_buffers(ends);
    intptr_t sent = cancel_and_join(spawn_waiting(write_pattern, ends.client, "socket write"));
    CHECK_GE(sent, 1);
    CHECK_OK(weft_socket_close(ends.client));
    CHECK_EQ(read_pattern(AS_POINTER(ends.server)), sent);
}

TEST_BOTH(waits_time_out_and_never_early) {
    weft_socket listener = listen_on(LOOPBACK), unused;
    connection ends = connect_through(listener, LOOPBACK);
    char byte;
    for (int64_t timeout = 0; timeout <= 3 * MS; timeout += 3 * MS) {
        int64_t start = weft_now();
        CHECK_EQ(weft_socket_read(ends.server, &byte, 1, timeout), -ETIMEDOUT);
        CHECK_EQ(weft_socket_accept(listener, &unused, timeout), -ETIMEDOUT);
        CHECK_EQ(weft_socket_wait(ends.server, WEFT_READABLE, timeout), -ETIMEDOUT);
        CHECK_GE(weft_now() - start, 3 * timeout);
    }
    say(ends.client, "x");
    await_kernel(ends.server, POLLIN);
    CHECK_EQ(weft_socket_read(ends.server, &byte, 1, 0), 1);
}

static void *read_once_cancelled(void *socket) {
    wait_for_cancel(NULL);
    return read_byte(socket);
}

TEST(a_cancel_ends_a_wait_and_consumes_nothing) {
    weft_socket listener = listen_on(LOOPBACK);
    CHECK_EQ(cancel_and_join(spawn_waiting(accept_one, listener, "accept")), -ECANCELED);
    connection ends = connect_through(listener, LOOPBACK);
    CHECK_EQ(cancel_and_join(spawn_reader(ends.server)), -ECANCELED);
    say(ends.client, "kept");
    CHECK_EQ(cancel_and_join(spawn(read_once_cancelled, AS_POINTER(ends.server))), -ECANCELED);
    expect(ends.server, "kept");
}

TEST_BOTH(a_half_closed_connection_still_answers) {
    connection ends = new_connection();
    CHECK_OK(weft_socket_shutdown(ends.client, WEFT_WRITABLE));
    CHECK_EQ(read_byte(AS_POINTER(ends.server)), 0);
    say(ends.server, "answer");
    expect(ends.client, "answer");
    CHECK_EQ(weft_socket_write(ends.client, "x", 1, WEFT_FOREVER), -EPIPE);
}

static void *read_bytes_then_the_end(void *socket) {
    CHECK_EQ(read_byte(socket), 4);
    return read_byte(socket);
}

TEST_BOTH(the_last_bytes_and_the_end_can_arrive_together) {
    for (int round = 0; round < 100; round++) {
        connection ends = new_connection();
        weft_thread reader = spawn(read_bytes_then_the_end, AS_POINTER(ends.server));
        if (round % 2) AWAIT(is(reader, "socket read"));
#ifndef _WIN32
        /* Corked bytes leave in the same segment as the FIN. */
        CHECK_OK(weft_socket_set_option(ends.client, IPPROTO_TCP, TCP_CORK, &(int){1}, sizeof(int)));
#endif
        say(ends.client, "last");
        CHECK_OK(weft_socket_close(ends.client));
        CHECK_EQ(join(reader), 0);
        CHECK_OK(weft_socket_close(ends.server));
    }
}

static void *read_around_the_mark(void *socket) {
    CHECK_EQ(read_byte(socket), 2);
    return read_byte(socket);
}

TEST_BOTH(bytes_behind_an_urgent_mark_are_not_missed) {
    connection ends = new_connection();
    weft_thread reader = spawn_waiting(read_around_the_mark, ends.server, "socket read");
    CHECK_EQ(send(weft_socket_fd(ends.client), "ab!", 3, MSG_OOB), 3);
    say(ends.client, "cde");
    CHECK_EQ(join(reader), 3);
}

TEST_BOTH(a_refused_connection_and_a_port_in_use_leak_nothing) {
    /* Bound and not listening, so that nobody else can take the port. */
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    CHECK_OK(bind(fd, (struct sockaddr *)&address, sizeof address));
    weft_socket deaf, listener = listen_on(LOOPBACK), untouched = 7;
    CHECK_OK(weft_socket_adopt(&deaf, fd));
    CHECK_EQ(weft_socket_accept(listener, &untouched, 1), -ETIMEDOUT);
    int before = descriptor_count();
    CHECK_EQ(weft_tcp_connect(&untouched, LOOPBACK, port_of(deaf), WEFT_FOREVER), -ECONNREFUSED);
    CHECK_EQ(weft_tcp_listen(&untouched, LOOPBACK, port_of(listener)), -EADDRINUSE);
    CHECK_EQ(untouched, 7);
    CHECK_LE(descriptor_count(), before);
}

/* Asks the OS directly. Wine ends even such a connection in good order. */
static bool closing_can_reset(const struct linger *at_once) {
    connection ends = new_connection();
    char byte;
    CHECK_OK(weft_socket_set_option(ends.client, SOL_SOCKET, SO_LINGER, at_once, sizeof *at_once));
    CHECK_OK(close(weft_socket_release(ends.client)));
    await_kernel(ends.server, POLLIN);
    return recv(weft_socket_fd(ends.server), &byte, 1, 0) != 0;
}

TEST_BOTH(a_reset_reaches_its_reader_alone) {
    struct linger at_once = {.l_onoff = 1};
    SKIP_IF(!closing_can_reset(&at_once), "this system sends no reset");
    connection ends = new_connection(), others = new_connection();
    weft_thread reader = spawn_reader(ends.server), bystander = spawn_reader(others.server);
    CHECK_OK(weft_socket_set_option(ends.client, SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once));
    CHECK_OK(weft_socket_close(ends.client));
    CHECK_EQ(join(reader), -ECONNRESET);
    say(others.client, "b");
    CHECK_EQ(join(bystander), 'b');
}

TEST_BOTH(writing_to_a_peer_that_has_gone_raises_no_signal) {
#ifndef _WIN32
    /* Whoever started the tests may be ignoring it. */
    CHECK(signal(SIGPIPE, SIG_DFL) != SIG_ERR);
#endif
    connection ends = new_connection();
    CHECK_OK(weft_socket_close(ends.server));
    intptr_t result;
    while ((result = weft_socket_write(ends.client, "x", 1, WEFT_FOREVER)) == 1) {
    }
    CHECK(result == -EPIPE || result == -ECONNRESET);
    /* Linux tells of a reset only once. */
    int later = ON_WINDOWS ? -ECONNRESET : -EPIPE;
    CHECK_EQ(weft_socket_write(ends.client, "x", 1, WEFT_FOREVER), later);
    CHECK_EQ(weft_socket_writev(ends.client, &(weft_buffer){"x", 1}, 1, WEFT_FOREVER), later);
}

TEST(a_reader_and_a_writer_on_one_socket_both_wake) {
    connection ends = new_connection();
    shrink_buffers(ends);
    weft_thread reader = spawn_reader(ends.client);
    weft_thread writer = spawn_waiting(write_pattern, ends.client, "socket write");
    say(ends.server, "r");
    CHECK_EQ(join(reader), 'r');
    reader = spawn_reader(ends.client);
    read_exactly(ends.server, pattern(LARGE), LARGE);
    CHECK_EQ(join(writer), LARGE);
    say(ends.server, "s");
    CHECK_EQ(join(reader), 's');
}

#ifndef _WIN32
TEST(accept_recovers_from_a_lack_of_descriptors) {
    weft_socket listener = listen_on(LOOPBACK), client, accepted;
    int raw = socket(AF_INET, SOCK_STREAM, 0);
    weft_address address;
    CHECK_OK(weft_socket_local_address(listener, &address));
    weft_thread acceptor = spawn_waiting(accept_one, listener, "accept");
    limit_descriptors(raw);
    CHECK_OK(connect(raw, (struct sockaddr *)address.storage, address.len));
    CHECK_EQ(join(acceptor), -EMFILE);
    CHECK_EQ(join(spawn(accept_one, AS_POINTER(listener))), -EMFILE);
    CHECK_EQ(weft_socket_accept(listener, &accepted, WEFT_FOREVER), -EMFILE);
    limit_descriptors(1024);
    accepted = join(spawn(accept_one, AS_POINTER(listener)));
    CHECK_OK(weft_socket_adopt(&client, raw));
    say(client, "queued");
    expect(accepted, "queued");
}

TEST_BOTH(a_full_backlog_makes_a_connect_wait) {
    weft_socket listener = listen_on(LOOPBACK), client;
    CHECK_OK(listen(weft_socket_fd(listener), 0));
    CHECK_OK(weft_tcp_connect(&client, LOOPBACK, port_of(listener), WEFT_FOREVER));
    await_kernel(listener, POLLIN);
    CHECK_EQ(weft_tcp_connect(&client, LOOPBACK, port_of(listener), 5 * MS), -ETIMEDOUT);
}
#endif

TEST_BOTH(udp_keeps_datagrams_apart) {
    weft_socket server, client;
    CHECK_OK(weft_udp_bind(&server, LOOPBACK, 0));
    CHECK_OK(weft_udp_connect(&client, LOOPBACK, port_of(server), WEFT_FOREVER));
    weft_thread reader = spawn_reader(client);
    say(client, "one");
    say(client, "");
    say(client, "cut short");
    char buffer[5];
    weft_address from;
    CHECK_EQ(weft_socket_read(server, buffer, sizeof buffer, WEFT_FOREVER), 3);
    CHECK_EQ(weft_socket_read(server, buffer, sizeof buffer, WEFT_FOREVER), 0);
    CHECK_EQ(weft_socket_receive_from(server, buffer, sizeof buffer, &from, WEFT_FOREVER), 5);
    check_address(&from, LOOPBACK, port_of(client));
    CHECK_EQ(weft_socket_send_to(server, pattern(70000), 70000, &from, WEFT_FOREVER), -EMSGSIZE);
    CHECK_EQ(weft_socket_send_to(server, "u", 1, &from, WEFT_FOREVER), 1);
    CHECK_EQ(join(reader), 'u');
}

#ifndef _WIN32
static void *connect_to_path(void *path) {
    weft_socket socket;
    return AS_POINTER(weft_unix_connect(&socket, path, WEFT_FOREVER));
}

TEST_BOTH(unix_sockets_work_by_path_and_by_name) {
    char folder[] = "/tmp/weft-XXXXXX", paths[2][64], text[64];
    CHECK(mkdtemp(folder) != NULL);
    snprintf(paths[0], sizeof paths[0], "%s/socket", folder);
    snprintf(paths[1], sizeof paths[1], "@%s", folder);
    for (int i = 0; i < 2; i++) {
        weft_socket listener, client, server;
        CHECK_EQ(weft_unix_connect(&client, paths[i], 0), i == 0 ? -ENOENT : -ECONNREFUSED);
        CHECK_OK(weft_unix_listen(&listener, paths[i]));
        CHECK_EQ(weft_unix_listen(&server, paths[i]), -EADDRINUSE);
        CHECK_EQ(weft_socket_port(listener), -EAFNOSUPPORT);
        CHECK_OK(listen(weft_socket_fd(listener), 0));
        CHECK_OK(weft_unix_connect(&client, paths[i], WEFT_FOREVER));
        CHECK_EQ(weft_unix_connect(&server, paths[i], MS), -ETIMEDOUT);
        weft_thread second = spawn(connect_to_path, paths[i]);
        CHECK_OK(weft_socket_accept(listener, &server, WEFT_FOREVER));
        CHECK_OK(join(second));
        say(client, "local");
        expect(server, "local");
        weft_address address;
        CHECK_OK(weft_socket_peer_address(client, &address));
        CHECK_EQ(weft_address_format(&address, text, sizeof text), strlen(paths[i]));
        CHECK_STR(text, paths[i]);
        CHECK_OK(weft_socket_local_address(client, &address));
        CHECK_EQ(weft_address_format(&address, text, sizeof text), 0);
        CHECK_STR(text, "");
    }
    CHECK_OK(unlink(paths[0]));
    CHECK_OK(rmdir(folder));
}

TEST(a_descriptor_can_be_adopted_and_released) {
    int fds[2];
    weft_socket socket;
    CHECK_OK(pipe(fds));
    CHECK_EQ(weft_socket_adopt(&socket, fds[0]), -ENOTSOCK);
    CHECK_EQ(fcntl(fds[0], F_GETFL) & O_NONBLOCK, 0);
    CHECK_OK(socketpair(AF_UNIX, SOCK_STREAM, 0, fds));
    for (int round = 0; round < 2; round++) {
        CHECK_OK(weft_socket_adopt(&socket, fds[0]));
        weft_thread reader = spawn_reader(socket);
        CHECK_EQ(write(fds[1], "a", 1), 1);
        CHECK_EQ(join(reader), 'a');
        reader = spawn_reader(socket);
        CHECK_EQ(weft_socket_release(socket), fds[0]);
        CHECK_EQ(join(reader), -EBADF);
    }
}
#endif

static void *close_socket(void *socket) { return AS_POINTER(weft_socket_close((weft_socket)socket)); }

TEST(a_lingering_close_does_not_pin_its_carrier) {
    connection ends = new_connection();
    shrink_buffers(ends);
    intptr_t sent = weft_socket_write(ends.client, pattern(LARGE), LARGE, 5 * MS);
    struct linger patient = {.l_onoff = 1, .l_linger = 100};
    CHECK_OK(weft_socket_set_option(ends.client, SOL_SOCKET, SO_LINGER, &patient, sizeof patient));
    weft_thread closer = spawn_waiting(close_socket, ends.client, "blocking call");
    CHECK_EQ(read_pattern(AS_POINTER(ends.server)), sent);
    CHECK_OK(join(closer));
}

TEST_ON(bad_input_is_refused, CARRIERS_1) {
    connection ends = new_connection();
    weft_socket socket, stale = ends.client;
    char byte;
    CHECK_OK(weft_socket_close(stale));
    listen_on(LOOPBACK);
    weft_socket wrong[] = {0, 1, stale, stale + 100, UINT64_MAX};
    for (int i = 0; i < COUNT_OF(wrong); i++) {
        CHECK_EQ(weft_socket_read(wrong[i], &byte, 1, 0), -EBADF);
        CHECK_EQ(weft_socket_write(wrong[i], &byte, 1, 0), -EBADF);
        CHECK_EQ(weft_socket_accept(wrong[i], &socket, 0), -EBADF);
        CHECK_EQ(weft_socket_port(wrong[i]), -EBADF);
        CHECK_EQ(weft_socket_close(wrong[i]), -EBADF);
    }
    CHECK_EQ(weft_tcp_listen(NULL, LOOPBACK, 0), -EINVAL);
    CHECK_EQ(weft_tcp_listen(&socket, NULL, 0), -EINVAL);
    CHECK_EQ(weft_tcp_listen(&socket, "", 0), -EINVAL);
    CHECK_EQ(weft_unix_listen(&socket, ""), -EINVAL);
#ifndef _WIN32
    char long_path[200] = {0};
    CHECK_EQ(weft_unix_listen(&socket, memset(long_path, 'x', sizeof long_path - 1)), -ENAMETOOLONG);
#endif
    CHECK_EQ(weft_socket_pair(NULL), -EINVAL);
    CHECK_EQ(weft_socket_adopt(&socket, -1), -EBADF);
    CHECK_EQ(weft_socket_accept(ends.server, &socket, 0), -EINVAL);
    CHECK_EQ(weft_socket_read(ends.server, NULL, 1, 0), -EINVAL);
    CHECK_EQ(weft_socket_read(ends.server, &byte, SIZE_MAX, 0), -EINVAL);
    CHECK_EQ(weft_socket_read(ends.server, &byte, 1, -2), -EINVAL);
    CHECK_EQ(weft_socket_writev(ends.server, &(weft_buffer){NULL, 1}, 1, 0), -EINVAL);
    CHECK_EQ(weft_socket_writev(ends.server, &(weft_buffer){0}, WEFT_BUFFERS_MAX + 1, 0), -EINVAL);
    CHECK_EQ(weft_socket_send_to(ends.server, &byte, 1, &(weft_address){.len = 999}, 0), -EINVAL);
    CHECK_EQ(weft_socket_shutdown(ends.server, 0), -EINVAL);
    CHECK_EQ(weft_socket_wait(ends.server, 4, 0), -EINVAL);
    CHECK_EQ(weft_socket_local_address(ends.server, NULL), -EINVAL);
    CHECK_EQ(weft_address_format(&(weft_address){.len = 0}, NULL, 0), -EINVAL);
}

#ifndef _WIN32
TEST_ON(accept_passes_over_a_connection_that_has_met_a_network_error, CARRIERS_1) {
    fail_accepts((int[]){ECONNABORTED, EPROTO, ENETDOWN, ENOPROTOOPT, EHOSTDOWN, ENONET, EHOSTUNREACH,
                         ENETUNREACH, 0});
    connection ends = new_connection();
    say(ends.client, "x");
    expect(ends.server, "x");
}
#endif
