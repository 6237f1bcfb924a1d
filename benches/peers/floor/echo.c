/* The floor for `echo`: edge-triggered epoll and no tasks. Usage: floor echo N WORKERS ROUNDS.
 *
 * Each thread owns both ends of its share of the connections, so a round trip costs two sends,
 * two receives and a share of one epoll_wait, and nothing crosses between cores. */
#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <time.h>
#include <unistd.h>

#define CHECK(c) ((c) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #c), exit(1)))

enum { CONNS = 100, MESSAGE = 64 };

struct end {
    int fd, is_client;
    size_t have;
    uint64_t sent, message[MESSAGE / 8];
};

struct shard {
    pthread_t thread;
    int epoll, clients;
    struct end *client[CONNS];
    uint64_t per_conn, good;
};

static void transmit(struct end *e) {
    if (e->is_client) e->message[0] = ++e->sent;
    /* One message is in flight per connection, so the send buffer always has room. */
    CHECK(send(e->fd, e->message, MESSAGE, MSG_DONTWAIT | MSG_NOSIGNAL) == MESSAGE);
    e->message[0] = e->have = 0;
}

static void *serve(void *arg) {
    struct shard *s = arg;
    struct epoll_event events[2 * CONNS];
    uint64_t good = 0;
    for (int i = 0; i < s->clients; i++) transmit(s->client[i]);
    for (int busy = s->clients; busy;) {
        int ready = epoll_wait(s->epoll, events, 2 * CONNS, -1);
        for (int i = 0; i < ready; i++) {
            struct end *e = events[i].data.ptr;
            ssize_t got = recv(e->fd, (char *)e->message + e->have, MESSAGE - e->have, MSG_DONTWAIT);
            CHECK(got > 0);
            if ((e->have += got) < MESSAGE) continue;
            if (e->is_client) good += e->message[0] == e->sent;
            if (e->is_client && e->sent == s->per_conn)
                busy--;
            else
                transmit(e);
        }
    }
    s->good = good;
    return NULL;
}

static double now(void) {
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return t.tv_sec * 1e9 + t.tv_nsec;
}

static double echo(uint64_t n, int workers) {
    struct sockaddr_in in = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    struct sockaddr *addr = (struct sockaddr *)&in;
    socklen_t len = sizeof in;
    int listener = socket(AF_INET, SOCK_STREAM, 0), one = 1;
    CHECK(bind(listener, addr, len) == 0 && listen(listener, 128) == 0 &&
          getsockname(listener, addr, &len) == 0);

    struct shard shards[CONNS];
    struct end ends[2 * CONNS];
    for (int w = 0; w < workers; w++)
        shards[w] = (struct shard){.epoll = epoll_create1(0), .per_conn = n / CONNS};
    for (int i = 0; i < 2 * CONNS; i++) {
        struct shard *s = &shards[i / 2 * workers / CONNS];
        struct end *e = &ends[i];
        *e = (struct end){.is_client = i % 2 == 0};
        e->fd = e->is_client ? socket(AF_INET, SOCK_STREAM, 0) : accept(listener, NULL, NULL);
        if (e->is_client) {
            CHECK(connect(e->fd, addr, len) == 0);
            s->client[s->clients++] = e;
        }
        CHECK(setsockopt(e->fd, IPPROTO_TCP, TCP_NODELAY, &one, sizeof one) == 0);
        CHECK(epoll_ctl(s->epoll, EPOLL_CTL_ADD, e->fd, &(struct epoll_event){EPOLLIN | EPOLLET, {e}}) == 0);
    }

    uint64_t good = 0;
    double start = now();
    for (int w = 0; w < workers; w++) CHECK(pthread_create(&shards[w].thread, NULL, serve, &shards[w]) == 0);
    for (int w = 0; w < workers; w++) {
        CHECK(pthread_join(shards[w].thread, NULL) == 0);
        good += shards[w].good;
    }
    double elapsed = now() - start;
    CHECK(good == n);

    for (int i = 0; i < 2 * CONNS; i++) close(ends[i].fd);
    for (int w = 0; w < workers; w++) close(shards[w].epoll);
    close(listener);
    return elapsed / n;
}

int main(int argc, char **argv) {
    if (argc != 5 || strcmp(argv[1], "echo") != 0) {
        fputs("usage: floor echo N WORKERS ROUNDS\n", stderr);
        return 64;
    }
    uint64_t n = strtoull(argv[2], NULL, 10);
    int workers = atoi(argv[3]);
    CHECK(n > 0 && n % CONNS == 0 && workers >= 1 && workers <= CONNS);
    for (int rounds = atoi(argv[4]); rounds > 0; rounds--) {
        printf("echo %.2f ns/op\n", echo(n, workers));
        fflush(stdout);
    }
}
