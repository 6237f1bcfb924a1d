/* Helpers: blocking calls, files and name lookup. */
#include "sockets.h"

#include <fcntl.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>

static sem_t gate;
static atomic_int at_gate;

static void *pass_gate(void *arg) {
    at_gate++;
    while (sem_wait(&gate) != 0) {
    }
    return arg;
}

static void *offload_gate(void *arg) {
    void *result = NULL;
    CHECK_OK(weft_blocking(pass_gate, arg, &result));
    return result;
}

static void *report_thread(void *arg) {
    CHECK_EQ(errno, EDOM);
    CHECK_EQ(weft_self(), 0);
    errno = ERANGE;
    return AS_POINTER(gettid() + (intptr_t)arg);
}

TEST_BOTH(a_call_runs_on_a_helper_and_errno_comes_back) {
    void *helper;
    errno = EDOM;
    CHECK_OK(weft_blocking(report_thread, NULL, &helper));
    CHECK_EQ(errno, ERANGE);
    CHECK_NE(helper, gettid());
    CHECK_EQ(weft_blocking(NULL, NULL, NULL), -EINVAL);
}

TEST(a_cancel_does_not_stop_a_call) {
    sem_init(&gate, 0, 0);
    weft_thread thread = spawn_waiting(offload_gate, 5, "blocking call");
    CHECK_OK(weft_cancel(thread));
    CHECK_EQ(weft_join(thread, NULL, 5 * MS), -ETIMEDOUT);
    sem_post(&gate);
    CHECK_EQ(join(thread), 5);
}

static void *pass_gate_and_nest(void *arg) {
    pass_gate(NULL);
    CHECK_OK(weft_blocking(echo, arg, &arg));
    return arg;
}

static void *offload_nested(void *arg) {
    CHECK_OK(weft_blocking(pass_gate_and_nest, arg, &arg));
    return arg;
}

TEST_ON(the_pool_grows_to_its_cap_queues_and_shrinks, CARRIERS_2) {
    static weft_thread threads[WEFT_HELPERS_MAX + 50];
    sem_init(&gate, 0, 0);
    /* A slow start of a helper would be a pin, and the reporter of pins is an OS thread too. */
    CHECK_OK(weft_pin_set_threshold(3600 * SECOND));
    weft_runtime *runtime = NEW_RUNTIME(.carriers = 2, .flags = WEFT_RUNTIME_NO_SPARES);
    int before = os_thread_count();
    for (int i = 0; i < COUNT_OF(threads); i++)
        threads[i] = SPAWN(offload_nested, AS_POINTER(i), .runtime = runtime);
    for (int i = 0; i < COUNT_OF(threads); i++) AWAIT(is(threads[i], "blocking call"));
    AWAIT(at_gate >= WEFT_HELPERS_MAX);
    CHECK_EQ(os_thread_count(), before + WEFT_HELPERS_MAX);
    for (int i = 0; i < COUNT_OF(threads); i++) sem_post(&gate);
    for (int i = 0; i < COUNT_OF(threads); i++) CHECK_EQ(join(threads[i]), i);
    AWAIT(os_thread_count() == before);
    CHECK_OK(weft_blocking(echo, NULL, NULL));
}

static void *offload_many(void *arg) {
    for (intptr_t i = 0; i < 300; i++) {
        void *result;
        CHECK_OK(weft_blocking(echo, AS_POINTER(i), &result));
        CHECK_EQ(result, i);
    }
    return arg;
}

TEST(no_quick_call_is_lost) {
    weft_thread threads[16];
    for (int i = 0; i < COUNT_OF(threads); i++) threads[i] = spawn(offload_many, NULL);
    offload_many(NULL);
    for (int i = 0; i < COUNT_OF(threads); i++) join(threads[i]);
}

#ifndef _WIN32
#include <arpa/inet.h>
#include <dlfcn.h>
#include <netdb.h>

/* Files */

static int new_file(void) {
    char path[] = "/tmp/weft-XXXXXX";
    CHECK_OK(close(mkstemp(path)));
    CHECK_EQ(weft_file_open(path, O_RDWR | O_CREAT | O_EXCL, 0600), -EEXIST);
    int fd = weft_file_open(path, O_RDWR, 0);
    CHECK_OK(unlink(path));
    CHECK_EQ(weft_file_open(path, O_RDONLY, 0), -ENOENT);
    CHECK_EQ(fcntl(fd, F_GETFD), FD_CLOEXEC);
    return fd;
}

TEST_BOTH(a_file_is_written_and_read_at_offsets) {
    int fd = new_file();
    char text[32] = {0};
    CHECK_EQ(weft_file_write(fd, "world", 5, 6), 5);
    CHECK_EQ(weft_file_write(fd, "hello ", 6, 0), 6);
    CHECK_OK(weft_file_sync(fd));
    CHECK_EQ(weft_file_read(fd, text, sizeof text, 1), 10);
    CHECK_STR(text, "ello world");
    CHECK_EQ(weft_file_read(fd, text, sizeof text, 11), 0);
    CHECK_EQ(weft_file_read(fd, text, 1, -1), -EINVAL);
    CHECK_EQ(weft_file_read(fd, NULL, 1, 0), -EINVAL);
    CHECK_EQ(weft_file_open(NULL, O_RDONLY, 0), -EINVAL);
    CHECK_OK(weft_file_close(fd));
    CHECK_EQ(weft_file_sync(900), -EBADF);
    CHECK_EQ(weft_file_close(900), -EBADF);
    CHECK_EQ(weft_file_close(-1), -EBADF);
}

TEST_BOTH(a_full_disk_gives_its_error_and_counts_what_fitted) {
    int full = weft_file_open("/dev/full", O_WRONLY, 0), fd = new_file();
    CHECK_EQ(weft_file_write(full, "x", 1, 0), -ENOSPC);
    signal(SIGXFSZ, SIG_IGN);
    CHECK_OK(setrlimit(RLIMIT_FSIZE, &(struct rlimit){MIB, MIB}));
    CHECK_EQ(weft_file_write(fd, "0123456789", 10, MIB - 4), 4);
    CHECK_EQ(weft_file_write(fd, "456789", 6, MIB), -EFBIG);
}

/* Lookup. This resolver replaces the system's, so that no query leaves the machine. */

static struct addrinfo *entry(const char *number, struct addrinfo *next) {
    struct {
        struct addrinfo info;
        struct sockaddr_in address;
    } *both = calloc(1, sizeof *both);
    both->address = (struct sockaddr_in){.sin_family = AF_INET, .sin_addr = {inet_addr(number)}};
    both->info = (struct addrinfo){.ai_family = AF_INET, .ai_addrlen = sizeof both->address, .ai_next = next};
    both->info.ai_addr = (struct sockaddr *)&both->address;
    return &both->info;
}

int getaddrinfo(const char *host, const char *service, const struct addrinfo *hints, struct addrinfo **out) {
    CHECK_EQ(weft_carrier(), -1);
    if (strcmp(host, "localhost") == 0)
        return ((__typeof__(getaddrinfo) *)dlsym(RTLD_NEXT, "getaddrinfo"))(host, service, hints, out);
    if (strcmp(host, "slow.test") == 0) pass_gate(NULL);
    if (strcmp(host, "two.test") != 0) return EAI_NONAME;
    *out = entry("127.0.0.2", entry(LOOPBACK, NULL));
    return 0;
}

TEST_BOTH(a_name_is_looked_up_and_a_number_needs_no_helper) {
    NEEDS_LOADER();
    weft_address addresses[4];
    char text[64];
    sem_init(&gate, 0, 0);
    CHECK_EQ(weft_resolve(addresses, 4, "::1", 80, 0), 1);
    CHECK_EQ(weft_address_format(addresses, text, sizeof text), 8);
    CHECK_STR(text, "[::1]:80");
    CHECK_EQ(weft_resolve(addresses, 4, "two.test", 80, 0), -ETIMEDOUT);
    CHECK_EQ(weft_resolve(addresses, 1, "two.test", 80, WEFT_FOREVER), 1);
    CHECK_EQ(weft_resolve(addresses, 4, "two.test", 80, WEFT_FOREVER), 2);
    CHECK_GE(weft_address_format(&addresses[1], text, sizeof text), 1);
    CHECK_STR(text, "127.0.0.1:80");
    close_both(connect_through(listen_on("localhost"), "localhost"));
}

TEST_ON(numeric_addresses_start_no_os_thread, CARRIERS_1) {
    int before = os_thread_count();
    close_both(new_connection());
    CHECK_EQ(os_thread_count(), before);
}

TEST_BOTH(a_failed_lookup_has_its_own_error) {
    weft_socket socket;
    CHECK_EQ(weft_tcp_connect(&socket, "missing.test", 80, WEFT_FOREVER), -WEFT_ELOOKUP);
    CHECK_EQ(weft_tcp_listen(&socket, "missing.test", 0), -WEFT_ELOOKUP);
    CHECK_CONTAINS(weft_strerror(-WEFT_ELOOKUP), "looked up");
}

static void *connect_to_slow_name(void *timeout) {
    weft_socket socket;
    return AS_POINTER(weft_tcp_connect(&socket, "slow.test", 80, (intptr_t)timeout));
}

TEST(a_slow_lookup_can_time_out_or_be_cancelled) {
    sem_init(&gate, 0, 0);
    weft_thread thread = spawn(connect_to_slow_name, AS_POINTER(WEFT_FOREVER));
    AWAIT(at_gate == 1 && is(thread, "name lookup"));
    CHECK_EQ(cancel_and_join(thread), -ECANCELED);
    CHECK_EQ(join(spawn(connect_to_slow_name, AS_POINTER(2 * MS))), -ETIMEDOUT);
    CHECK_EQ(connect_to_slow_name(AS_POINTER(2 * MS)), -ETIMEDOUT);
    /* The late answers have nobody to wake. */
    thread = spawn_waiting(wait_for_cancel, 0, "sleep");
    for (int i = 0; i < 4; i++) sem_post(&gate);
    CHECK_EQ(connect_to_slow_name(AS_POINTER(WEFT_FOREVER)), -WEFT_ELOOKUP);
    cancel_and_join(thread);
}

static void connect_past_the_first_address(void) {
    weft_socket listener = listen_on(LOOPBACK), silent, client;
    /* The first address is this test's too. It is silent while its backlog is full, and then refuses. */
    CHECK_OK(weft_tcp_listen(&silent, "127.0.0.2", port_of(listener)));
    CHECK_OK(listen(weft_socket_fd(silent), 0));
    CHECK_OK(weft_tcp_connect(&client, "127.0.0.2", port_of(listener), WEFT_FOREVER));
    await_kernel(silent, POLLIN);
    CHECK_OK(weft_tcp_connect(&client, "two.test", port_of(listener), 2 * SECOND));
    CHECK_OK(weft_socket_accept(listener, &client, WEFT_FOREVER));
    CHECK_OK(weft_socket_shutdown(silent, WEFT_READABLE));
    close_both(connect_through(listener, "two.test"));
}

TEST_ON(a_connect_tries_each_address_within_one_timeout, CARRIERS_2) {
    NEEDS_LOADER();
    run_virtual(connect_past_the_first_address);
}
#endif
