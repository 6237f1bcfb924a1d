/* Compact threads. Most cases run more of them than there are shared stacks, so frames are overwritten. */
#include "hosting.h"
#include "sockets.h"

#include <fcntl.h>
#include <fenv.h>
#include <stdatomic.h>
#include <stdio.h>

#define COMPACT(fn, arg, ...) SPAWN(fn, arg, .flags = WEFT_SPAWN_COMPACT, __VA_ARGS__)

enum { CROWD = ON_WINDOWS ? 150 : 600 };

static weft_thread *start_crowd(weft_fn body, int count, weft_runtime *runtime) {
    weft_thread *threads = malloc(count * sizeof *threads);
    for (int i = 0; i < count; i++) threads[i] = COMPACT(body, AS_POINTER(i), .runtime = runtime);
    return threads;
}

/* Each returns its own number. */
static void join_crowd(weft_thread *threads, int count) {
    for (int i = 0; i < count; i++) CHECK_EQ(join(threads[i]), i);
    free(threads);
}

static void run_crowd(weft_fn body) { join_crowd(start_crowd(body, CROWD, NULL), CROWD); }

typedef struct parcel {
    intptr_t words[9];
} parcel;

static parcel parcel_of(intptr_t number) {
    parcel made;
    for (int i = 0; i < COUNT_OF(made.words); i++) made.words[i] = number * 31 + i;
    return made;
}

static void check_parcel(const volatile parcel *got, intptr_t number) {
    for (int i = 0; i < COUNT_OF(got->words); i++) CHECK_EQ(got->words[i], number * 31 + i);
}

/* Frames */

static void descend(intptr_t number, int depth) {
    volatile parcel own = parcel_of(number + depth);
    const volatile parcel *volatile address = &own;
    if (depth > 0) descend(number, depth - 1);
    if (depth % 16 == 0) weft_yield();
    if (depth == 0) CHECK_OK(weft_sleep(MS));
    CHECK(address == &own);
    check_parcel(address, number + depth);
}

static void *wait_at_many_depths(void *number) {
    for (int round = 0; round < 3; round++) descend((intptr_t)number, ((intptr_t)number * 7 + round) % 100);
    return number;
}

TEST_ON(locals_keep_their_values_and_addresses, CARRIERS_ALL | KERNEL_NEW | KERNEL_OLD) {
    join_crowd(start_crowd(wait_at_many_depths, 5 * CROWD, NULL), 5 * CROWD);
}

static void *keep_ambient_state(void *number) {
    int mode = (intptr_t)number % 2 ? FE_UPWARD : FE_DOWNWARD;
    fesetround(mode);
    errno = (intptr_t)number;
    CHECK_OK(weft_sleep(MS));
    CHECK_EQ(errno, number);
    CHECK_EQ(fegetround(), mode);
    return number;
}

TEST(errno_and_rounding_are_its_own) { run_crowd(keep_ambient_state); }

static weft_waitgroup arrived;
static weft_event gate;

static void *wait_at_the_gate(void *number) {
    CHECK_OK(weft_waitgroup_done(&arrived));
    CHECK_OK(weft_event_wait(&gate, WEFT_FOREVER));
    return number;
}

static weft_thread *park_crowd(int count) {
    CHECK_OK(weft_waitgroup_add(&arrived, count));
    weft_thread *threads = start_crowd(wait_at_the_gate, count, NULL);
    CHECK_OK(weft_waitgroup_wait(&arrived, WEFT_FOREVER));
    return threads;
}

TEST_ON(a_parked_one_takes_at_most_420_bytes, CARRIERS_2 | KERNEL_NEW | KERNEL_OLD) {
    enum { COUNT = 300000 };
    join(spawn(echo, NULL));
    int64_t before = resident_bytes();
    weft_thread *threads = park_crowd(COUNT);
    CHECK_LE((resident_bytes() - before) / COUNT, 420);
    CHECK_OK(weft_event_set(&gate));
    join_crowd(threads, COUNT);
}

static int recurse(int depth) {
    volatile char frame[256] = {1};
    return depth < 0 ? 0 : recurse(depth + 1) + frame[0];
}

static void *overflow(void *arg) { return AS_POINTER(recurse((intptr_t)arg)); }

static void overflow_a_shared_stack(void) { join(COMPACT(overflow, NULL, .name = "deep")); }

TEST_ON(an_overflow_is_reported, CARRIERS_1 | KERNEL_NEW | KERNEL_OLD) {
    child_outcome outcome = run_child(overflow_a_shared_stack);
    CHECK_NE(outcome.signal, 0);
    CHECK_CONTAINS(outcome.errors, "deep");
}

static void *use_a_large_frame(void *number) {
    volatile char frame[600 * KIB];
    char *low, *high;
    CHECK_OK(weft_stack_bounds((void **)&low, (void **)&high));
    CHECK(low <= frame && frame + sizeof frame <= high);
    frame[0] = frame[sizeof frame - 1] = 7;
    CHECK_OK(weft_sleep(MS));
    CHECK_EQ(frame[0] + frame[sizeof frame - 1], 14);
    return number;
}

TEST(the_stack_size_is_honoured) {
    CHECK_EQ(join(COMPACT(use_a_large_frame, AS_POINTER(5), .stack_size = MIB)), 5);
}

/* Every call, with arguments on the caller's own stack */

static size_t item_size;

/* Each takes one item and gives one, and the partner parks as often as the caller does. */
static void *double_items(void *chan) {
    parcel item = {{0}};
    while (weft_chan_recv(chan, &item, WEFT_FOREVER) == 0) {
        CHECK_OK(weft_sleep(MS));
        for (int i = 0; i < COUNT_OF(item.words); i++) item.words[i] *= 2;
        CHECK_OK(weft_chan_send(chan, &item, WEFT_FOREVER));
    }
    return NULL;
}

static void check_doubled(const parcel *got, intptr_t number) {
    for (size_t i = 0; i < COUNT_OF(got->words); i++)
        CHECK_EQ(got->words[i], i < item_size / sizeof(intptr_t) ? 2 * (number * 31 + (intptr_t)i) : -1);
}

static void *use_a_channel(void *number) {
    weft_chan *chan;
    CHECK_OK(weft_chan_new(&chan, item_size, 0));
    parcel sent = parcel_of((intptr_t)number), got;
    memset(&got, -1, sizeof got);
    CHECK_EQ(weft_chan_recv(chan, &got, 100 * US), -ETIMEDOUT);
    weft_thread partner = COMPACT(double_items, chan);
    CHECK_OK(weft_chan_send(chan, &sent, WEFT_FOREVER));
    CHECK_OK(weft_chan_recv(chan, &got, WEFT_FOREVER));
    check_doubled(&got, (intptr_t)number);

    weft_case send[] = {{.kind = WEFT_CASE_NONE}, {.kind = WEFT_CASE_SEND, .chan = chan, .item = &sent}};
    weft_case receive[] = {{.kind = WEFT_CASE_RECV, .chan = chan, .item = &got}};
    memset(&got, -1, sizeof got);
    CHECK_EQ(weft_select(send, 2, WEFT_FOREVER), 1);
    CHECK_EQ(weft_select(receive, 1, WEFT_FOREVER), 0);
    check_doubled(&got, (intptr_t)number);

    CHECK_OK(weft_chan_close(chan));
    CHECK_EQ(weft_select(receive, 1, WEFT_FOREVER), 0);
    CHECK_EQ(receive[0].result, -EPIPE);
    check_doubled(&got, (intptr_t)number);
    join(partner);
    weft_chan_free(chan);
    return number;
}

TEST(channels_and_select_move_items_of_any_size) {
    size_t sizes[] = {0, sizeof(intptr_t), sizeof(parcel)};
    for (int i = 0; i < COUNT_OF(sizes); i++) item_size = sizes[i], run_crowd(use_a_channel);
}

static weft_chan *lanes[2];
static weft_future never_done;

static void *select_among_kinds(void *number) {
    parcel items[2];
    weft_case cases[] = {{.kind = WEFT_CASE_RECV, .chan = lanes[0], .item = &items[0]},
                         {.kind = WEFT_CASE_RECV, .chan = lanes[1], .item = &items[1]},
                         {.kind = WEFT_CASE_FUTURE, .item = &never_done}};
    int chosen = weft_select(cases, 3, WEFT_FOREVER);
    CHECK_LT((unsigned)chosen, 2);
    check_parcel(&items[chosen], chosen);
    return number;
}

TEST(a_select_fills_only_the_chosen_case) {
    for (int i = 0; i < 2; i++) CHECK_OK(weft_chan_new(&lanes[i], sizeof(parcel), 0));
    weft_thread *threads = start_crowd(select_among_kinds, CROWD, NULL);
    for (int i = 0; i < CROWD; i++) AWAIT(is(threads[i], "select"));
    for (int i = 0; i < CROWD; i++) {
        parcel item = parcel_of(i % 2);
        CHECK_OK(weft_chan_send(lanes[i % 2], &item, WEFT_FOREVER));
    }
    join_crowd(threads, CROWD);
}

static void *receive_until_cancelled(void *number) {
    parcel item = parcel_of((intptr_t)number);
    CHECK_EQ(weft_chan_recv(lanes[0], &item, WEFT_FOREVER), -ECANCELED);
    CHECK_EQ(weft_chan_send(lanes[0], &item, WEFT_FOREVER), -ECANCELED);
    CHECK_OK(weft_shield_enter());
    CHECK_EQ(weft_chan_recv(lanes[0], &item, MS), -ETIMEDOUT);
    CHECK_OK(weft_shield_leave());
    check_parcel(&item, (intptr_t)number);
    return number;
}

TEST(a_cancel_leaves_the_item_alone) {
    CHECK_OK(weft_chan_new(&lanes[0], sizeof(parcel), 0));
    weft_thread *threads = start_crowd(receive_until_cancelled, CROWD, NULL);
    for (int i = 0; i < CROWD; i++) CHECK_OK(weft_cancel(threads[i]));
    join_crowd(threads, CROWD);
}

static struct {
    weft_mutex mutex;
    weft_reentrant_mutex reentrant;
    weft_cond cond;
    weft_rwlock rwlock;
    weft_sem sem;
    weft_barrier barrier;
    weft_once once;
    weft_parker parkers[CROWD];
    weft_future futures[CROWD];
    int come, under_reentrant, under_rwlock, inits;
} shared;

static void *init_slowly(void *mark) {
    CHECK_OK(weft_sleep(MS));
    shared.inits += *(int *)mark;
    return NULL;
}

static void add_slowly(int *count) {
    int before = *count;
    weft_yield();
    *count = before + 1;
}

static void *use_primitives(void *number) {
    int own = (intptr_t)number, next = (own + 1) % CROWD, one = 1;
    CHECK_GE(weft_once_run(&shared.once, init_slowly, &one), 0);
    CHECK_OK(weft_mutex_lock(&shared.mutex));
    if (++shared.come == CROWD) CHECK_OK(weft_cond_broadcast(&shared.cond));
    while (shared.come < CROWD) CHECK_OK(weft_cond_wait(&shared.cond, &shared.mutex, WEFT_FOREVER));
    CHECK_OK(weft_mutex_unlock(&shared.mutex));
    CHECK_OK(weft_reentrant_mutex_lock(&shared.reentrant));
    add_slowly(&shared.under_reentrant);
    CHECK_OK(weft_reentrant_mutex_unlock(&shared.reentrant));
    CHECK_OK(weft_rwlock_write(&shared.rwlock));
    add_slowly(&shared.under_rwlock);
    CHECK_OK(weft_rwlock_write_unlock(&shared.rwlock));
    CHECK_OK(weft_sem_acquire(&shared.sem, 2, WEFT_FOREVER));
    weft_yield();
    CHECK_OK(weft_sem_release(&shared.sem, 2));
    CHECK_GE(weft_barrier_wait(&shared.barrier, CROWD, WEFT_FOREVER), 0);
    CHECK_OK(weft_unpark(&shared.parkers[next]));
    CHECK_OK(weft_park(&shared.parkers[own], WEFT_FOREVER));

    weft_future *both[] = {&never_done, &shared.futures[next]};
    void *value = NULL;
    CHECK_OK(weft_future_complete(&shared.futures[own], number));
    CHECK_EQ(weft_future_wait_any(both, 2, WEFT_FOREVER), 1);
    both[0] = &shared.futures[CROWD - 1 - own];
    CHECK_OK(weft_future_wait_all(both, 2, WEFT_FOREVER));
    CHECK_OK(weft_future_wait(both[1], &value, WEFT_FOREVER));
    CHECK_EQ(value, next);
    return number;
}

TEST(locks_counters_and_futures_work) {
    CHECK_OK(weft_sem_release(&shared.sem, 3));
    run_crowd(use_primitives);
    CHECK_EQ(shared.inits, 1);
    CHECK_EQ(shared.under_reentrant, CROWD);
    CHECK_EQ(shared.under_rwlock, CROWD);
}

static weft_key key;
static atomic_int destroyed, pieces;

static void destroy_after_a_wait(void *value) {
    CHECK_OK(weft_sleep(MS));
    destroyed += value != NULL;
}

static int fail_with_the_binding(void *unused) {
    void *value = unused;
    CHECK_OK(weft_sleep(MS));
    CHECK_OK(weft_bound(&key, &value));
    return -1 - (intptr_t)value;
}

static int count_pieces(void *unused, size_t begin, size_t end) {
    (void)unused;
    pieces += end - begin;
    return weft_sleep(100 * US);
}

static void *use_threads(void *number) {
    char name[16], seen[16];
    uint64_t counter = (intptr_t)number;
    weft_thread children[3];
    snprintf(name, sizeof name, "child-");
    weft_thread child = COMPACT(sleep_for, AS_POINTER(MS), .name = name, .name_counter = &counter);
    snprintf(name, sizeof name, "child-%d", (int)(intptr_t)number);
    CHECK_GE(weft_name(child, seen, sizeof seen), 1);
    CHECK_STR(seen, name);
    CHECK_EQ(join(child), 0);
    CHECK_OK(weft_spawn_batch(children, 3, echo, number, 1, NULL));
    for (int i = 0; i < 3; i++) CHECK_EQ(join(children[i]), (intptr_t)number + i);

    weft_scope *scope;
    weft_scope_options options = {
        .size = sizeof options, .limit = 1, .name = name, .deadline = weft_now() + AMPLE};
    int result = 0;
    CHECK_OK(weft_local_set(&key, &key));
    CHECK_OK(weft_bind(&key, number));
    CHECK_OK(weft_scope_open(&scope, &options));
    for (int i = 0; i < 2; i++)
        CHECK_OK(weft_scope_fork_with(scope, &children[i], fail_with_the_binding, NULL,
                                      SPAWN_OPTIONS(.flags = WEFT_SPAWN_COMPACT), WEFT_FOREVER));
    CHECK_OK(weft_scope_join(scope, &result, WEFT_FOREVER));
    CHECK_EQ(result, -1 - (intptr_t)number);
    CHECK_EQ(weft_scope_close(scope), result);
    CHECK_OK(weft_parallel_for_with(0, 3, 1, count_pieces, NULL, SPAWN_OPTIONS(.flags = WEFT_SPAWN_COMPACT)));
    return number;
}

TEST(spawns_scopes_and_thread_locals_work) {
    key.destructor = destroy_after_a_wait;
    run_crowd(use_threads);
    CHECK_EQ(destroyed, CROWD);
    CHECK_EQ(pieces, 3 * CROWD);
}

static void *connect_and_echo(void *port) {
    weft_socket socket;
    char host[] = LOOPBACK;
    CHECK_OK(weft_tcp_connect(&socket, host, (intptr_t)port, WEFT_FOREVER));
    echo_until_the_end(AS_POINTER(socket));
    return AS_POINTER(weft_socket_close(socket));
}

static void *use_sockets(void *number) {
    parcel sent = parcel_of((intptr_t)number), got;
    weft_socket listener = listen_on(LOOPBACK), socket;
    weft_thread partner = COMPACT(connect_and_echo, AS_POINTER(port_of(listener)));
    CHECK_OK(weft_socket_accept(listener, &socket, WEFT_FOREVER));
    weft_buffer halves[] = {{&sent, 8}, {&sent.words[1], sizeof sent - 8}};
    weft_case readable = {.kind = WEFT_CASE_READABLE, .handle = socket};
    weft_fd_wait descriptor = {.fd = weft_socket_fd(socket), .events = WEFT_READABLE};
    for (int way = 0; way < 3; way++) {
        memset(&got, 0, sizeof got);
        CHECK_EQ(weft_socket_writev(socket, halves, 2, WEFT_FOREVER), sizeof sent);
        if (way == 1) CHECK_EQ(weft_select(&readable, 1, WEFT_FOREVER), 0);
        if (way == 2) CHECK_EQ(weft_wait_fds(&descriptor, 1, WEFT_FOREVER), 1);
        read_exactly(socket, &got, sizeof got);
        check_parcel(&got, (intptr_t)number);
    }
    CHECK_EQ(descriptor.ready, WEFT_READABLE);
    close_both((connection){listener, socket});
    CHECK_EQ(join(partner), 0);

    weft_address own, from;
    CHECK_OK(weft_udp_bind(&socket, LOOPBACK, 0));
    CHECK_EQ(weft_socket_receive_from(socket, &got, sizeof got, &from, MS), -ETIMEDOUT);
    CHECK_EQ(weft_resolve(&own, 1, LOOPBACK, port_of(socket), WEFT_FOREVER), 1);
    CHECK_EQ(weft_socket_send_to(socket, &sent, sizeof sent, &own, WEFT_FOREVER), sizeof sent);
    CHECK_EQ(weft_socket_receive_from(socket, &got, sizeof got, &from, WEFT_FOREVER), sizeof got);
    CHECK_EQ(from.len, own.len);
    CHECK_OK(weft_socket_close(socket));
    return number;
}

TEST(sockets_work) {
    limit_descriptors(8 * CROWD);
    run_crowd(use_sockets);
}

static char path[] = "/tmp/weft-compact-XXXXXX";

static void *use_helpers(void *number) {
    parcel item = parcel_of((intptr_t)number), got;
    char own_path[sizeof path], host[] = "localhost";
    int64_t offset = (intptr_t)number * sizeof item;
    int file = weft_file_open(strcpy(own_path, path), O_RDWR, 0);
    CHECK_EQ(weft_file_write(file, &item, sizeof item, offset), sizeof item);
    CHECK_EQ(weft_file_read(file, &got, sizeof got, offset), sizeof got);
    CHECK_OK(weft_file_close(file));
    check_parcel(&got, (intptr_t)number);
    void *result = NULL;
    CHECK_OK(weft_blocking(echo, number, &result));
    CHECK(result == number);
    weft_address address;
    if ((intptr_t)number % 20 == 0) CHECK_GE(weft_resolve(&address, 1, host, 80, WEFT_FOREVER), 1);
    return number;
}

TEST(files_and_blocking_calls_work) {
    CHECK_OK(close(mkstemp(path)));
    run_crowd(use_helpers);
    CHECK_OK(unlink(path));
}

static atomic_bool is_blocking;

static void *block_for_a_while(void *number) {
    is_blocking = true;
    os_sleep(100 * MS);
    return number;
}

static void *sleep_a_second(void *number) {
    int64_t start = weft_now();
    CHECK_OK(weft_sleep(SECOND + (intptr_t)number));
    CHECK_EQ(weft_now() - start, SECOND + (intptr_t)number);
    return number;
}

TEST_ALONE(virtual_time_waits_for_one_whose_stack_is_in_use) {
    weft_runtime *runtime = hosted(WEFT_RUNTIME_MANUAL_TIME);
    weft_thread *threads = start_crowd(sleep_a_second, CROWD, runtime);
    CHECK_EQ(weft_runtime_run(runtime, AMPLE), CROWD);
    weft_thread blocker = COMPACT(block_for_a_while, NULL);
    AWAIT(is_blocking);
    CHECK_EQ(weft_runtime_run(runtime, WEFT_FOREVER), 0);
    join_crowd(threads, CROWD);
    join(blocker);
}

static void *block_at_times(void *number) {
    volatile parcel own = parcel_of((intptr_t)number);
    for (int i = 0; i < 3; i++) {
        CHECK_OK(weft_blocking_enter());
        os_sleep(MS);
        CHECK_OK(weft_blocking_leave());
        weft_yield();
        check_parcel(&own, (intptr_t)number);
    }
    return number;
}

/* The largest stacks are the fewest, so new threads find all of them in use. */
TEST(those_that_share_a_stack_take_turns_while_some_block) {
    weft_thread threads[40];
    for (int i = 0; i < 40; i++)
        threads[i] = SPAWN(block_at_times, AS_POINTER(i), .stack_size = 1024 * MIB,
                           .flags = WEFT_SPAWN_COMPACT | (i % 3 ? 0 : WEFT_SPAWN_STAY));
    for (int i = 0; i < 40; i++) CHECK_EQ(join(threads[i]), i);
}

static void *yield_until_all_have_woken(void *number) {
    static atomic_int woken;
    CHECK_OK(weft_sleep((intptr_t)number * 100 * US));
    for (woken++; woken < 12;) weft_yield();
    return number;
}

TEST(one_that_only_yields_lets_others_have_its_stack) {
    weft_thread threads[12];
    for (int i = 0; i < 12; i++)
        threads[i] = SPAWN(yield_until_all_have_woken, AS_POINTER(i), .stack_size = 1024 * MIB,
                           .flags = WEFT_SPAWN_COMPACT | (i % 2 ? 0 : WEFT_SPAWN_STAY));
    for (int i = 0; i < 12; i++) CHECK_EQ(join(threads[i]), i);
}

static weft_runtime *game;

static void *use_runtimes(void *number) {
    volatile parcel own = parcel_of((intptr_t)number);
    weft_runtime *back = NULL;
    CHECK_OK(weft_hop(game, &back));
    CHECK_OK(weft_next_frame());
    CHECK_EQ(weft_spawn(NULL, echo, &back), -EINVAL);
    CHECK_OK(weft_hop(back, NULL));
    CHECK_OK(weft_set_priority((intptr_t)number % 3 - 1));
    CHECK_OK(weft_stay_enter());
    pid_t home = gettid();
    CHECK_OK(weft_sleep(MS));
    CHECK_EQ(gettid(), home);
    CHECK_OK(weft_stay_leave());
    if ((intptr_t)number % 100 == 0) {
        CHECK_OK(weft_pin_enter());
        CHECK_OK(weft_sleep(MS));
        CHECK_OK(weft_pin_leave());
        weft_runtime *inner = NEW_RUNTIME(.carriers = 1);
        SPAWN(wait_for_cancel, NULL, .runtime = inner);
        free_runtime(inner);
        inner = hosted(0);
        CHECK_EQ(run_in(inner, sleep_for, AS_POINTER(MS)), 0);
        free_runtime(inner);
    }
    check_parcel(&own, (intptr_t)number);
    return number;
}

TEST(hopping_regions_and_runtimes_work) {
    game = hosted(0);
    weft_thread *threads = start_crowd(use_runtimes, CROWD, NULL);
    while (stats_of(NULL).live > 0) {
        CHECK_GE(weft_runtime_run(game, MS), 0);
        os_sleep(100 * US);
    }
    join_crowd(threads, CROWD);
    free_runtime(game);
}

static void *dump_all(void *unused) {
    char *text = unused;
    CHECK_OK(weft_dump(&text, WEFT_FORMAT_TEXT));
    return text;
}

TEST(a_dump_shows_frames_that_are_away) {
    weft_thread *threads = park_crowd(CROWD);
    for (int i = 0; i < CROWD; i++) AWAIT(is(threads[i], "parked"));
    char *text = (char *)join(COMPACT(dump_all, NULL));
    CHECK_CONTAINS(text, "wait_at_the_gate");
    CHECK_CONTAINS(text, "dump_all");
    weft_text_free(text);
    CHECK_OK(weft_event_set(&gate));
    join_crowd(threads, CROWD);
}

static void run_a_crowd_that_waits(void) { run_crowd(keep_ambient_state); }

TEST(the_child_of_a_fork_can_have_its_own) {
    weft_thread *threads = park_crowd(CROWD);
    CHECK_EXITED(run_child(run_a_crowd_that_waits), 0);
    CHECK_OK(weft_event_set(&gate));
    join_crowd(threads, CROWD);
}

/* Misuse */

static void ignore(void *unused) { (void)unused; }

static void *share_locals(void *other_runtime) {
    weft_mutex mutex = {0};
    struct {
        weft_reentrant_mutex reentrant;
        weft_cond cond;
        weft_rwlock rwlock;
        weft_once once;
        weft_sem sem;
        weft_waitgroup group;
        weft_event event;
        weft_barrier barrier;
        weft_parker parker;
        weft_future future;
    } own = {0};
    CHECK_EQ(weft_mutex_lock(&mutex), -EINVAL);
    CHECK_EQ(weft_mutex_lock_for(&mutex, 0), -EINVAL);
    CHECK_EQ(weft_reentrant_mutex_lock(&own.reentrant), -EINVAL);
    CHECK_OK(weft_mutex_lock(&shared.mutex));
    CHECK_EQ(weft_cond_wait(&own.cond, &shared.mutex, MS), -EINVAL);
    CHECK_OK(weft_mutex_unlock(&shared.mutex));
    CHECK_EQ(weft_rwlock_read(&own.rwlock), -EINVAL);
    CHECK_EQ(weft_rwlock_write(&own.rwlock), -EINVAL);
    CHECK_EQ(weft_once_run(&own.once, echo, NULL), -EINVAL);
    CHECK_EQ(weft_sem_acquire(&own.sem, 1, MS), -EINVAL);
    CHECK_EQ(weft_waitgroup_add(&own.group, 1), -EINVAL);
    CHECK_EQ(weft_waitgroup_wait(&own.group, MS), -EINVAL);
    CHECK_EQ(weft_event_wait(&own.event, MS), -EINVAL);
    CHECK_EQ(weft_barrier_wait(&own.barrier, 2, MS), -EINVAL);
    CHECK_EQ(weft_park(&own.parker, MS), -EINVAL);

    weft_future *future = &own.future;
    CHECK_EQ(weft_future_wait(future, NULL, MS), -EINVAL);
    CHECK_EQ(weft_future_wait_any(&future, 1, MS), -EINVAL);
    CHECK_EQ(weft_future_wait_all(&future, 1, MS), -EINVAL);
    CHECK_EQ(weft_select(&(weft_case){.kind = WEFT_CASE_FUTURE, .item = future}, 1, MS), -EINVAL);

    weft_scope *scope;
    CHECK_EQ(weft_spawn(NULL, echo, &own), -EINVAL);
    CHECK_EQ(weft_blocking(echo, &own, NULL), -EINVAL);
    CHECK_EQ(weft_spawn_with(NULL, echo, &own, SPAWN_OPTIONS(.runtime = other_runtime)), -EINVAL);
    CHECK_EQ(weft_spawn_batch(NULL, 2, echo, &own, 1, NULL), -EINVAL);
    CHECK_EQ(weft_parallel_for(0, 1, 0, count_pieces, &own), -EINVAL);
    CHECK_OK(weft_scope_open(&scope, NULL));
    CHECK_EQ(weft_scope_fork(scope, fail_with_the_binding, &own), -EINVAL);
    CHECK_OK(weft_scope_close(scope));
    CHECK_EQ(weft_runtime_on_wake(other_runtime, ignore, &own), -EINVAL);
    return NULL;
}

TEST(sharing_a_local_is_an_error) {
    weft_runtime *other = hosted(0);
    join(COMPACT(share_locals, other));
    CHECK_EQ(stats_of(other).spawned, 0);
    CHECK_EQ(stats_of(NULL).spawned, 1);
}

/* A stack of the thread's own making. Of the C libraries, only glibc has makecontext. */
#ifdef __GLIBC__
#include <ucontext.h>

enum { OWN_STACK_SIZE = 64 * KIB };
static weft_event all_have_moved;

static void wait_on_the_other_stack(void) {
    volatile parcel own = parcel_of(7);
    weft_yield();
    CHECK_OK(weft_event_wait(&all_have_moved, WEFT_FOREVER));
    check_parcel(&own, 7);
}

static void *move_to_another_stack(void *number) {
    volatile parcel own = parcel_of((intptr_t)number);
    char *stack = malloc(OWN_STACK_SIZE);
    ucontext_t here, there;
    CHECK_OK(getcontext(&there));
    there.uc_stack = (stack_t){.ss_sp = stack, .ss_size = OWN_STACK_SIZE};
    there.uc_link = &here;
    makecontext(&there, wait_on_the_other_stack, 0);
    CHECK_OK(swapcontext(&here, &there));
    check_parcel(&own, (intptr_t)number);
    free(stack);
    return number;
}

static void check_range(void *count, weft_thread thread, void *low, void *high) {
    CHECK(thread != 0 && (char *)high - (char *)low <= 256 * KIB);
    ++*(int *)count;
}

TEST_ALONE(a_thread_may_wait_on_a_stack_of_its_own_making) {
    weft_runtime *runtime = hosted(0);
    weft_thread threads[CROWD];
    for (int i = 0; i < CROWD; i++)
        threads[i] = SPAWN(move_to_another_stack, AS_POINTER(i), .flags = i ? WEFT_SPAWN_COMPACT : 0,
                           .stack_size = 32 * KIB, .runtime = runtime);
    CHECK_EQ(weft_runtime_run(runtime, AMPLE), CROWD);
    for (int i = 0; i < CROWD; i++) CHECK(is(threads[i], "parked"));
    int ranges = 0;
    CHECK_OK(weft_walk_stacks(check_range, &ranges));
    CHECK_GE(ranges, CROWD);
    char *text;
    CHECK_OK(weft_dump(&text, WEFT_FORMAT_TEXT));
    weft_text_free(text);
    CHECK_OK(weft_event_set(&all_have_moved));
    for (int i = 0; i < CROWD; i++) CHECK_EQ(run_and_join(runtime, threads[i]), i);
    free_runtime(runtime);
}
#endif
