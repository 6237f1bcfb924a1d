/* What script engines, collectors and profilers can learn of stacks and switches. */
#include "fixtures.h"

TEST_BOTH(the_bounds_hold_the_callers_frame) {
    void *low, *high;
    CHECK_OK(weft_stack_bounds(&low, &high));
    CHECK_LT(low, __builtin_frame_address(0));
    CHECK_LT(__builtin_frame_address(0), high);
    CHECK_OK(weft_stack_bounds(NULL, NULL));
}

static void *use_lowest_byte(void *arg) {
    void *low, *high;
    CHECK_OK(weft_stack_bounds(&low, &high));
    *(volatile char *)low = 1;
    CHECK_GE((char *)high - (char *)low, arg);
    CHECK_LE((char *)high - (char *)low, (intptr_t)arg + 64 * KIB);
    return NULL;
}

TEST(the_bounds_are_those_of_the_usable_stack) {
    join(SPAWN(use_lowest_byte, AS_POINTER(MIB), .stack_size = MIB));
}
