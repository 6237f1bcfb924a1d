/* Workloads on sockets and helpers. */
#include "bench.h"

#include <time.h>

enum { ENDS = 200, MESSAGE = 64 };

/* Even: a client. Odd: its server. */
static weft_socket ends[ENDS];
static uint64_t trips_each;

static void receive(weft_socket socket, void *message) {
    for (intptr_t have = 0, count; have < MESSAGE; have += count)
        CHECK((count = weft_socket_read(socket, (char *)message + have, MESSAGE - have, WEFT_FOREVER)) > 0);
}

static void *converse(void *index) {
    weft_socket socket = ends[as_number(index)];
    int is_client = as_number(index) % 2 == 0;
    uint64_t message[MESSAGE / 8] = {0}, good = 0;
    for (uint64_t trip = 1; trip <= trips_each; trip++) {
        if (is_client)
            message[0] = trip;
        else
            receive(socket, message);
        CHECK(weft_socket_write(socket, message, MESSAGE, WEFT_FOREVER) == MESSAGE);
        if (!is_client) continue;
        message[0] = 0;
        receive(socket, message);
        good += message[0] == trip;
    }
    return as_pointer(good);
}

WORKLOAD(echo) {
    weft_socket listener;
    CHECK(weft_tcp_listen(&listener, "127.0.0.1", 0) == 0);
    for (int i = 0; i < ENDS; i += 2) {
        CHECK(weft_tcp_connect(&ends[i], "127.0.0.1", weft_socket_port(listener), WEFT_FOREVER) == 0);
        CHECK(weft_socket_accept(listener, &ends[i + 1], WEFT_FOREVER) == 0);
    }
    trips_each = n / (ENDS / 2);
    int64_t start = weft_now();
    CHECK(fan_out(ENDS, converse) == n);
    report_each("echo", start, n);
    for (int i = 0; i < ENDS; i++) CHECK(weft_socket_close(ends[i]) == 0);
    CHECK(weft_socket_close(listener) == 0);
}

static void *block(void *arg) {
    (void)arg;
    return as_pointer(nanosleep(&(struct timespec){.tv_nsec = 100 * MILLISECOND}, NULL) == 0);
}

static void *offload(void *arg) {
    CHECK(weft_blocking(block, NULL, &arg) == 0);
    return arg;
}

WORKLOAD(offload) {
    int64_t start = weft_now();
    CHECK(fan_out(n, offload) == n);
    report("offload", (double)(weft_now() - start) / MILLISECOND, "ms");
}
