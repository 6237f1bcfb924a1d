/* Steps on the objects that a program's threads share, and the books that they must agree with. */
#include "stress.h"

enum { CHANNELS = 5, ITEMS = 1 << 20, PERMITS = 4, STREAMS = 2, CHUNK = 3000 };

/* The last channel carries all three words, and the others only the first. */
typedef struct item {
    uint64_t number, copies[2];
} item;

static weft_chan *channels[CHANNELS];
static _Atomic uint64_t items_made;
/* Sends less receives. */
static _Atomic int8_t balance[ITEMS];

static item new_item(void) {
    uint64_t number = items_made++;
    CHECK_LT(number, ITEMS);
    return (item){number, {~number, number * 3}};
}

static void book_receipt(int channel, const item *got) {
    CHECK(got->number < items_made);
    if (channel == CHANNELS - 1) CHECK(got->copies[0] == ~got->number && got->copies[1] == got->number * 3);
    CHECK_GE(--balance[got->number], -1);
}

static void send_item(actor *self) {
    item sent = new_item();
    if (WENT(weft_chan_send(channels[draw(self, CHANNELS)], &sent, brief(self)))) balance[sent.number]++;
}

static void receive_item(actor *self) {
    item got;
    int channel = draw(self, CHANNELS);
    if (WENT(weft_chan_recv(channels[channel], &got, brief(self)))) book_receipt(channel, &got);
}

static struct stream {
    weft_socket ends[2];
    weft_mutex turns[2];
    uint64_t written, read;
} streams[STREAMS];

static void select_items(actor *self) {
    weft_case cases[10];
    item items[10];
    int chosen_channels[10], count = 1 + draw(self, 10);
    for (int i = 0; i < count; i++) {
        static const uint32_t kinds[] = {WEFT_CASE_SEND, WEFT_CASE_RECV, WEFT_CASE_RECV, WEFT_CASE_READABLE};
        chosen_channels[i] = draw(self, CHANNELS);
        cases[i] = (weft_case){.kind = kinds[draw(self, COUNT_OF(kinds))],
                               .chan = channels[chosen_channels[i]],
                               .item = &items[i],
                               .handle = streams[draw(self, STREAMS)].ends[1]};
        if (cases[i].kind == WEFT_CASE_SEND) items[i] = new_item();
    }
    int chosen = weft_select(cases, count, brief(self));
    if (!WENT(chosen)) return;
    CHECK_OK(cases[chosen].result);
    if (cases[chosen].kind == WEFT_CASE_SEND) balance[items[chosen].number]++;
    if (cases[chosen].kind == WEFT_CASE_RECV) book_receipt(chosen_channels[chosen], &items[chosen]);
}

static uint8_t byte_at(uint64_t place) { return (uint8_t)(place % 251); }

static void write_bytes(actor *self) {
    struct stream *stream = &streams[draw(self, STREAMS)];
    uint8_t bytes[CHUNK];
    size_t len = 1 + draw(self, CHUNK);
    if (!WENT(weft_mutex_lock_for(&stream->turns[0], brief(self)))) return;
    for (size_t i = 0; i < len; i++) bytes[i] = byte_at(stream->written + i);
    ptrdiff_t count = weft_socket_write(stream->ends[0], bytes, len, brief(self));
    if (WENT(count)) stream->written += count;
    CHECK_OK(weft_mutex_unlock(&stream->turns[0]));
}

static bool read_from(struct stream *stream, size_t len, int64_t timeout) {
    uint8_t bytes[CHUNK];
    ptrdiff_t count = weft_socket_read(stream->ends[1], bytes, len, timeout);
    if (!WENT(count)) return false;
    for (ptrdiff_t i = 0; i < count; i++) CHECK_EQ(bytes[i], byte_at(stream->read++));
    return count > 0;
}

static void read_bytes(actor *self) {
    struct stream *stream = &streams[draw(self, STREAMS)];
    if (!WENT(weft_mutex_lock_for(&stream->turns[1], brief(self)))) return;
    read_from(stream, 1 + draw(self, CHUNK), brief(self));
    CHECK_OK(weft_mutex_unlock(&stream->turns[1]));
}

/* What a thread does while it holds something. */
static void linger(actor *self) {
    uint64_t choice = draw(self, 16);
    if (choice == 0) WENT(weft_sleep(draw(self, 50 * US)));
    if (choice > 10) weft_yield();
}

static int64_t brief_or_not(actor *self) { return draw(self, 2) ? brief(self) : WEFT_FOREVER; }

static weft_sem permits;
static atomic_int permits_out;

static void hold_permits(actor *self) {
    int count = 1 + draw(self, PERMITS);
    if (!WENT(weft_sem_acquire(&permits, count, brief_or_not(self)))) return;
    CHECK_LE(permits_out += count, PERMITS);
    linger(self);
    permits_out -= count;
    CHECK_OK(weft_sem_release(&permits, count));
}

static struct {
    weft_mutex mutex;
    weft_cond changed;
    uint64_t count;
    _Atomic uint64_t expected;
} counter;

static void count_under_the_mutex(actor *self) {
    bool is_timed = draw(self, 2);
    if (!WENT(is_timed ? weft_mutex_lock_for(&counter.mutex, brief(self)) : weft_mutex_lock(&counter.mutex)))
        return;
    if (draw(self, 4) == 0) WENT(weft_cond_wait(&counter.changed, &counter.mutex, brief(self)));
    uint64_t seen = counter.count;
    linger(self);
    counter.count = seen + 1;
    counter.expected++;
    CHECK_OK(draw(self, 4) ? weft_cond_signal(&counter.changed) : weft_cond_broadcast(&counter.changed));
    CHECK_OK(weft_mutex_unlock(&counter.mutex));
}

/* Long enough to earn a carrier the lock's bias, which others must then take away. */
static void count_in_a_rush(actor *self) {
    for (int left = draw(self, 8) ? 0 : 3000; left > 0; left--) {
        CHECK_OK(weft_mutex_lock(&counter.mutex));
        counter.count++;
        CHECK_OK(weft_mutex_unlock(&counter.mutex));
        counter.expected++;
    }
}

static struct {
    weft_rwlock lock;
    uint64_t first, second;
} pair;

static void use_the_pair(actor *self) {
    if (draw(self, 4) == 0) {
        if (!WENT(weft_rwlock_write_for(&pair.lock, brief_or_not(self)))) return;
        pair.first++;
        linger(self);
        pair.second++;
        CHECK_OK(weft_rwlock_write_unlock(&pair.lock));
    } else if (WENT(weft_rwlock_read_for(&pair.lock, brief_or_not(self)))) {
        uint64_t first = pair.first;
        linger(self);
        CHECK_EQ(pair.second, first);
        CHECK_OK(weft_rwlock_read_unlock(&pair.lock));
    }
}

static weft_barrier barrier;
/* Those who have passed, with 3 off for each who came last. */
static atomic_int meetings;

static void meet(actor *self) {
    int result = weft_barrier_wait(&barrier, 3, brief(self));
    if (WENT(result)) meetings += 1 - 3 * result;
}

static void sleep_briefly(actor *self) {
    int64_t span = brief(self), start = weft_now();
    if (WENT(weft_sleep(span))) CHECK_GE(weft_now() - start, span);
}

static void *block(void *span) {
    os_sleep((intptr_t)span);
    return span;
}

static void hold_an_os_thread(actor *self) {
    void *span = AS_POINTER(draw(self, 64) ? brief(self) : 6 * MS), *result = NULL;
    switch (draw(self, 16)) {
    case 0:
        block(span);
        break;
    case 1:
        CHECK_OK(weft_blocking_enter());
        block(span);
        CHECK_OK(weft_blocking_leave());
        break;
    case 2: {
        CHECK_OK(weft_pin_enter());
        pid_t os_thread = gettid();
        draw(self, 2) ? receive_item(self) : send_item(self);
        CHECK_EQ(gettid(), os_thread);
        CHECK_OK(weft_pin_leave());
        break;
    }
    case 3:
        CHECK_OK(weft_blocking(block, span, &result));
        CHECK(result == span);
        break;
    default: {
        CHECK_OK(weft_stay_enter());
        pid_t os_thread = gettid();
        hold_permits(self);
        CHECK_EQ(gettid(), os_thread);
        CHECK_OK(weft_stay_leave());
    }
    }
}

void use_shared(actor *self) {
    static void (*const steps[])(actor *) = {
        send_item,       send_item,    receive_item, receive_item,  select_items,
        select_items,    write_bytes,  read_bytes,   hold_permits,  count_under_the_mutex,
        count_in_a_rush, use_the_pair, meet,         sleep_briefly, hold_an_os_thread,
        linger,
    };
    int mark = errno = 1000 + draw(self, 1000);
    steps[draw(self, COUNT_OF(steps))](self);
    CHECK_EQ(errno, mark);
    atomic_fetch_add_explicit(&steps_taken, 1, memory_order_relaxed);
}

void open_shared(void) {
    static const size_t capacities[] = {0, 1, 8};
    for (int i = 0; i < 3; i++) CHECK_OK(weft_chan_new(&channels[i], sizeof(uint64_t), capacities[i]));
    CHECK_OK(weft_chan_new_unbounded(&channels[3], sizeof(uint64_t)));
    CHECK_OK(weft_chan_new(&channels[4], sizeof(item), 2));
    for (int i = 0; i < STREAMS; i++) CHECK_OK(weft_socket_pair(streams[i].ends));
    CHECK_OK(weft_sem_release(&permits, PERMITS));
}

void close_shared(void) {
    for (int i = 0; i < CHANNELS; i++) {
        CHECK_OK(weft_chan_close(channels[i]));
        for (item got; weft_chan_recv(channels[i], &got, 0) == 0;) book_receipt(i, &got);
        weft_chan_free(channels[i]);
    }
    for (uint64_t number = 0; number < items_made; number++) CHECK_EQ(balance[number], 0);
    items_made = 0;
    for (struct stream *stream = streams; stream < streams + STREAMS; stream++) {
        CHECK_OK(weft_socket_close(stream->ends[0]));
        while (read_from(stream, CHUNK, WEFT_FOREVER)) continue;
        CHECK_EQ(stream->read, stream->written);
        CHECK_OK(weft_socket_close(stream->ends[1]));
    }
    CHECK_OK(weft_sem_acquire(&permits, PERMITS, 0));
    CHECK_EQ(weft_sem_acquire(&permits, 1, 0), -ETIMEDOUT);
    CHECK_EQ(counter.count, counter.expected);
    CHECK_EQ(meetings, 0);
}
