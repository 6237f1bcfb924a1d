/* What belongs to a thread moves with it. This file is also built with link-time optimization. */
#include "fixtures.h"

#include <fcntl.h>
#include <fenv.h>
#include <stdatomic.h>

static void *fail_and_move(void *arg) {
    for (int i = 0; i < 3; i++) {
        CHECK_EQ(close(-1), -1);
        CHECK_EQ(errno, EBADF);
        migrate();
        CHECK_EQ(errno, EBADF);
        CHECK_EQ(open("", O_RDONLY), -1);
        CHECK_EQ(errno, ENOENT);
    }
    return arg;
}

static void *keep_own_errno(void *value) {
    errno = (int)(intptr_t)value;
    for (int i = 0; !weft_cancelled(); i++) {
        if (i % 4 == 0)
            weft_yield();
        else
            weft_sleep(50 * US);
        CHECK_EQ(errno, value);
    }
    return NULL;
}

TEST(errno_follows_a_thread_to_another_carrier) {
    weft_thread others[16];
    for (int i = 0; i < COUNT_OF(others); i++) others[i] = spawn(keep_own_errno, AS_POINTER(1000 + i));
    join(spawn(fail_and_move, NULL));
    for (int i = 0; i < COUNT_OF(others); i++) cancel_and_join(others[i]);
}

TEST_BOTH(waits_leave_errno_alone) {
    weft_thread thread = spawn(wait_for_cancel, NULL);
    errno = EXDEV;
    CHECK_OK(weft_sleep(MS));
    CHECK_EQ(weft_join(thread, NULL, MS), -ETIMEDOUT);
    cancel_and_join(thread);
    CHECK_EQ(errno, EXDEV);
}

static void *spawn_into(void *runtime) {
    errno = EXDEV;
    for (int i = 0; i < 50000; i++) {
        CHECK_OK(weft_spawn_with(NULL, echo, NULL, SPAWN_OPTIONS(.runtime = runtime, .name = "on the heap")));
        CHECK_EQ(errno, EXDEV);
    }
    return NULL;
}

TEST_ON(contention_inside_weft_leaves_errno_alone, CARRIERS_8) {
    weft_runtime *runtime = NEW_RUNTIME(.carriers = 2);
    weft_thread spawners[8];
    for (int i = 0; i < COUNT_OF(spawners); i++) spawners[i] = spawn(spawn_into, runtime);
    for (int i = 0; i < COUNT_OF(spawners); i++) join(spawners[i]);
    CHECK_OK(weft_runtime_free(runtime, WEFT_FOREVER));
}

/* fegetround may read only one of the CPU's control registers, so arithmetic checks the other. */
static void check_rounding(int mode) {
    volatile double one = 1, tiny = 0x1p-60;
    CHECK_EQ(fegetround(), mode);
    CHECK_EQ(one + tiny > 1, mode == FE_UPWARD);
    CHECK_EQ(one - tiny < 1, mode == FE_DOWNWARD || mode == FE_TOWARDZERO);
    CHECK_EQ(-one - tiny < -1, mode == FE_DOWNWARD);
}

static void *keep_rounding(void *arg) {
    int mode = (int)(intptr_t)arg;
    check_rounding(FE_TONEAREST);
    if (mode != FE_TONEAREST) CHECK_OK(fesetround(mode));
    for (int i = 0; i < 200; i++) {
        if (i == 100)
            migrate();
        else if (i % 20 == 0)
            CHECK_OK(weft_sleep(100 * US));
        else
            weft_yield();
        check_rounding(mode);
    }
    return NULL;
}

TEST(each_thread_keeps_its_rounding_mode) {
    const int modes[] = {FE_UPWARD, FE_TONEAREST, FE_DOWNWARD, FE_TOWARDZERO};
    weft_thread threads[COUNT_OF(modes)];
    for (int i = 0; i < COUNT_OF(modes); i++) threads[i] = spawn(keep_rounding, AS_POINTER(modes[i]));
    for (int i = 0; i < COUNT_OF(modes); i++) join(threads[i]);
    check_rounding(FE_TONEAREST);
}

static void *leave_a_mess(void *arg) {
    check_rounding(FE_TONEAREST);
    CHECK_EQ(errno, 0);
    CHECK_OK(fesetround(FE_UPWARD));
    errno = EIO;
    return arg;
}

TEST_BOTH(a_thread_that_ends_leaves_nothing_to_the_next) {
    weft_thread threads[200];
    for (int i = 0; i < COUNT_OF(threads); i++) threads[i] = spawn(leave_a_mess, NULL);
    for (int i = 0; i < COUNT_OF(threads); i++) {
        join(threads[i]);
        check_rounding(FE_TONEAREST);
    }
}

static atomic_int carriers_checked;

static void check_the_carriers_rounding(void *context, int carrier) {
    (void)context, (void)carrier;
    check_rounding(FE_TONEAREST);
    carriers_checked++;
}

TEST(a_carrier_keeps_its_own_rounding_mode) {
    weft_carrier_options hooks = {.size = sizeof hooks, .on_stop = check_the_carriers_rounding};
    weft_runtime *runtime = NEW_RUNTIME(.carriers = test_carriers(), .carrier_options = &hooks);
    join(SPAWN(keep_rounding, AS_POINTER(FE_UPWARD), .runtime = runtime));
    CHECK_OK(weft_runtime_free(runtime, WEFT_FOREVER));
    CHECK_GE(carriers_checked, test_carriers());
}

static void *count_in_registers(void *arg) {
    uint64_t seed = (uintptr_t)arg, a = seed, b = seed + 1, c = seed + 2, d = seed + 3, e = seed + 4,
             f = seed + 5;
    double sum = 0;
    for (int i = 0; i < 1000; i++) {
        a += b, b ^= c, c += d, d ^= e, e += f, f += a >> 3, sum += (double)(a & 0xff);
        if (weft_self()) weft_yield();
    }
    return AS_POINTER(a + b + c + d + e + f + (uint64_t)sum);
}

TEST(local_variables_survive_switches) {
    weft_thread threads[32];
    for (int i = 0; i < COUNT_OF(threads); i++) threads[i] = spawn(count_in_registers, AS_POINTER(i));
    for (int i = 0; i < COUNT_OF(threads); i++) CHECK_EQ(join(threads[i]), count_in_registers(AS_POINTER(i)));
}

static atomic_int waiting;

static void *wait_in_every_way(void *arg) {
    pid_t home = gettid();
    for (int i = 0; i < 90; i++) {
        if (i % 3 == 0)
            weft_yield();
        else if (i % 3 == 1)
            CHECK_OK(weft_sleep(20 * US));
        else
            join(spawn(sleep_for, AS_POINTER(20 * US)));
        CHECK_EQ(gettid(), home);
    }
    waiting++;
    wait_for_cancel(NULL);
    CHECK_EQ(gettid(), home);
    return arg;
}

TEST_BOTH(a_staying_thread_keeps_its_os_thread) {
    weft_thread threads[32];
    for (int i = 0; i < COUNT_OF(threads); i++)
        threads[i] = SPAWN(wait_in_every_way, NULL, .flags = WEFT_SPAWN_STAY);
    AWAIT(waiting == COUNT_OF(threads));
    for (int i = 0; i < COUNT_OF(threads); i++) cancel_and_join(threads[i]);
}

static void *block_home_until_replaced(void *home) {
    uint64_t pins = stats_of(NULL).pins;
    if (gettid() != (intptr_t)home) return NULL;
    while (stats_of(NULL).pins == pins) os_sleep(MS);
    os_sleep(10 * MS);
    return home;
}

static void *outwait_a_blocked_home(void *arg) {
    pid_t home = gettid();
    weft_thread blocker;
    do {
        blocker = spawn(block_home_until_replaced, AS_POINTER(home));
        while (!is(blocker, "ended")) {
            weft_yield();
            CHECK_OK(weft_sleep(MS));
            CHECK_EQ(gettid(), home);
        }
    } while (!join(blocker));
    return arg;
}

TEST(a_staying_thread_waits_for_its_blocked_os_thread) {
    join(SPAWN(outwait_a_blocked_home, NULL, .flags = WEFT_SPAWN_STAY));
}
