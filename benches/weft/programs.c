/* Shapes that real programs have. */
#include "bench.h"

#include <pthread.h>

/* How many operations each thread of the current round does. */
static uint64_t each;

enum { LINKS = 1000 };
static weft_chan *links[LINKS + 1];

/* 0 is the source, and the last is the sink. */
static void *chain_part(void *arg) {
    uint64_t id = as_number(arg), sum = 0;
    for (uint64_t i = 0; i < each; i++) {
        uint64_t value = id == 0 ? 0 : take(links[id - 1]) + 1;
        if (id == LINKS)
            sum += value;
        else
            put(links[id], value);
    }
    return as_pointer(sum);
}

WORKLOAD(chain) {
    for (int i = 0; i < LINKS; i++) links[i] = channel_of(0);
    each = n / LINKS;
    int64_t start = weft_now();
    CHECK(fan_out(LINKS + 1, chain_part) == n);
    report_each("chain", start, n);
    for (int i = 0; i < LINKS; i++) weft_chan_free(links[i]);
}

static void *count_leaves(void *arg) {
    uint64_t size = as_number(arg);
    if (size == 1) return arg;
    uint64_t part = (size + 2) / 3;
    weft_thread child;
    CHECK(weft_spawn(&child, count_leaves, as_pointer(size - part)) == 0);
    uint64_t own = as_number(count_leaves(as_pointer(part)));
    return as_pointer(own + join(child));
}

WORKLOAD(forkjoin) {
    int64_t start = weft_now();
    CHECK(as_number(count_leaves(as_pointer(n))) == n);
    report_each("forkjoin", start, n);
}

static void *short_job(void *arg) { return as_pointer(stir(as_number(arg) + 1, 100) != 0); }

WORKLOAD(burst) {
    int64_t busy = 0;
    for (uint64_t i = 0; i < n / 100; i++) {
        CHECK(weft_sleep(MILLISECOND) == 0);
        int64_t start = weft_now();
        CHECK(fan_out(100, short_job) == 100);
        busy += weft_now() - start;
    }
    report("burst", (double)busy / n, "ns/op");
}

static weft_chan *queue;

static void *feeder(void *unused) {
    for (uint64_t i = 0; i < each; i++) put(queue, 1);
    return unused;
}

static void *eater(void *unused) {
    (void)unused;
    uint64_t sum = 0;
    for (uint64_t i = 0; i < each / 5; i++) sum += take(queue);
    return as_pointer(sum);
}

WORKLOAD(feed) {
    queue = channel_of(256);
    each = n / 2;
    int64_t start = weft_now();
    pthread_t feeders[2];
    for (int i = 0; i < 2; i++) CHECK(pthread_create(&feeders[i], NULL, feeder, NULL) == 0);
    CHECK(fan_out(10, eater) == n);
    report_each("feed", start, n);
    for (int i = 0; i < 2; i++) CHECK(pthread_join(feeders[i], NULL) == 0);
    weft_chan_free(queue);
}

enum { PAIRS = 50 };

static void *caller_or_callee(void *arg) {
    uint64_t id = as_number(arg), value = 0;
    weft_chan *in = links[id], *out = links[id ^ 1];
    for (uint64_t i = 0; i < each; i++) {
        if (id % 2 == 0) put(out, value);
        CHECK(weft_chan_recv(in, &value, 60 * SECOND) == 0);
        if (id % 2 == 1) put(out, value + 1);
    }
    return as_pointer(id % 2 == 0 ? value : 0);
}

WORKLOAD(timeouts) {
    for (int i = 0; i < 2 * PAIRS; i++) links[i] = channel_of(1);
    each = n / PAIRS;
    int64_t start = weft_now();
    CHECK(fan_out(2 * PAIRS, caller_or_callee) == n);
    report_each("timeouts", start, n);
    for (int i = 0; i < 2 * PAIRS; i++) weft_chan_free(links[i]);
}

static void *diver(void *unused) {
    (void)unused;
    return as_pointer(descend(100, weft_yield) == 100);
}

WORKLOAD(deep) {
    int64_t start = weft_now();
    for (uint64_t i = 0; i < n / 100; i++) CHECK(fan_out(100, diver) == 100);
    report_each("deep", start, n);
}

static void *page_mover(void *arg) {
    struct page page = {{0}};
    uint64_t sum = 0;
    for (uint64_t i = 0; i < each; i++) {
        if (as_number(arg) < 4) {
            page.words[511] = i;
            CHECK(weft_chan_send(queue, &page, WEFT_FOREVER) == 0);
        } else {
            CHECK(weft_chan_recv(queue, &page, WEFT_FOREVER) == 0);
            sum += page.words[511];
        }
    }
    return as_pointer(sum);
}

WORKLOAD(bulk) {
    CHECK(weft_chan_new(&queue, sizeof(struct page), 16) == 0);
    each = n / 4;
    int64_t start = weft_now();
    CHECK(fan_out(8, page_mover) == 2 * each * (each - 1));
    report_each("bulk", start, n);
    weft_chan_free(queue);
}

static void *uneven_job(void *arg) { return as_pointer(stir(1, uneven_steps(as_number(arg))) != 0); }

WORKLOAD(uneven) {
    int64_t start = weft_now();
    for (uint64_t i = 0; i < n / 1000; i++) CHECK(fan_out(1000, uneven_job) == 1000);
    report_each("uneven", start, n);
}

enum { WAKERS = 20 };
static int64_t *delays;

static void *waker_or_woken(void *arg) {
    uint64_t id = as_number(arg) / 2, noise = 1;
    for (uint64_t i = 0; i < each; i++) {
        if (as_number(arg) % 2 == 0) {
            put(links[id], weft_now());
            noise = stir(noise, 2000);
            weft_yield();
        } else {
            int64_t sent = take(links[id]);
            delays[id * each + i] = weft_now() - sent;
        }
    }
    return as_pointer(noise != 0);
}

static int ascending(const void *a, const void *b) {
    int64_t x = *(const int64_t *)a, y = *(const int64_t *)b;
    return (x > y) - (x < y);
}

WORKLOAD(wake) {
    CHECK((delays = calloc(n, sizeof *delays)) != NULL);
    for (int i = 0; i < WAKERS; i++) links[i] = channel_of(1);
    each = n / WAKERS;
    CHECK(fan_out(2 * WAKERS, waker_or_woken) == 2 * WAKERS);
    qsort(delays, n, sizeof *delays, ascending);
    report("wake_p99", delays[n - n / 100] / 1e3, "us");
    report("wake_p99.9", delays[n - n / 1000] / 1e3, "us");
    for (int i = 0; i < WAKERS; i++) weft_chan_free(links[i]);
    free(delays);
}
