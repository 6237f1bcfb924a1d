/* That whoever waits on a descriptor is woken, whatever the carriers, the runtimes and the process do. */
#include "sockets.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

/* Under Wine each call on a socket goes to a server process, so the long cases have fewer rounds. */
enum { WINE_SLOWNESS = ON_WINDOWS ? 10 : 1 };

static atomic_bool flag;

static void *read_and_set_flag(void *socket) {
    void *byte = read_byte(socket);
    flag = true;
    return byte;
}

static void *yield_until_flag(void *arg) {
    while (!flag) weft_yield();
    return arg;
}

TEST(threads_that_only_yield_do_not_starve_a_socket) {
    connection ends = new_connection();
    weft_thread reader = spawn_waiting(read_and_set_flag, ends.server, "socket read"), spinners[20];
    for (int i = 0; i < COUNT_OF(spinners); i++) spinners[i] = spawn(yield_until_flag, NULL);
    AWAIT(stats_of(NULL).switches > 10000);
    say(ends.client, "x");
    for (int i = 0; i < COUNT_OF(spinners); i++) join(spinners[i]);
    CHECK_EQ(join(reader), 'x');
}

static void *talk_to_oneself_until_flag(void *arg) {
    weft_socket pair[2];
    CHECK_OK(weft_socket_pair(pair));
    while (!flag) {
        say(pair[0], "x");
        expect(pair[1], "x");
    }
    return arg;
}

static void *set_flag(void *arg) {
    flag = true;
    return arg;
}

static void *set_flag_from_behind(void *arg) {
    weft_thread setter = spawn(set_flag, NULL);
    talk_to_oneself_until_flag(NULL);
    join(setter);
    return arg;
}

TEST_ON(a_socket_that_is_always_ready_does_not_keep_the_carrier, CARRIERS_1) {
    join(SPAWN(set_flag_from_behind, NULL,
               .runtime = NEW_RUNTIME(.carriers = 1, .flags = WEFT_RUNTIME_NO_SPARES)));
}

/* Each is woken by the poller, and then keeps its carrier until the flag is set. */
static atomic_int pinned;

static void *read_then_block(void *socket) {
    read_byte(socket);
    pinned++;
    while (!flag) os_sleep(MS);
    return NULL;
}

static void *read_then_compute(void *socket) {
    read_byte(socket);
    pinned++;
    while (!flag) {
    }
    return NULL;
}

static void pin_listeners(weft_fn body, int count) {
    connection last = new_connection();
    weft_thread reader = spawn_waiting(read_and_set_flag, last.server, "socket read"), threads[16];
    for (int i = 0; i < count; i++) {
        connection ends = new_connection();
        threads[i] = spawn_waiting(body, ends.server, "socket read");
        say(ends.client, "x");
        AWAIT(pinned == i + 1);
    }
    say(last.client, "y");
    CHECK_EQ(join(reader), 'y');
    for (int i = 0; i < count; i++) join(threads[i]);
}

TEST(polling_goes_on_when_the_listeners_block) {
    pin_listeners(read_then_block, test_carriers() + 2);
    /* One of the spares was the listener, and must pass that on. */
    connection ends = new_connection();
    for (int round = 0; round < 20; round++) {
        weft_thread reader = spawn_reader(ends.server);
        say(ends.client, "z");
        CHECK_EQ(join(reader), 'z');
    }
}

TEST(polling_goes_on_when_the_listener_computes) { pin_listeners(read_then_compute, 1); }

TEST_ON(polling_goes_on_after_the_spares_retire, CARRIERS_1) {
    connection ends = new_connection();
    weft_thread reader = spawn_reader(ends.server);
    pin_listeners(read_then_block, 2);
    AWAIT(stats_of(NULL).spares == 0);
    say(ends.client, "z");
    CHECK_EQ(join(reader), 'z');
}

TEST(a_runtime_that_waits_on_sockets_comes_to_rest) {
    connection ends = new_connection();
    weft_thread reader = spawn_reader(ends.server);
    for (bool quiet = false; !quiet;) {
        int64_t switches = context_switches(), cpu = cpu_time();
        os_sleep(300 * MS);
        quiet = context_switches() - switches <= 2 && cpu_time() - cpu < 5 * MS;
    }
    say(ends.client, "x");
    CHECK_EQ(join(reader), 'x');
}

TEST(a_program_without_sockets_has_no_poller) {
    int before = descriptor_count();
    join(spawn(sleep_for, AS_POINTER(MS)));
    AWAIT(descriptor_count() == before);
}

typedef struct os_reader {
    pthread_t thread;
    weft_socket socket;
    atomic_bool started;
} os_reader;

static void *read_on_os_thread(void *arg) {
    os_reader *reader = arg;
    reader->started = true;
    return read_byte(AS_POINTER(reader->socket));
}

static void *read_in_pin_region(void *socket) {
    CHECK_OK(weft_pin_enter());
    void *byte = read_byte(socket);
    CHECK_OK(weft_pin_leave());
    return byte;
}

/* Windows cannot be asked for a number, but gives out the one that was last closed. */
static int copy_to(int fd, __attribute__((unused)) int number) {
#ifdef _WIN32
    WSAPROTOCOL_INFOW about;
    CHECK_OK(WSADuplicateSocketW(fd, GetCurrentProcessId(), &about));
    return (int)WSASocketW(FROM_PROTOCOL_INFO, FROM_PROTOCOL_INFO, FROM_PROTOCOL_INFO, &about, 0, 0);
#else
    return fcntl(fd, F_DUPFD, number);
#endif
}

TEST(closing_wakes_every_waiter_and_spares_the_next_socket) {
    weft_socket listener = listen_on(LOOPBACK);
    for (int round = 0; round < 30; round++) {
        connection ends = connect_through(listener, LOOPBACK), next = connect_through(listener, LOOPBACK);
        os_reader outsider = {.socket = ends.server};
        CHECK_OK(pthread_create(&outsider.thread, NULL, read_on_os_thread, &outsider));
        weft_thread parked = spawn_reader(ends.server);
        weft_thread held = spawn_waiting(read_in_pin_region, ends.server, "socket read");
        AWAIT(outsider.started);
        weft_thread late = spawn(read_byte, AS_POINTER(ends.server));
        say(next.client, "new");
        int number = weft_socket_fd(ends.server), moved = weft_socket_release(next.server);
        CHECK_OK(weft_socket_close(ends.server));
        CHECK_OK(weft_socket_adopt(&next.server, copy_to(moved, number)));
        void *result;
        CHECK_OK(pthread_join(outsider.thread, &result));
        CHECK_EQ(result, -EBADF);
        CHECK_EQ(join(parked), -EBADF);
        CHECK_EQ(join(held), -EBADF);
        CHECK_EQ(join(late), -EBADF);
        expect(next.server, "new");
        close_both(next);
        CHECK_OK(close(moved));
        CHECK_OK(weft_socket_close(ends.client));
    }
}

TEST(a_cancel_reaches_a_wait_in_a_pin_region) {
    connection ends = new_connection();
    CHECK_EQ(cancel_and_join(spawn_waiting(read_in_pin_region, ends.server, "socket read")), -ECANCELED);
}

#ifndef _WIN32
TEST(a_wait_that_blocks_needs_no_free_descriptor) {
    connection ends = new_connection();
    join(spawn(echo, NULL));
    limit_descriptors(3);
    weft_thread reader = spawn_waiting(read_in_pin_region, ends.server, "socket read");
    say(ends.client, "x");
    CHECK_EQ(join(reader), 'x');
    reader = spawn_waiting(read_in_pin_region, ends.server, "socket read");
    CHECK_OK(weft_socket_close(ends.server));
    CHECK_EQ(join(reader), -EBADF);
}
#endif

static weft_thread reader_in(weft_runtime *runtime, weft_socket socket) {
    weft_thread reader = SPAWN(read_byte, AS_POINTER(socket), .runtime = runtime);
    AWAIT(is(reader, "socket read"));
    return reader;
}

TEST(a_socket_follows_its_waiter_and_outlives_runtimes) {
    connection ends = new_connection();
    int before = descriptor_count();
    for (int round = 0; round < 20; round++) {
        weft_runtime *first = NEW_RUNTIME(.carriers = 1), *second = NEW_RUNTIME(.carriers = 2);
        weft_thread reader = reader_in(first, ends.server);
        say(ends.client, "a");
        CHECK_EQ(join(reader), 'a');
        reader = reader_in(first, ends.server);
        weft_thread doomed = reader_in(second, ends.server);
        CHECK_OK(weft_runtime_free(second, WEFT_FOREVER));
        CHECK_EQ(join(doomed), -ECANCELED);
        say(ends.client, "b");
        CHECK_EQ(join(reader), 'b');
        CHECK_OK(weft_runtime_free(first, WEFT_FOREVER));
    }
    /* On Windows the two pollers are kept for later runtimes, each with a port and perhaps a device. */
    CHECK_GE(descriptor_count(), before);
    CHECK_LE(descriptor_count(), before + (ON_WINDOWS ? 4 : 0));
}

#ifndef _WIN32
static connection inherited;

static void use_sockets_in_child(void) {
    CHECK_EQ(weft_socket_write(inherited.client, "x", 1, 0), -EBADF);
    connection ends = new_connection();
    CHECK_EQ(weft_socket_close(inherited.server), -EBADF);
    weft_thread reader = spawn_reader(ends.server);
    say(ends.client, "c");
    CHECK_EQ(join(reader), 'c');
    close_both(ends);
    CHECK_OK(weft_blocking(echo, NULL, NULL));
}

TEST(a_fork_leaves_stale_handles_and_the_parent_unharmed) {
    inherited = new_connection();
    weft_thread reader = spawn_reader(inherited.server);
    CHECK_OK(weft_blocking(echo, NULL, NULL));
    CHECK_EXITED(run_child(use_sockets_in_child), 0);
    say(inherited.client, "p");
    CHECK_EQ(join(reader), 'p');
}
#endif

/* Timeouts so short that they race the edges. Each byte must come back once, in order. */
static void *count_through(void *socket) {
    for (int i = 0; i < 1000 / WINE_SLOWNESS; i++) {
        note_progress();
        unsigned char byte = (unsigned char)i, reply[8];
        CHECK_EQ(weft_socket_write((weft_socket)socket, &byte, 1, WEFT_FOREVER), 1);
        intptr_t count;
        do count = weft_socket_read((weft_socket)socket, reply, sizeof reply, i % 2 ? WEFT_FOREVER : i * 50);
        while (count == -ETIMEDOUT && (weft_yield(), true));
        CHECK_EQ(count, 1);
        CHECK_EQ(reply[0], byte);
    }
    return AS_POINTER(weft_socket_close((weft_socket)socket));
}

TEST(no_edge_is_lost_among_many_connections) {
    weft_thread threads[60];
    for (int i = 0; i < COUNT_OF(threads); i += 2) {
        connection ends = new_connection();
        threads[i] = spawn(echo_until_the_end, AS_POINTER(ends.server));
        threads[i + 1] = spawn(count_through, AS_POINTER(ends.client));
    }
    for (int i = 0; i < COUNT_OF(threads); i++) CHECK_OK(join(threads[i]));
}

TEST(no_wake_up_is_lost_as_the_listener_comes_and_goes) {
    connection ends = new_connection();
    weft_thread echoer = spawn(echo_until_the_end, AS_POINTER(ends.server));
    for (int round = 0; round < 3000 / WINE_SLOWNESS; round++) {
        note_progress();
        for (int64_t until = weft_now() + round % 70 * US; weft_now() < until;) {
        }
        if (round % 3 == 0) {
            say(ends.client, "x");
            expect(ends.client, "x");
        } else {
            join(spawn(echo, NULL));
        }
    }
    CHECK_EQ(cancel_and_join(echoer), -ECANCELED);
}

/* The program's own descriptors */

static void *wait_readable(void *fd) {
    return AS_POINTER(weft_wait_fd((intptr_t)fd, WEFT_READABLE, WEFT_FOREVER));
}

static weft_thread spawn_fd_waiter(int fd) { return spawn_waiting(wait_readable, fd, "descriptor"); }

TEST_BOTH(wait_fd_tells_the_present_state) {
    int fds[2], both = WEFT_READABLE | WEFT_WRITABLE;
    weft_socket pair[2];
    CHECK_OK(weft_socket_pair(pair));
    for (int i = 0; i < 2; i++) fds[i] = weft_socket_release(pair[i]);
    CHECK_EQ(weft_wait_fd(fds[0], WEFT_READABLE, MS), -ETIMEDOUT);
    CHECK_EQ(weft_wait_fd(fds[0], both, 0), WEFT_WRITABLE);
    CHECK_EQ(write(fds[1], "x", 1), 1);
    CHECK_EQ(weft_wait_fd(fds[0], WEFT_READABLE, WEFT_FOREVER), WEFT_READABLE);
    for (int again = 0; again < 2; again++) CHECK_EQ(weft_wait_fd(fds[0], both, WEFT_FOREVER), both);
#ifndef _WIN32
    CHECK_EQ(weft_wait_fd(fileno(tmpfile()), WEFT_READABLE, WEFT_FOREVER), WEFT_READABLE);
#endif
    CHECK_EQ(weft_wait_fd(fds[0], 0, 0), -EINVAL);
    CHECK_EQ(weft_wait_fd(-1, both, 0), -EBADF);
    CHECK_EQ(weft_wait_fd(900, both, WEFT_FOREVER), -EBADF);
}

#ifndef _WIN32
TEST(a_number_can_be_reused_between_two_waits) {
    for (int round = 0; round < 10; round++) {
        int fds[2];
        CHECK_OK(pipe(fds));
        CHECK_EQ(dup2(fds[0], 200), 200);
        weft_thread waiter = spawn_fd_waiter(200);
        CHECK_OK(round % 2 ? close(fds[1]) : write(fds[1], "x", 1) - 1);
        CHECK_EQ(join(waiter), WEFT_READABLE);
    }
}

TEST_ON(a_wait_on_a_closed_number_spares_its_next_user, CARRIERS_1) {
    int fds[2];
    CHECK_OK(pipe(fds));
    weft_thread careless = spawn_fd_waiter(fds[0]);
    /* There is one carrier, so the first thread has parked by the time that another has run. */
    join(spawn(echo, NULL));
    connection ends = new_connection();
    CHECK_OK(weft_socket_adopt(&ends.server, dup2(weft_socket_release(ends.server), fds[0])));
    weft_thread reader = spawn_reader(ends.server);
    CHECK_EQ(cancel_and_join(careless), -ECANCELED);
    say(ends.client, "x");
    CHECK_EQ(join(reader), 'x');
}
#endif

TEST(several_threads_can_wait_on_one_descriptor) {
    connection ends = new_connection();
    int fd = weft_socket_fd(ends.server);
    weft_thread first = spawn_fd_waiter(fd), second = spawn_fd_waiter(fd), third = spawn_fd_waiter(fd);
    weft_thread reader = spawn_reader(ends.server);
    CHECK_EQ(cancel_and_join(first), -ECANCELED);
    CHECK_OK(weft_socket_close(ends.client));
    CHECK_EQ(join(second), WEFT_READABLE);
    CHECK_EQ(join(third), WEFT_READABLE);
    CHECK_EQ(join(reader), 0);
}

static void *say_soon(void *socket) {
    CHECK_OK(weft_sleep(MS));
    say((weft_socket)socket, "x");
    return NULL;
}

TEST_BOTH(wait_fds_marks_those_that_are_ready) {
    connection quiet = new_connection(), ends = new_connection();
    weft_fd_wait fds[] = {{weft_socket_fd(quiet.server), WEFT_READABLE, 9},
                          {weft_socket_fd(ends.server), WEFT_READABLE, 9}};
    CHECK_EQ(weft_wait_fds(fds, 2, MS), -ETIMEDOUT);
    CHECK_EQ(weft_wait_fds(NULL, 0, MS), -ETIMEDOUT);
    weft_thread writer = spawn(say_soon, AS_POINTER(ends.client));
    CHECK_EQ(weft_wait_fds(fds, 2, WEFT_FOREVER), 1);
    CHECK_EQ(fds[0].ready, 0);
    CHECK_EQ(fds[1].ready, WEFT_READABLE);
    join(writer);
}

TEST_BOTH(a_library_can_read_a_lent_descriptor) {
    connection ends = new_connection();
    for (int round = 0; round < 5; round++) {
        weft_thread writer = spawn(say_soon, AS_POINTER(ends.client));
        char byte;
        for (int again = 0; again < 2; again++)
            CHECK_EQ(weft_socket_wait(ends.server, WEFT_READABLE, WEFT_FOREVER), WEFT_READABLE);
        CHECK_EQ(read(weft_socket_fd(ends.server), &byte, 1), 1);
        join(writer);
    }
}

/* Select */

static void *send_soon(void *chan) {
    CHECK_OK(weft_sleep(MS));
    return AS_POINTER(weft_chan_send(chan, &(int){42}, WEFT_FOREVER));
}

static void *close_soon(void *socket) {
    CHECK_OK(weft_sleep(MS));
    return AS_POINTER(weft_socket_close((weft_socket)socket));
}

TEST_BOTH(select_mixes_sockets_and_channels) {
    connection ends = new_connection(), quiet = new_connection();
    weft_chan *chan;
    int item;
    CHECK_OK(weft_chan_new(&chan, sizeof item, 0));
    weft_case cases[] = {{.kind = WEFT_CASE_RECV, .chan = chan, .item = &item},
                         {.kind = WEFT_CASE_READABLE, .handle = ends.server},
                         {.kind = WEFT_CASE_READABLE, .handle = quiet.server},
                         {.kind = WEFT_CASE_WRITABLE, .handle = ends.server}};
    CHECK_EQ(weft_select(cases, 3, MS), -ETIMEDOUT);
    CHECK_EQ(weft_select(cases, 4, 0), 3);
    for (int round = 0; round < 30; round++) {
        weft_thread sender = spawn(send_soon, chan), writer = spawn(say_soon, AS_POINTER(ends.client));
        int seen = 0;
        for (item = 0; seen != 3;) {
            int index = weft_select(cases, 3, WEFT_FOREVER);
            CHECK(index == 0 || index == 1);
            CHECK_OK(cases[index].result);
            CHECK_EQ(seen & 1 << index, 0);
            seen |= 1 << index;
            if (index == 1) expect(ends.server, "x");
        }
        CHECK_EQ(item, 42);
        CHECK_OK(join(sender));
        join(writer);
    }
    weft_thread closer = spawn(close_soon, AS_POINTER(quiet.server));
    CHECK_EQ(weft_select(cases, 3, WEFT_FOREVER), 2);
    CHECK_EQ(cases[2].result, -EBADF);
    CHECK_OK(join(closer));
    weft_chan_free(chan);
}

/* Reads a byte as a library with its own attempts would. */
static void *read_by_edges(void *socket) {
    weft_fd_edge edge = {.fd = weft_socket_fd((weft_socket)socket), .events = WEFT_READABLE};
    for (;;) {
        char byte;
        CHECK_OK(weft_edge_mark(&edge));
        if (recv(edge.fd, &byte, 1, 0) == 1) return AS_POINTER(byte);
        CHECK_OK(weft_edge_wait(&edge, 1, WEFT_FOREVER));
    }
}

TEST(each_edge_ends_a_wait_also_when_the_number_is_reused) {
    for (int round = 0; round < 3; round++) {
        connection ends = new_connection();
        for (int i = 0; i < 3; i++) {
            weft_thread reader = spawn_waiting(read_by_edges, ends.server, "descriptor");
            say(ends.client, "x");
            CHECK_EQ(join(reader), 'x');
        }
        CHECK_OK(weft_socket_close(ends.server));
        CHECK_EQ(read_byte(AS_POINTER(ends.client)), 0);
        CHECK_OK(weft_socket_close(ends.client));
    }
}

static void *wait_until_readable(void *socket) {
    return AS_POINTER(weft_wait_fd(weft_socket_fd((weft_socket)socket), WEFT_READABLE, WEFT_FOREVER));
}

TEST(polling_goes_on_when_a_descriptor_is_closed_under_its_waiter) {
    connection closed = new_connection(), other = new_connection();
    weft_thread waiter = spawn_waiting(wait_until_readable, closed.server, "descriptor");
    for (int i = 0; i < 2; i++) {
        weft_thread reader = spawn_reader(other.server);
        say(other.client, "x");
        CHECK_EQ(join(reader), 'x');
        if (i == 0) CHECK_OK(weft_socket_close(closed.server));
    }
    CHECK_OK(weft_cancel(waiter));
    CHECK_EQ(join(waiter), -ECANCELED);
}
