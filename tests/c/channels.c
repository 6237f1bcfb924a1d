/* Channels and select. */
#include "fixtures.h"

#define UNBOUNDED (-1)

static weft_chan *chan;

static weft_chan *channel(size_t item_size, int capacity) {
    weft_chan *made = NULL;
    CHECK_OK(capacity == UNBOUNDED ? weft_chan_new_unbounded(&made, item_size)
                                   : weft_chan_new(&made, item_size, (size_t)capacity));
    return made;
}

static uint64_t draw(uint64_t *state) {
    *state = *state * 6364136223846793005u + 1442695040888963407u;
    return *state >> 33;
}

enum { LARGEST_ITEM = 5000 };

static void fill(unsigned char *item, size_t size, int number) {
    for (size_t i = 0; i < size; i++) item[i] = (unsigned char)(number * 7 + (number >> 8) + (int)i);
}

/* The plain queue holds the numbers from `taken` up to `given`. */
static void compare_with_a_plain_queue(uint64_t seed) {
    static const size_t sizes[] = {0, 1, 3, 8, 16, 24, LARGEST_ITEM};
    static const int capacities[] = {0, 1, 2, 7, 64, UNBOUNDED, UNBOUNDED};
    uint64_t state = seed;
    size_t size = sizes[draw(&state) % 7];
    int capacity = capacities[draw(&state) % 7], given = 0, taken = 0, closed = 0;
    weft_chan *queue = channel(size, capacity);
    unsigned char item[LARGEST_ITEM + 1], expected[LARGEST_ITEM];
    for (int step = 0; step < 3000; step++) {
        uint64_t choice = draw(&state) % 10000;
        bool sends = choice < (step / 300 % 2 ? 3000u : 7000u), selects = draw(&state) % 4 == 0;
        int want = sends ? (closed                      ? -EPIPE
                            : given - taken == capacity ? -ETIMEDOUT
                                                        : 0)
                         : (given > taken ? 0
                            : closed      ? -EPIPE
                                          : -ETIMEDOUT);
        fill(item, size + 1, given);
        unsigned char sentinel = item[size];
        weft_case one = {.kind = sends ? WEFT_CASE_SEND : WEFT_CASE_RECV, .chan = queue, .item = item};
        int got = selects ? weft_select(&one, 1, 0)
                  : sends ? weft_chan_send(queue, item, 0)
                          : weft_chan_recv(queue, item, 0);
        if (selects && got == 0) got = one.result;
        if (got != want) FAIL("seed %d, step %d: got %d, not %d", (int)seed, step, got, want);
        fill(expected, size, got == 0 && !sends ? taken++ : given);
        given += got == 0 && sends;
        if (memcmp(item, expected, size) != 0 || item[size] != sentinel)
            FAIL("seed %d, step %d: wrong item", (int)seed, step);
        CHECK_EQ(weft_chan_len(queue), given - taken);
        if (choice < 3) CHECK_EQ(weft_chan_close(queue), closed++ ? -EPIPE : 0);
    }
    weft_chan_free(queue);
}

TEST_BOTH(a_channel_behaves_like_a_plain_queue) {
    for (uint64_t seed = 1; seed <= 100; seed++) compare_with_a_plain_queue(seed);
}

TEST(bad_arguments_are_refused) {
    int item = 0;
    CHECK_EQ(weft_chan_new(NULL, 8, 1), -EINVAL);
    CHECK_EQ(weft_chan_new(&chan, 8, SIZE_MAX), -EINVAL);
    CHECK_EQ(weft_chan_new(&chan, SIZE_MAX / 2 + 2, 2), -EINVAL);
    CHECK_EQ(weft_chan_new(&chan, SIZE_MAX, 0), -EINVAL);
    CHECK_EQ(weft_chan_new(&chan, 1, SIZE_MAX / 4), -ENOMEM);
    CHECK(chan == NULL);
    CHECK_EQ(weft_chan_send(NULL, &item, 0), -EINVAL);
    CHECK_EQ(weft_chan_close(NULL), -EINVAL);
    weft_chan_free(NULL);
    chan = channel(sizeof item, 1);
    CHECK_EQ(weft_chan_send(chan, NULL, 0), -EINVAL);
    CHECK_EQ(weft_chan_send(chan, &item, -2), -EINVAL);
    weft_case cases[] = {{.kind = WEFT_CASE_SEND, .chan = chan, .item = &item}, {.kind = 99}};
    CHECK_EQ(weft_select(cases, 2, 0), -EINVAL);
    CHECK_EQ(weft_select(cases, SIZE_MAX, 0), -EINVAL);
    CHECK_EQ(weft_select(NULL, 1, 0), -EINVAL);
    CHECK_EQ(weft_chan_len(chan), 0);
    CHECK_OK(weft_chan_send(channel(0, 1), NULL, 0));
}

static void *send_number(void *number) { return AS_POINTER(weft_chan_send(chan, &number, WEFT_FOREVER)); }

static void *receive_number(void *number) {
    int result = weft_chan_recv(chan, &number, WEFT_FOREVER);
    return result < 0 ? AS_POINTER(result) : number;
}

static weft_thread parked(weft_fn body, intptr_t arg) {
    weft_thread thread = spawn(body, AS_POINTER(arg));
    AWAIT(is(thread, "parked"));
    return thread;
}

TEST_BOTH(waiters_are_served_in_order) {
    for (int capacity = 0; capacity < 3; capacity++) {
        weft_thread threads[6];
        chan = channel(sizeof(void *), capacity);
        for (int i = 0; i < capacity; i++) CHECK_OK(send_number(AS_POINTER(i)));
        for (int i = 0; i < 6; i++) threads[i] = parked(send_number, capacity + i);
        for (int i = 0; i < capacity + 6; i++) CHECK_EQ(receive_number(NULL), i);
        for (int i = 0; i < 6; i++) CHECK_OK(join(threads[i]));
        for (int i = 0; i < 6; i++) threads[i] = parked(receive_number, 0);
        for (int i = 0; i < 6; i++) CHECK_OK(send_number(AS_POINTER(i)));
        for (int i = 0; i < 6; i++) CHECK_EQ(join(threads[i]), i);
        weft_chan_free(chan);
    }
}

TEST_BOTH(closing_fails_the_waiters_and_keeps_the_items) {
    chan = channel(sizeof(void *), 1);
    CHECK_OK(send_number(AS_POINTER(5)));
    weft_thread thread = parked(send_number, 6);
    CHECK_OK(weft_chan_close(chan));
    CHECK_EQ(join(thread), -EPIPE);
    CHECK_EQ(receive_number(NULL), 5);
    CHECK_EQ(receive_number(NULL), -EPIPE);
    weft_chan_free(chan);
    chan = channel(sizeof(void *), 0);
    thread = parked(receive_number, 0);
    CHECK_OK(weft_chan_close(chan));
    weft_chan_free(chan);
    CHECK_EQ(join(thread), -EPIPE);
}

TEST_BOTH(select_is_fair_among_the_ready_cases) {
    int chosen[6] = {0};
    weft_chan *ready = channel(0, UNBOUNDED), *empty = channel(0, 1);
    weft_case cases[6];
    for (int i = 0; i < 6; i++) cases[i] = (weft_case){.kind = WEFT_CASE_RECV, .chan = empty};
    cases[0] = cases[1] = cases[5] = (weft_case){.kind = WEFT_CASE_SEND, .chan = ready};
    cases[2].kind = WEFT_CASE_NONE;
    for (int i = 0; i < 30000; i++) {
        int index = weft_select(cases, 6, WEFT_FOREVER);
        CHECK_GE(index, 0);
        chosen[index]++;
    }
    for (int i = 0; i < 6; i++) CHECK_LT(abs(chosen[i] - (cases[i].chan == ready ? 10000 : 0)), 600);
    CHECK_EQ(weft_chan_len(ready), 30000);
}

TEST_BOTH(a_select_does_not_meet_itself) {
    int item = 1;
    chan = channel(sizeof item, 0);
    weft_case cases[] = {{.kind = WEFT_CASE_SEND, .chan = chan, .item = &item},
                         {.kind = WEFT_CASE_RECV, .chan = chan, .item = &item}};
    int64_t start = weft_now();
    CHECK_EQ(weft_select(cases, 2, 3 * MS), -ETIMEDOUT);
    CHECK_GE(weft_now() - start, 3 * MS);
    CHECK_EQ(weft_select(NULL, 0, MS), -ETIMEDOUT);
    CHECK_EQ(weft_chan_recv(chan, &item, 0), -ETIMEDOUT);
}

enum { WIDE = 300 };
static weft_case wide[WIDE];

static void *select_widely(void *timeout) { return AS_POINTER(weft_select(wide, WIDE, (intptr_t)timeout)); }

TEST_BOTH(a_waiting_select_does_one_case_only) {
    intptr_t item = 0, given = 9;
    weft_future future = {0};
    for (int i = 0; i < WIDE; i++)
        wide[i] = (weft_case){.kind = WEFT_CASE_RECV, .chan = channel(sizeof item, 0), .item = &item};
    wide[7] = (weft_case){.kind = WEFT_CASE_FUTURE, .item = &future};
    weft_thread thread = parked(select_widely, WEFT_FOREVER);
    CHECK_OK(weft_chan_send(wide[200].chan, &given, 0));
    CHECK_EQ(weft_chan_send(wide[100].chan, &given, 0), -ETIMEDOUT);
    CHECK_EQ(join(thread), 200);
    CHECK_EQ(item, 9);
    CHECK_EQ(cancel_and_join(parked(select_widely, INT64_MAX)), -ECANCELED);
    thread = parked(select_widely, WEFT_FOREVER);
    CHECK_OK(weft_future_fail(&future, -EIO));
    CHECK_EQ(join(thread), 7);
    CHECK_EQ(wide[7].result, -EIO);
    wide[7].kind = WEFT_CASE_NONE;
    thread = parked(select_widely, WEFT_FOREVER);
    CHECK_OK(weft_chan_close(wide[0].chan));
    CHECK_EQ(join(thread), 0);
    CHECK_EQ(wide[0].result, -EPIPE);
}

static void *send_or_receive(void *arg) {
    (void)arg;
    intptr_t out = 1, in = 0, balance = 0;
    weft_case cases[] = {{.kind = WEFT_CASE_SEND, .chan = chan, .item = &out},
                         {.kind = WEFT_CASE_RECV, .chan = chan, .item = &in}};
    for (; out <= 20000; out++) {
        int index = weft_select(cases, 2, WEFT_FOREVER);
        CHECK_GE(index, 0);
        balance += index == 0 ? out : -in;
    }
    return AS_POINTER(balance);
}

TEST_BOTH(two_selects_meet_at_a_rendezvous) {
    chan = channel(sizeof(intptr_t), 0);
    weft_thread other = spawn(send_or_receive, NULL);
    intptr_t balance = (intptr_t)send_or_receive(NULL);
    CHECK_EQ(balance + join(other), 0);
}

/* A channel that one carrier has used for long takes another path. */
static void use_for_long_then_cancel(void) {
    intptr_t item = 7;
    chan = channel(sizeof item, 2);
    CHECK_OK(weft_chan_send(chan, &item, 0));
    for (int i = 0; i < 5000; i++) {
        CHECK_OK(weft_chan_send(chan, &item, WEFT_FOREVER));
        CHECK_OK(weft_chan_recv(chan, &item, WEFT_FOREVER));
    }
    CHECK_OK(weft_cancel(weft_self()));
    CHECK_EQ(weft_chan_recv(chan, &item, WEFT_FOREVER), -ECANCELED);
    CHECK_EQ(weft_chan_send(chan, &item, WEFT_FOREVER), -ECANCELED);
}

TEST(a_cancelled_thread_moves_no_item_through_a_busy_channel) {
    run_virtual(use_for_long_then_cancel);
    intptr_t item = 0;
    CHECK_OK(weft_chan_recv(chan, &item, 0));
    CHECK_EQ(item, 7);
    CHECK_EQ(weft_chan_recv(chan, &item, 0), -ETIMEDOUT);
}
