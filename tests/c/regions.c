/* Stay, pin and blocking regions, and checkpoints. */
#include "fixtures.h"

#include <pthread.h>
#include <stdatomic.h>

static pthread_mutex_t os_lock;
static int inside, entries, depth;

static void *park_under_the_os_lock(void *arg) {
    for (int round = 0; round < 10; round++) {
        CHECK_OK(weft_pin_enter());
        for (int i = 0; i < depth; i++) CHECK_OK(pthread_mutex_lock(&os_lock));
        CHECK_EQ(++inside, 1);
        CHECK_OK(weft_sleep(200 * US));
        weft_yield();
        join(spawn(echo, NULL));
        inside--, entries++;
        for (int i = 0; i < depth; i++) CHECK_OK(pthread_mutex_unlock(&os_lock));
        CHECK_OK(weft_pin_leave());
        weft_yield();
    }
    return arg;
}

static void make_os_lock(int type, int times) {
    pthread_mutexattr_t attributes;
    CHECK_OK(pthread_mutexattr_init(&attributes));
    CHECK_OK(pthread_mutexattr_settype(&attributes, type));
    CHECK_OK(pthread_mutex_init(&os_lock, &attributes));
    depth = times;
}

static void contend_for_an_os_lock(int type, int times) {
    make_os_lock(type, times);
    weft_thread threads[12];
    for (int i = 0; i < COUNT_OF(threads); i++) threads[i] = spawn(park_under_the_os_lock, NULL);
    for (int i = 0; i < COUNT_OF(threads); i++) join(threads[i]);
    CHECK_EQ(entries, 10 * COUNT_OF(threads));
}

TEST(a_pinned_thread_may_wait_under_an_os_lock) { contend_for_an_os_lock(PTHREAD_MUTEX_ERRORCHECK, 1); }

TEST(a_recursive_os_lock_still_excludes) { contend_for_an_os_lock(PTHREAD_MUTEX_RECURSIVE, 2); }

static weft_event reported;

static void *hold_the_os_lock_until_reported(void *arg) {
    CHECK_OK(weft_pin_enter());
    for (int i = 0; i < depth; i++) CHECK_OK(pthread_mutex_lock(&os_lock));
    CHECK_EQ(++inside, 1);
    CHECK_OK(weft_event_wait(&reported, WEFT_FOREVER));
    inside--;
    for (int i = 0; i < depth; i++) CHECK_OK(pthread_mutex_unlock(&os_lock));
    CHECK_OK(weft_pin_leave());
    return arg;
}

/* The holder is pinned in its wait, and each of the others on the lock. */
static void check_pins_on_an_os_lock(int type, int times) {
    make_os_lock(type, times);
    weft_thread threads[4];
    for (int i = 0; i < COUNT_OF(threads); i++) threads[i] = spawn(hold_the_os_lock_until_reported, NULL);
    AWAIT(stats_of(NULL).pins >= COUNT_OF(threads));
    CHECK_OK(weft_event_set(&reported));
    for (int i = 0; i < COUNT_OF(threads); i++) join(threads[i]);
}

TEST(a_wait_under_a_plain_os_lock_is_a_pin) { check_pins_on_an_os_lock(PTHREAD_MUTEX_NORMAL, 1); }

TEST(a_wait_under_a_recursive_os_lock_is_a_pin) { check_pins_on_an_os_lock(PTHREAD_MUTEX_RECURSIVE, 2); }

static void *wait_while_pinned(void *arg) {
    weft_event never = {0};
    CHECK_OK(weft_pin_enter());
    CHECK_EQ(weft_event_wait(&never, MS), -ETIMEDOUT);
    *(atomic_bool *)arg = true;
    CHECK_EQ(weft_event_wait(&never, WEFT_FOREVER), -ECANCELED);
    CHECK_OK(weft_pin_leave());
    return NULL;
}

TEST_BOTH(a_pinned_wait_times_out_and_can_be_cancelled) {
    atomic_bool timed_out = false;
    weft_thread thread = spawn(wait_while_pinned, &timed_out);
    AWAIT(timed_out && is(thread, "parked"));
    cancel_and_join(thread);
}

static void *stay_and_park(void *arg) {
    for (int round = 0; round < 20; round++) {
        CHECK_OK(weft_stay_enter());
        CHECK_OK(weft_stay_enter());
        CHECK_OK(weft_stay_leave());
        pid_t home = gettid();
        for (int i = 0; i < 10; i++) {
            i % 2 ? weft_yield() : (void)weft_sleep(50 * US);
            CHECK_EQ(gettid(), home);
        }
        CHECK_OK(weft_stay_leave());
    }
    return arg;
}

TEST(a_stay_region_parks_and_keeps_its_os_thread) {
    weft_thread threads[64];
    for (int i = 0; i < COUNT_OF(threads); i++) threads[i] = spawn(stay_and_park, NULL);
    for (int i = 0; i < COUNT_OF(threads); i++) join(threads[i]);
    CHECK_LT(stats_of(NULL).spares, 8);
}

static int (*const ENTER[])(void) = {weft_stay_enter, weft_pin_enter, weft_blocking_enter};
static int (*const LEAVE[])(void) = {weft_stay_leave, weft_pin_leave, weft_blocking_leave};

static void nest_and_move_on(void) {
    for (int kind = 0; kind < COUNT_OF(ENTER); kind++) {
        CHECK_EQ(LEAVE[kind](), -EPERM);
        for (int i = 0; i < 65535; i++) CHECK_OK(ENTER[kind]());
        CHECK_EQ(ENTER[kind](), -EAGAIN);
        for (int i = 0; i < 65535; i++) CHECK_OK(LEAVE[kind]());
        CHECK_EQ(LEAVE[kind](), -EPERM);
    }
    migrate();
}

TEST(regions_nest_and_then_let_go) { run_virtual(nest_and_move_on); }

static void enter_all(void) {
    for (int kind = 0; kind < COUNT_OF(ENTER); kind++) CHECK_OK(ENTER[kind]());
}

TEST_ON(regions_end_with_their_thread, CARRIERS_1) {
    enter_all();
    run_virtual(enter_all);
    run_virtual(nest_and_move_on);
}

static int gate[2];

static void *read_announced(void *arg) {
    char byte;
    CHECK_OK(weft_blocking_enter());
    CHECK_EQ(read(gate[0], &byte, 1), 1);
    CHECK_OK(weft_blocking_leave());
    return arg;
}

TEST_ON(an_announced_call_gets_a_spare_and_is_no_pin, CARRIERS_1) {
    CHECK_OK(pipe(gate));
    weft_thread reader = spawn(read_announced, NULL);
    CHECK_EQ(join(spawn(sleep_for, AS_POINTER(100 * MS))), 0);
    CHECK_GE(stats_of(NULL).spares, 1);
    CHECK_EQ(write(gate[1], "", 1), 1);
    join(reader);
    CHECK_EQ(stats_of(NULL).pins, 0);
}

static atomic_bool done;

static void *finish(void *arg) {
    done = true;
    return arg;
}

static void *compute_with_checkpoints(void *arg) {
    weft_thread other = spawn(finish, NULL);
    long calls = 0, yields = 0;
    for (; !done || calls < 1000000; calls++) yields += weft_checkpoint();
    CHECK_GE(yields, 1);
    CHECK_LT(yields, calls / 100);
    join(other);
    return arg;
}

TEST_ON(a_checkpoint_yields_only_after_a_slice, CARRIERS_1) {
    CHECK_EQ(weft_checkpoint(), 0);
    weft_runtime *serial = NEW_RUNTIME(.carriers = 1, .flags = WEFT_RUNTIME_NO_SPARES);
    join(SPAWN(compute_with_checkpoints, NULL, .runtime = serial));
}
