/* What the network examples share: arguments, and an accept loop that stops cleanly. */
#ifndef EXAMPLE_COMMON_H
#define EXAMPLE_COMMON_H

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <weft.h>

#define HOST "127.0.0.1"
constexpr int64_t SECOND = 1'000'000'000;

/* For set-up, where there is nothing better to do about an error. */
static inline int must(int result, const char *what) {
    if (result >= 0) return result;
    fprintf(stderr, "%s: %s\n", what, weft_strerror(result));
    exit(1);
}

static inline long number(const char *text, long least, long most) {
    char *end;
    long value = strtol(text, &end, 10);
    if (end != text && *end == '\0' && value >= least && value <= most) return value;
    fprintf(stderr, "\"%s\" is not a number from %ld to %ld\n", text, least, most);
    exit(2);
}

static inline int64_t time_until(int64_t deadline) {
    int64_t left = deadline - weft_now();
    return left > 0 ? left : 0;
}

/* The usual soft limit is 1,024 descriptors. */
static inline void allow_many_sockets() {
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
}

typedef struct service {
    weft_socket listener;
    weft_task_fn serve; /* It gets a socket, and closes it. */
    weft_thread acceptor;
} service;

/* Each connection is a child of one scope, so cancelling this thread cancels them all and waits for them. */
static inline void *accept_all(void *arg) {
    service *self = arg;
    weft_scope *connections;
    weft_scope_options options = {.size = sizeof options, .policy = WEFT_SCOPE_WAIT_ALL};
    must(weft_scope_open(&connections, &options), "weft_scope_open");
    while (!weft_cancelled()) {
        weft_socket socket;
        int error = weft_socket_accept(self->listener, &socket, WEFT_FOREVER);
        if (!error && (error = weft_scope_fork(connections, self->serve, (void *)(uintptr_t)socket)))
            weft_socket_close(socket);
        if (error && error != -ECANCELED) {
            /* Out of descriptors or memory. Some will come back as connections end. */
            fprintf(stderr, "accept: %s\n", weft_strerror(error));
            weft_sleep(SECOND / 10);
        }
    }
    weft_socket_close(self->listener);
    weft_scope_close(connections);
    return nullptr;
}

/* Returns the port. */
static inline uint16_t start_service(service *self, uint16_t port, weft_task_fn serve) {
    self->serve = serve;
    must(weft_tcp_listen(&self->listener, HOST, port), "weft_tcp_listen");
    port = (uint16_t)must(weft_socket_port(self->listener), "weft_socket_port");
    must(weft_spawn(&self->acceptor, accept_all, self), "weft_spawn");
    return port;
}

static inline void stop_service(service *self) {
    must(weft_cancel(self->acceptor), "weft_cancel");
    must(weft_join(self->acceptor, nullptr, WEFT_FOREVER), "weft_join");
}

/* Call it before the first use of weft, so that the carriers inherit the mask. */
static inline sigset_t hold_stop_signals() {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    pthread_sigmask(SIG_BLOCK, &signals, nullptr);
    return signals;
}

static inline void serve_until_signal(const sigset_t *signals, uint16_t port, weft_task_fn serve) {
    service front;
    printf("listening on %s:%d\n", HOST, start_service(&front, port, serve));
    fflush(stdout);
    int signal;
    sigwait(signals, &signal);
    stop_service(&front);
    puts("stopped");
}

#endif
