/* Channels and locks. */
#include "bench.h"

/* How many operations each thread of the current round does. */
static uint64_t each;

static weft_chan *channel_of(size_t capacity) {
    weft_chan *chan;
    CHECK(weft_chan_new(&chan, sizeof(uint64_t), capacity) == 0);
    return chan;
}

static void put(weft_chan *chan, uint64_t value) { CHECK(weft_chan_send(chan, &value, WEFT_FOREVER) == 0); }

static uint64_t take(weft_chan *chan) {
    uint64_t value;
    CHECK(weft_chan_recv(chan, &value, WEFT_FOREVER) == 0);
    return value;
}

static weft_chan *ping, *pong;

static void *player(void *side) {
    uint64_t value = 0;
    for (uint64_t left = each; left > 0; left--) {
        if (as_number(side) == 0) {
            put(ping, value);
            value = take(pong);
        } else {
            put(pong, take(ping) + 1);
        }
    }
    return as_pointer(value);
}

WORKLOAD(pingpong) {
    ping = channel_of(1);
    pong = channel_of(1);
    each = n;
    int64_t start = weft_now();
    CHECK(fan_out(2, player) == n);
    report_each("pingpong", start, n);
    weft_chan_free(ping);
    weft_chan_free(pong);
}

static weft_chan *queue;

static void *producer_or_consumer(void *arg) {
    uint64_t id = as_number(arg), count = each, got = 0;
    for (uint64_t i = 0; i < count; i++) {
        if (id < 8)
            put(queue, id * count + i);
        else
            got += take(queue);
    }
    return as_pointer(got);
}

WORKLOAD(mpmc) {
    queue = channel_of(128);
    each = n / 8;
    int64_t start = weft_now();
    CHECK(fan_out(16, producer_or_consumer) == n * (n - 1) / 2);
    report_each("mpmc", start, n);
    weft_chan_free(queue);
}

static struct {
    weft_mutex mutex;
    uint64_t value;
} counter;

static void *incrementer(void *unused) {
    (void)unused;
    for (uint64_t i = 0, count = each; i < count; i++) {
        CHECK(weft_mutex_lock(&counter.mutex) == 0);
        counter.value++;
        if (i % 64 == 63) weft_yield();
        CHECK(weft_mutex_unlock(&counter.mutex) == 0);
    }
    return NULL;
}

WORKLOAD(mutex) {
    counter.value = 0;
    each = n / 100;
    int64_t start = weft_now();
    fan_out(100, incrementer);
    CHECK(counter.value == n);
    report_each("mutex", start, n);
}
