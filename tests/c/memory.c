/* What threads cost, giving it back, and running out. The million threads need 5 GiB. */
#include "fixtures.h"

#include <stdatomic.h>
#include <sys/resource.h>

#define BOTH_GUARDS (KERNEL_NEW | KERNEL_OLD)

enum { MILLION = 1000000, DEFAULT_MAX_MAP_COUNT = 65530 };

static weft_thread threads[MILLION];
static atomic_int parked;

static void *park(void *arg) {
    parked++;
    note_progress();
    wait_for_cancel(NULL);
    note_progress();
    return arg;
}

/* Starts the runtime and touches the handles, so that neither is counted as a cost of threads. */
static int64_t baseline(void) {
    memset(threads, 0xff, sizeof threads);
    join(spawn(echo, NULL));
    return resident_bytes();
}

static void park_threads(int count) {
    parked = 0;
    for (int i = 0; i < count; i++) threads[i] = spawn(park, AS_POINTER(i));
    AWAIT(parked == count);
}

static void end_threads(int count) {
    for (int i = 0; i < count; i++) CHECK_OK(weft_cancel(threads[i]));
    for (int i = 0; i < count; i++) CHECK_EQ(join(threads[i]), i);
}

TEST_ON(a_million_threads_park, CARRIERS_2 | BOTH_GUARDS) {
    int64_t before = baseline();
    park_threads(MILLION);
    CHECK_LE((resident_bytes() - before) / MILLION, 5300);
    CHECK_LT(mapping_count(), DEFAULT_MAX_MAP_COUNT - 10000);
    for (int i = 0; i < MILLION; i += 97) CHECK_EQ(cancel_and_join(threads[i]), i);
}

TEST_ON(the_memory_of_a_spike_goes_back, CARRIERS_2 | BOTH_GUARDS) {
    int64_t before = baseline();
    park_threads(200000);
    int64_t spike = resident_bytes() - before;
    end_threads(200000);
    while (resident_bytes() - before > spike / 5) os_sleep(50 * MS);
    park_threads(1000);
    end_threads(1000);
}

static void park_as_many_again(void) {
    park_threads(20000);
    CHECK_LT(mapping_count(), DEFAULT_MAX_MAP_COUNT - 10000);
}

TEST_ON(a_forked_child_leaves_mappings_to_the_program, CARRIERS_2 | KERNEL_OLD) {
    park_threads(20000);
    CHECK_EXITED(run_child(park_as_many_again), 0);
}

static void churn(int rounds) {
    for (int round = 0; round < rounds; round++) {
        for (int i = 0; i < 100; i++)
            threads[i] = SPAWN(sleep_for, NULL, .name = "a name that has to be freed");
        for (int i = 0; i < 100; i++)
            CHECK_OK(i % 2 ? weft_join(threads[i], NULL, 3600 * SECOND) : weft_detach(threads[i]));
    }
}

TEST_BOTH(threads_that_come_and_go_leave_nothing) {
    churn(200);
    int64_t before = resident_bytes();
    churn(3000);
    CHECK_LT(resident_bytes() - before, 8 * MIB);
}

static void leave_address_space(int64_t bytes) {
    NEEDS_ADDRESS_LIMIT();
    struct rlimit limit;
    CHECK_OK(getrlimit(RLIMIT_AS, &limit));
    limit.rlim_cur = address_space_bytes() + bytes;
    CHECK_OK(setrlimit(RLIMIT_AS, &limit));
}

static void exhaust_address_space(void) {
    baseline();
    leave_address_space(1024 * MIB);
    for (int round = 0; round < 3; round++) {
        int count = 0, status;
        parked = 0;
        while ((status = weft_spawn(&threads[count], park, AS_POINTER(count))) == 0)
            CHECK_LT(++count, 100000);
        CHECK_EQ(status, -ENOMEM);
        CHECK_GE(count, 500);
        AWAIT(parked == count);
        end_threads(count);
    }
}

TEST_ON(an_os_thread_that_runs_out_of_address_space_is_told, CARRIERS_ALL | BOTH_GUARDS) {
    exhaust_address_space();
}

TEST_ON(a_virtual_thread_that_runs_out_of_address_space_is_told, CARRIERS_ALL | BOTH_GUARDS) {
    run_virtual(exhaust_address_space);
}

TEST_ON(hosted_runtimes_give_their_stacks_back, CARRIERS_1) {
    NEEDS_ADDRESS_LIMIT();
    int64_t before = 0;
    for (int i = 0; i < 1000; i++) {
        if (i == 10) before = address_space_bytes();
        weft_runtime *runtime = NEW_RUNTIME(.flags = WEFT_RUNTIME_HOSTED);
        weft_thread thread = SPAWN(echo, NULL, .runtime = runtime);
        CHECK_OK(weft_runtime_free(runtime, WEFT_FOREVER));
        join(thread);
    }
    CHECK_LE(address_space_bytes() - before, 256 * MIB);
}

static int64_t room;

static void start_in_little_room(void) {
    leave_address_space(room);
    weft_thread thread;
    int status = weft_spawn_with(&thread, sleep_for, AS_POINTER(US), SPAWN_OPTIONS(.name = "cramped"));
    if (status == 0)
        CHECK_EQ(join(thread), 0);
    else
        CHECK(status == -ENOMEM || status == -EAGAIN);
    leave_address_space(4096 * MIB);
    CHECK_EQ(join(spawn(echo, AS_POINTER(1))), 1);
}

TEST(a_runtime_that_has_no_room_to_start_starts_later) {
    for (room = 0; room < 256 * MIB; room += 4 * KIB + room / 16)
        CHECK_EXITED(run_child(start_in_little_room), 0);
}

static void start_the_largest_runtime(void) {
    leave_address_space(room);
    weft_runtime *runtime;
    int status = weft_runtime_new(&runtime, RUNTIME_OPTIONS(.carriers = 1024, .max_spares = 16384));
    CHECK(status == -ENOMEM || status == -EAGAIN);
}

TEST_ON(a_large_runtime_that_has_no_room_is_refused, CARRIERS_1) {
    for (room = 0; room < 32 * MIB; room += 64 * KIB + room / 8)
        CHECK_EXITED(run_child(start_the_largest_runtime), 0);
}
