/* The pinning detector, and spare carriers. */
#include "fixtures.h"

#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>

static int gate[2];
static atomic_int blocked;
static atomic_bool stop;

/* It would see EINTR if the detector used a signal. */
static void *block_at_gate(void *arg) {
    int carrier = weft_carrier();
    blocked++;
    CHECK_EQ(poll(&(struct pollfd){.fd = gate[0], .events = POLLIN}, 1, -1), 1);
    (void)arg;
    return AS_POINTER(carrier);
}

static void block_carriers(weft_runtime *runtime, weft_thread *threads, int count) {
    CHECK_OK(pipe(gate));
    blocked = 0;
    for (int i = 0; i < count; i++)
        threads[i] = SPAWN(block_at_gate, NULL, .name = "stuck\nreader", .runtime = runtime);
}

static void open_gate(weft_thread *threads, int count) {
    CHECK_OK(close(gate[1]));
    for (int i = 0; i < count; i++) join(threads[i]);
    CHECK_OK(close(gate[0]));
}

static void *compute_until_stopped(void *arg) {
    while (!stop) continue;
    return arg;
}

TEST_ON(others_go_on_while_every_carrier_is_blocked, CARRIERS_ALL | KERNEL_NEW | KERNEL_NO_MEMBARRIER) {
    capture_stderr();
    weft_thread blockers[8];
    block_carriers(NULL, blockers, test_carriers());
    AWAIT(blocked == test_carriers());
    CHECK_EQ(join(spawn(sleep_for, AS_POINTER(MS))), 0);
    CHECK_GE(stats_of(NULL).spares, 1);
    AWAIT(stats_of(NULL).pins >= (uint64_t)test_carriers());
    open_gate(blockers, test_carriers());
    CHECK_STR(captured_stderr(), "");
}

static void *open_gate_after(void *ns) {
    CHECK_OK(weft_sleep((intptr_t)ns));
    CHECK_EQ(write(gate[1], "", 1), 1);
    return NULL;
}

static void strand_a_timer_and_a_queue(void) {
    CHECK_OK(pipe(gate));
    weft_thread sleeper = spawn(open_gate_after, AS_POINTER(10 * MS));
    while (!is(sleeper, "parked") && !is(sleeper, "ended")) weft_yield();
    block_at_gate(NULL);
    join(sleeper);

    CHECK_OK(pipe(gate));
    weft_thread queued = spawn(open_gate_after, NULL);
    block_at_gate(NULL);
    join(queued);
}

TEST_ON(a_blocked_carrier_strands_no_timer_and_no_thread, CARRIERS_ALL | KERNEL_NEW | KERNEL_NO_MEMBARRIER) {
    run_virtual(strand_a_timer_and_a_queue);
}

TEST(a_pin_is_reported_once_and_while_it_lasts) {
    CHECK_OK(setenv("WEFT_TRACE_PINNED", "short", 1));
    capture_stderr();
    weft_thread blocker;
    block_carriers(NULL, &blocker, 1);
    AWAIT(blocked == 1 && strstr(captured_stderr(), "blocked"));
    os_sleep(100 * MS);
    CHECK_EQ(stats_of(NULL).pins, 1);
    CHECK_CONTAINS(captured_stderr(), "pinned");
    CHECK_CONTAINS(captured_stderr(), "\"stuck\\nreader\"");
    CHECK_EQ(occurrences(captured_stderr(), "\n"), 1);
    open_gate(&blocker, 1);
}

TEST(a_busy_carrier_is_reported_and_gets_no_endless_spares) {
    CHECK_OK(setenv("WEFT_TRACE_PINNED", "short", 1));
    capture_stderr();
    weft_thread threads[40];
    for (int i = 0; i < COUNT_OF(threads); i++)
        threads[i] = SPAWN(compute_until_stopped, NULL, .name = "cruncher");
    AWAIT(strstr(captured_stderr(), "\"cruncher\""));
    os_sleep(200 * MS);
    CHECK_GE(stats_of(NULL).pins, 1);
    CHECK_LE(stats_of(NULL).spares, test_carriers());
    CHECK(!strstr(captured_stderr(), "blocked"));
    stop = true;
    for (int i = 0; i < COUNT_OF(threads); i++) join(threads[i]);
}

static void yield_and_park(int count) {
    weft_thread threads[count];
    for (int i = 0; i < count; i++) threads[i] = spawn(i % 2 ? wait_for_cancel : yield_until_cancelled, NULL);
    os_sleep(200 * MS);
    for (int i = 0; i < count; i++) cancel_and_join(threads[i]);
}

/* A first run can truly block a carrier: in a page fault, or on an emulator's lock while it translates. */
static void check_that_a_second_run_pins_nothing(int count) {
    yield_and_park(count);
    weft_stats before = stats_of(NULL);
    yield_and_park(count);
    char *summary;
    CHECK_OK(weft_pin_summary(&summary, WEFT_FORMAT_TEXT));
    if (stats_of(NULL).pins != before.pins) FAIL("a pin was counted:\n%s", summary);
    weft_text_free(summary);
    CHECK_EQ(stats_of(NULL).spares, before.spares);
}

TEST(threads_that_yield_or_park_are_not_pins) { check_that_a_second_run_pins_nothing(16); }

TEST_ON(a_thread_that_yields_alone_is_not_a_pin, CARRIERS_1) { check_that_a_second_run_pins_nothing(1); }

TEST(each_blocked_thread_has_its_own_carrier_index) {
    weft_thread blockers[12];
    block_carriers(NULL, blockers, COUNT_OF(blockers));
    AWAIT(blocked == COUNT_OF(blockers));
    CHECK_OK(close(gate[1]));
    intptr_t indexes[COUNT_OF(blockers)];
    for (int i = 0; i < COUNT_OF(blockers); i++) {
        indexes[i] = join(blockers[i]);
        CHECK_LT(indexes[i], stats_of(NULL).carrier_limit);
        for (int j = 0; j < i; j++) CHECK_NE(indexes[i], indexes[j]);
    }
}

static pthread_key_t slow_key;
static atomic_int stops, lingering;

static void linger(void *unused) {
    (void)unused;
    lingering++;
    while (!stop) os_sleep(MS);
}

/* The first to stop lingers here, and the others in a destructor. On Windows that would hold the loader. */
static void stop_slowly(void *context, int carrier) {
    (void)carrier;
    if (stops++ == 0 || ON_WINDOWS)
        linger(context);
    else
        CHECK_OK(pthread_setspecific(slow_key, &slow_key));
}

TEST_ON(spares_retire_and_come_again_however_slowly_they_end, CARRIERS_2) {
    CHECK_OK(pthread_key_create(&slow_key, linger));
    weft_carrier_options options = {.size = sizeof options, .on_stop = stop_slowly};
    weft_runtime *runtime = NEW_RUNTIME(.carriers = 2, .carrier_options = &options);
    for (int round = 0; round < 2; round++) {
        weft_thread blockers[6];
        block_carriers(runtime, blockers, COUNT_OF(blockers));
        AWAIT(blocked == COUNT_OF(blockers));
        CHECK_GE(stats_of(runtime).spares, 4);
        open_gate(blockers, COUNT_OF(blockers));
        if (round == 0) AWAIT(stats_of(runtime).spares == 0 && stops >= 4 && lingering >= 2);
    }
    int peak = os_thread_count();
    stop = true;
    AWAIT(os_thread_count() <= peak - 4);
    CHECK_OK(weft_runtime_free(runtime, WEFT_FOREVER));
}

static void check_spare_limit(weft_runtime *runtime, int limit) {
    weft_thread blockers[6];
    block_carriers(runtime, blockers, COUNT_OF(blockers));
    AWAIT(blocked == 1 + limit && stats_of(runtime).pins > (uint64_t)limit);
    os_sleep(100 * MS);
    CHECK_EQ(blocked, 1 + limit);
    CHECK_EQ(stats_of(runtime).spares, limit);
    CHECK_EQ(stats_of(runtime).carrier_limit, 1 + limit);
    open_gate(blockers, COUNT_OF(blockers));
    CHECK_OK(weft_runtime_free(runtime, WEFT_FOREVER));
    AWAIT(os_thread_count() == 1);
}

TEST_ON(spares_stop_at_their_limit, CARRIERS_1) {
    check_spare_limit(NEW_RUNTIME(.carriers = 1, .max_spares = 2), 2);
}

TEST_ON(spares_can_be_turned_off, CARRIERS_1) {
    check_spare_limit(NEW_RUNTIME(.carriers = 1, .flags = WEFT_RUNTIME_NO_SPARES), 0);
}
