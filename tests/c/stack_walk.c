/* What script engines, collectors and profilers can learn of stacks and switches. */
#include "hosting.h"

#include <stdatomic.h>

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

/* Switches */

#define IN_A_SWITCH UINT64_MAX

static _Thread_local weft_thread mounted;
static atomic_long enters, leaves;

static void check_stack(weft_thread thread, char *low, char *high) {
    char *here = __builtin_frame_address(0);
    CHECK(thread ? low < here && here < high : !low && !high);
}

static void note_enter(void *context, weft_thread thread, void *low, void *high) {
    CHECK(context == &enters);
    check_stack(thread, low, high);
    CHECK_EQ(mounted, IN_A_SWITCH);
    mounted = thread;
    enters += thread != 0;
}

static void note_leave(void *context, weft_thread thread, void *low, void *high) {
    CHECK(context == &enters);
    check_stack(thread, low, high);
    CHECK_EQ(mounted, thread);
    mounted = IN_A_SWITCH;
    leaves += thread != 0;
}

__attribute__((noipa)) static weft_thread last_entered(void) { return mounted; }

static void *switch_often(void *unused) {
    for (int i = 0; i < 20; i++) {
        CHECK_EQ(last_entered(), weft_self());
        if (i % 4) weft_yield();
        if (i % 4 == 0) CHECK_OK(weft_sleep(100 * US));
        if (i == 10) join(spawn(echo, NULL));
    }
    return unused;
}

TEST(every_turn_lies_between_an_enter_and_a_leave) {
    CHECK_OK(weft_on_switch(note_enter, note_leave, &enters));
    CHECK_EQ(weft_on_switch(note_enter, note_leave, &enters), -EBUSY);
    weft_runtime *runtimes[] = {NEW_RUNTIME(), hosted(0)};
    weft_thread threads[100];
    for (int i = 0; i < 100; i++)
        threads[i] = SPAWN(switch_often, NULL, .runtime = runtimes[i % 2], .priority = i % 5 % 3 - 1,
                           .flags = i % 3 ? 0 : WEFT_SPAWN_COMPACT);
    CHECK_EQ(weft_runtime_run(runtimes[1], WEFT_FOREVER), 0);
    for (int i = 0; i < 100; i++) join(threads[i]);
    CHECK_GE(enters, 100 * 2);
    CHECK_EQ(leaves, enters);
}

/* Walking stacks */

enum { HOLDERS = 600, MARK = 0x5eed0000 };

static weft_thread holders[HOLDERS];
static bool found[HOLDERS];

static void *hold_a_mark(void *number) {
    volatile intptr_t mark = MARK + (intptr_t)number;
    weft_sleep(WEFT_FOREVER);
    return AS_POINTER(mark);
}

static void find_marks(void *context, weft_thread thread, void *low, void *high) {
    CHECK(context == found);
    for (uintptr_t *word = low; word < (uintptr_t *)high; word++)
        if (*word - MARK < HOLDERS && holders[*word - MARK] == thread) found[*word - MARK] = true;
}

static void check_marks(void) {
    memset(found, 0, sizeof found);
    CHECK_OK(weft_walk_stacks(find_marks, found));
    for (int i = 0; i < HOLDERS; i++) CHECK(found[i]);
}

TEST_ALONE(a_walk_finds_locals_and_results) {
    CHECK_EQ(weft_walk_stacks(NULL, NULL), -EINVAL);
    weft_runtime *runtime = hosted(0);
    for (int i = 0; i < HOLDERS; i++)
        holders[i] =
            SPAWN(hold_a_mark, AS_POINTER(i), .runtime = runtime, .flags = i % 4 ? WEFT_SPAWN_COMPACT : 0);
    CHECK_EQ(weft_runtime_run(runtime, AMPLE), HOLDERS);
    check_marks();
    free_runtime(runtime);
    check_marks();
}
