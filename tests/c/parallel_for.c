/* Loops whose pieces run on several threads. */
#include "fixtures.h"

#include <stdatomic.h>

enum { SIZE = 10007 };

static unsigned char visits[SIZE];

static int visit(void *grain, size_t begin, size_t end) {
    CHECK_NE(weft_self(), 0);
    CHECK_LT(begin, end);
    if (grain && end != SIZE) CHECK_EQ(end - begin, grain);
    for (size_t i = begin; i < end; i++) visits[i]++;
    return 1;
}

TEST_BOTH(each_index_is_visited_once) {
    size_t grains[] = {0, 1, 7, SIZE, SIZE_MAX};
    for (int g = 0; g < COUNT_OF(grains); g++) {
        memset(visits, 0, sizeof visits);
        CHECK_OK(weft_parallel_for(3, SIZE, grains[g], visit, AS_POINTER(grains[g])));
        for (int i = 0; i < SIZE; i++) CHECK_EQ(visits[i], i >= 3);
    }
}

static atomic_size_t covered;

static int cover(void *arg, size_t begin, size_t end) {
    (void)arg;
    covered += end - begin;
    return 0;
}

TEST(the_largest_range_does_not_overflow) {
    CHECK_OK(weft_parallel_for(0, SIZE_MAX, 0, cover, NULL));
    CHECK(covered == SIZE_MAX);
}

TEST(an_empty_or_bad_loop_calls_nothing) {
    CHECK_OK(weft_parallel_for(5, 5, 0, cover, NULL));
    CHECK_EQ(weft_parallel_for(6, 5, 0, cover, NULL), -EINVAL);
    CHECK_EQ(weft_parallel_for(0, 5, 0, NULL, NULL), -EINVAL);
    CHECK_EQ(weft_parallel_for_with(0, 5, 0, cover, NULL, SPAWN_OPTIONS(.flags = WEFT_SPAWN_UNSTARTED)),
             -EINVAL);
    CHECK_EQ(covered, 0);
}

static int meet(void *barrier, size_t begin, size_t end) {
    CHECK_EQ(end, begin + 1);
    return weft_barrier_wait(barrier, 500, WEFT_FOREVER);
}

TEST_BOTH(pieces_can_wait_for_each_other) {
    static weft_barrier barrier;
    CHECK_OK(weft_parallel_for(0, 500, 1, meet, &barrier));
}

static atomic_int inside;

static int spin_until_all_are_in(void *arg, size_t begin, size_t end) {
    inside += (int)(end - begin);
    while (inside < (intptr_t)arg) os_sleep(100 * US);
    return 0;
}

TEST(a_loop_reaches_every_carrier) {
    weft_runtime *runtime = NEW_RUNTIME(.carriers = test_carriers(), .flags = WEFT_RUNTIME_NO_SPARES);
    CHECK_OK(weft_parallel_for_with(0, test_carriers(), 1, spin_until_all_are_in, AS_POINTER(test_carriers()),
                                    SPAWN_OPTIONS(.runtime = runtime)));
    CHECK_OK(weft_runtime_free(runtime, WEFT_FOREVER));
}

static int wait_or_fail(void *failing, size_t begin, size_t end) {
    inside += (int)(end - begin);
    return begin == (size_t)failing ? -EIO : weft_sleep(WEFT_FOREVER);
}

TEST_BOTH(the_first_failure_cancels_the_other_pieces) {
    CHECK_EQ(weft_parallel_for(0, 100, 1, wait_or_fail, AS_POINTER(50)), -EIO);
}

static void *loop_for_ever(void *arg) {
    (void)arg;
    return AS_POINTER(weft_parallel_for(0, 20, 1, wait_or_fail, AS_POINTER(-1)));
}

TEST(a_cancel_of_the_caller_reaches_the_pieces) {
    weft_thread caller = spawn(loop_for_ever, NULL);
    AWAIT(inside == 20);
    CHECK_EQ(cancel_and_join(caller), -ECANCELED);
}

static int inner_loop(void *arg, size_t begin, size_t end) {
    char name[16];
    CHECK_EQ(weft_name(weft_self(), name, sizeof name), 4);
    CHECK_STR(name, "rows");
    return weft_parallel_for(0, 100 * (end - begin), 0, cover, arg);
}

TEST(loops_nest) {
    CHECK_OK(weft_parallel_for_with(0, 100, 0, inner_loop, NULL, SPAWN_OPTIONS(.name = "rows")));
    CHECK_EQ(covered, 100 * 100);
}
