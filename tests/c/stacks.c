/* Stack sizes, guards and faults. */
#include "fixtures.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>

#ifdef _WIN32
#include <windows.h>
#else
#include <sys/mman.h>
#endif

#define BOTH_GUARDS (KERNEL_NEW | KERNEL_OLD)
#define DEFAULT_STACK (256 * KIB)

static atomic_int repairs;

#ifdef _WIN32
static int64_t page_size(void) { return 4 * KIB; }

static void *forbidden_page(void) { return VirtualAlloc(NULL, 1, MEM_RESERVE | MEM_COMMIT, PAGE_NOACCESS); }

static LONG WINAPI repair_page(EXCEPTION_POINTERS *fault) {
    CHECK(VirtualProtect((void *)fault->ExceptionRecord->ExceptionInformation[1], 1, PAGE_READWRITE,
                         &(DWORD){0}));
    repairs++;
    return EXCEPTION_CONTINUE_EXECUTION;
}

static void repair_pages(void) { CHECK(AddVectoredExceptionHandler(0, repair_page)); }
#else
static int64_t page_size(void) { return sysconf(_SC_PAGESIZE); }

static void *forbidden_page(void) {
    void *page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(page != MAP_FAILED);
    return page;
}

static void repair_page(int signal, siginfo_t *info, void *context) {
    (void)signal, (void)context;
    CHECK_OK(mprotect(info->si_addr, 1, PROT_READ | PROT_WRITE));
    repairs++;
}

static void repair_pages(void) {
    CHECK_OK(
        sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = repair_page, .sa_flags = SA_SIGINFO}, NULL));
}
#endif

static void *fill_stack(void *arg) {
    intptr_t size = (intptr_t)arg;
    volatile char bytes[size];
    for (intptr_t i = size - 1; i >= 0; i -= 512) bytes[i] = (char)(i >> 9);
    CHECK_OK(weft_sleep(MS));
    for (intptr_t i = size - 1; i >= 0; i -= 512) CHECK_EQ(bytes[i], (char)(i >> 9));
    return NULL;
}

TEST_ON(a_thread_can_use_the_stack_that_it_asked_for, CARRIERS_ALL | BOTH_GUARDS) {
    const size_t sizes[] = {16 * KIB, 100000, DEFAULT_STACK, MIB + 1, 8 * MIB};
    weft_thread threads[4 * COUNT_OF(sizes)];
    for (int i = 0; i < COUNT_OF(threads); i++) {
        size_t size = sizes[i % COUNT_OF(sizes)];
        threads[i] =
            SPAWN(fill_stack, AS_POINTER(size - 8 * KIB), .stack_size = size == DEFAULT_STACK ? 0 : size);
    }
    for (int i = 0; i < COUNT_OF(threads); i++) join(threads[i]);
}

TEST_ON(the_extreme_sizes_work, CARRIERS_ALL | BOTH_GUARDS) {
    join(SPAWN(fill_stack, AS_POINTER(KIB), .stack_size = 1));
    join(SPAWN(fill_stack, AS_POINTER(MIB), .stack_size = 1024 * MIB));
}

static void *call_the_api(void *arg) {
    weft_thread thread = SPAWN(wait_for_cancel, NULL, .name = "child");
    AWAIT(is(thread, "parked"));
    CHECK_EQ(weft_join(thread, NULL, MS), -ETIMEDOUT);
    cancel_and_join(thread);
    CHECK_OK(weft_runtime_free(new_runtime(NULL), WEFT_FOREVER));
    CHECK_OK(weft_runtime_free(NEW_RUNTIME(.flags = WEFT_RUNTIME_HOSTED | WEFT_RUNTIME_VIRTUAL_TIME),
                               WEFT_FOREVER));
    return arg;
}

TEST_ON(the_smallest_stack_is_enough_for_weft_itself, CARRIERS_ALL | BOTH_GUARDS) {
    join(SPAWN(call_the_api, NULL, .stack_size = 1));
}

/* It is shared with the child. */
typedef struct overflow_plan {
    int64_t frame_size, stack_size;
    bool switches;          /* in each frame */
    int crowd;              /* threads that run between the victim's start and its recursion */
    volatile int64_t depth; /* how far down its stack the victim has written */
} overflow_plan;

#define plan (*(overflow_plan *)shared_memory())

static atomic_int parked;

__attribute__((noinline)) static int recurse(uintptr_t top) {
    volatile char frame[plan.frame_size];
    frame[0] = 1;
    plan.depth = (int64_t)(top - (uintptr_t)frame);
    if (plan.switches) join(spawn(echo, NULL));
    return plan.depth > 64 * MIB ? 0 : recurse(top) + frame[0];
}

static void *park(void *arg) {
    parked++;
    note_progress();
    return wait_for_cancel(arg);
}

static void *park_then_recurse(void *arg) {
    park(arg);
    return AS_POINTER(recurse((uintptr_t)__builtin_frame_address(0)));
}

static void park_neighbours(int count) {
    int goal = parked + count;
    for (int i = 0; i < count; i++) SPAWN(park, NULL, .stack_size = plan.stack_size);
    AWAIT(parked == goal);
}

static void overflow_among_neighbours(void) {
    park_neighbours(100);
    weft_thread victim = SPAWN(park_then_recurse, NULL, .name = "deep\none", .stack_size = plan.stack_size);
    AWAIT(is(victim, "parked"));
    park_neighbours(plan.crowd);
    cancel_and_join(victim);
}

static void check_overflow(int64_t frame_size, int64_t stack_size, int crowd) {
    if (ON_WINDOWS && stack_size < 64 * KIB) stack_size = 64 * KIB;
    plan.frame_size = frame_size, plan.stack_size = stack_size, plan.crowd = crowd;
    plan.depth = 0;
    child_outcome outcome = run_child(overflow_among_neighbours);
    CHECK_KILLED(outcome, SIGSEGV);

    char size[32];
    snprintf(size, sizeof size, "%d KiB", (int)(stack_size / KIB));
    CHECK_CONTAINS(outcome.errors, "overflow");
    CHECK_CONTAINS(outcome.errors, "\"deep\\none\"");
    CHECK_CONTAINS(outcome.errors, size);
    CHECK_EQ(occurrences(outcome.errors, "\n"), 1);
    /* It got to the end of its own stack, and wrote nothing beyond, where a neighbour lies. */
    CHECK_GE(plan.depth, stack_size - frame_size - 4 * KIB);
    CHECK_LE(plan.depth, stack_size + page_size());
}

TEST_ON(an_overflow_in_small_frames_is_reported, CARRIERS_ALL | BOTH_GUARDS) {
    check_overflow(16, DEFAULT_STACK, 100);
    check_overflow(16, 16 * KIB, 100);
}

TEST_ON(an_overflow_inside_weft_is_reported, CARRIERS_ALL | BOTH_GUARDS) {
    plan.switches = true;
    for (int frame_size = 16; frame_size <= 256; frame_size += 16) check_overflow(frame_size, 16 * KIB, 1);
}

TEST_ON(an_overflow_in_large_frames_does_not_skip_the_guard, CARRIERS_ALL | BOTH_GUARDS) {
    for (int64_t stack_size = 64 * KIB; stack_size <= MIB; stack_size *= 2)
        check_overflow(48 * KIB, stack_size, 100);
}

TEST_ON(a_thread_is_guarded_after_more_threads_ran_than_there_are_mappings, CARRIERS_2 | BOTH_GUARDS) {
    check_overflow(48 * KIB, DEFAULT_STACK, 70000);
}

static void *write_to(void *address) {
    *(volatile char *)address = 1;
    return NULL;
}

static void fault_in_a_thread(void) { join(spawn(write_to, forbidden_page())); }

TEST(another_fault_is_not_called_an_overflow) {
    child_outcome outcome = run_child(fault_in_a_thread);
    CHECK_KILLED(outcome, SIGSEGV);
    CHECK_STR(outcome.errors, "");
}

TEST(another_fault_goes_to_the_previous_handler) {
    repair_pages();
    fault_in_a_thread();
    write_to(forbidden_page());
    CHECK_EQ(repairs, 2);
}
