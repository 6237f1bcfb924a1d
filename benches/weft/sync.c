/* Channels and locks. */
#include "bench.h"

/* How many operations each thread of the current round does. */
static uint64_t each;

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

static weft_chan *lanes[4];

static void *lane_producer(void *arg) {
    uint64_t id = as_number(arg), count = each;
    for (uint64_t i = 0; i < count; i++) put(lanes[id], id * count + i);
    return NULL;
}

WORKLOAD(select) {
    uint64_t value = 0, sum = 0;
    weft_case cases[4];
    for (int i = 0; i < 4; i++) {
        lanes[i] = channel_of(16);
        cases[i] = (weft_case){.kind = WEFT_CASE_RECV, .chan = lanes[i], .item = &value};
    }
    each = n / 4;
    int64_t start = weft_now();
    weft_thread *producers = start_all(4, lane_producer);
    for (uint64_t i = 0; i < n; i++) {
        CHECK(weft_select(cases, 4, WEFT_FOREVER) >= 0);
        sum += value;
    }
    join_all(producers, 4);
    CHECK(sum == n * (n - 1) / 2);
    report_each("select", start, n);
    for (int i = 0; i < 4; i++) weft_chan_free(lanes[i]);
}

static struct {
    weft_mutex mutex;
    weft_cond not_full, not_empty;
    uint64_t items[16], taken, given;
} ring;

static void *ring_user(void *arg) {
    uint64_t id = as_number(arg), count = each, got = 0;
    for (uint64_t i = 0; i < count; i++) {
        CHECK(weft_mutex_lock(&ring.mutex) == 0);
        if (id < 4) {
            while (ring.given - ring.taken == 16)
                CHECK(weft_cond_wait(&ring.not_full, &ring.mutex, WEFT_FOREVER) == 0);
            ring.items[ring.given++ % 16] = id * count + i;
            CHECK(weft_cond_signal(&ring.not_empty) == 0);
        } else {
            while (ring.given == ring.taken)
                CHECK(weft_cond_wait(&ring.not_empty, &ring.mutex, WEFT_FOREVER) == 0);
            got += ring.items[ring.taken++ % 16];
            CHECK(weft_cond_signal(&ring.not_full) == 0);
        }
        CHECK(weft_mutex_unlock(&ring.mutex) == 0);
    }
    return as_pointer(got);
}

WORKLOAD(cond) {
    each = n / 4;
    int64_t start = weft_now();
    CHECK(fan_out(8, ring_user) == n * (n - 1) / 2);
    report_each("cond", start, n);
}

static struct {
    weft_rwlock lock;
    uint64_t first, second;
} pair;

static void *reader_and_writer(void *unused) {
    (void)unused;
    for (uint64_t i = 0, count = each; i < count; i++) {
        if (i % 10 == 9) {
            CHECK(weft_rwlock_write(&pair.lock) == 0);
            pair.first++;
            if (i % 64 == 63) weft_yield();
            pair.second++;
            CHECK(weft_rwlock_write_unlock(&pair.lock) == 0);
        } else {
            CHECK(weft_rwlock_read(&pair.lock) == 0);
            uint64_t first = pair.first;
            if (i % 64 == 63) weft_yield();
            CHECK(pair.second == first);
            CHECK(weft_rwlock_read_unlock(&pair.lock) == 0);
        }
    }
    return NULL;
}

WORKLOAD(rwlock) {
    pair.first = pair.second = 0;
    each = n / 100;
    int64_t start = weft_now();
    fan_out(100, reader_and_writer);
    CHECK(pair.first == each / 10 * 100 && pair.second == pair.first);
    report_each("rwlock", start, n);
}

static weft_chan *pipes[5];

/* 0 is the source, 1 to 4 are the stages, and 5 is the sink. */
static void *pipeline_part(void *arg) {
    uint64_t id = as_number(arg), value, mixed = 0;
    if (id == 0) {
        for (uint64_t i = 1; i <= each; i++) put(pipes[0], i);
    } else {
        while (weft_chan_recv(pipes[id - 1], &value, WEFT_FOREVER) == 0) {
            if (id < 5)
                put(pipes[id], stir(value, 1000));
            else
                mixed ^= value;
        }
    }
    if (id < 5) CHECK(weft_chan_close(pipes[id]) == 0);
    return as_pointer(mixed);
}

WORKLOAD(pipeline) {
    uint64_t inputs = 0;
    for (uint64_t i = 1; i <= n; i++) inputs ^= i;
    for (int i = 0; i < 5; i++) pipes[i] = channel_of(64);
    each = n;
    int64_t start = weft_now();
    CHECK(fan_out(6, pipeline_part) == stir(inputs, 4000));
    report_each("pipeline", start, n);
    for (int i = 0; i < 5; i++) weft_chan_free(pipes[i]);
}
