/* The Boehm collector, with objects that only threads' stacks refer to. The first part is all the glue it
 * needs. */
#define GC_THREADS
#define GC_NO_THREAD_REDIRECTS
#include "hosting.h"

#include <gc/gc.h>
#include <gc/gc_mark.h>

static _Thread_local struct GC_stack_base own_stack;
static GC_push_other_roots_proc push_os_stacks;

/* The lock keeps a collection from finding an OS thread between two stacks. */
static void leave_stack(void *context, weft_thread thread, void *low, void *high) {
    (void)context, (void)low, (void)high;
    if (!thread) GC_get_my_stackbottom(&own_stack);
    GC_alloc_lock();
}

static void enter_stack(void *context, weft_thread thread, void *low, void *high) {
    (void)context, (void)low;
    GC_set_stackbottom(NULL, thread ? &(struct GC_stack_base){.mem_base = high} : &own_stack);
    GC_alloc_unlock();
}

static void push_range(void *context, weft_thread thread, void *low, void *high) {
    (void)context, (void)thread;
    GC_push_all_eager(low, high);
}

static void push_stacks(void) {
    push_os_stacks();
    CHECK_OK(weft_walk_stacks(push_range, NULL));
}

static void register_carrier(void *context, int carrier) {
    (void)context, (void)carrier;
    struct GC_stack_base base;
    CHECK_OK(GC_get_stack_base(&base));
    CHECK_OK(GC_register_my_thread(&base));
}

static void unregister_carrier(void *context, int carrier) {
    (void)context, (void)carrier;
    CHECK_OK(GC_unregister_my_thread());
}

static void start_collector(void) {
    GC_INIT();
    GC_allow_register_threads();
    push_os_stacks = GC_get_push_other_roots();
    GC_set_push_other_roots(push_stacks);
    CHECK_OK(weft_on_switch(enter_stack, leave_stack, NULL));
}

/* The tests */

enum { THREADS = 600 };

typedef struct object {
    intptr_t number;
} object;

/* The collector clears an entry when it finds nothing that refers to the object. */
static GC_hidden_pointer witnesses[THREADS];
static weft_thread threads[THREADS];

__attribute__((noipa)) static object *new_object(intptr_t number) {
    object *made = GC_MALLOC_ATOMIC(sizeof *made);
    made->number = number;
    witnesses[number] = GC_HIDE_POINTER(made);
    CHECK_OK(GC_general_register_disappearing_link((void **)&witnesses[number], made));
    return made;
}

static int survivors(void) {
    GC_gcollect();
    int count = 0;
    for (int i = 0; i < THREADS; i++) count += witnesses[i] != 0;
    return count;
}

static void start_threads(weft_runtime *runtime, weft_fn body) {
    for (int i = 0; i < THREADS; i++)
        threads[i] = SPAWN(body, AS_POINTER(i), .runtime = runtime, .flags = i % 3 ? WEFT_SPAWN_COMPACT : 0);
}

static void *hold_until_cancelled(void *number) { return wait_for_cancel(new_object((intptr_t)number)); }

TEST_ALONE(objects_live_for_as_long_as_their_threads_hold_them) {
    start_collector();
    weft_runtime *runtime = hosted(0);
    start_threads(runtime, hold_until_cancelled);
    CHECK_EQ(weft_runtime_run(runtime, AMPLE), THREADS);
    CHECK_EQ(survivors(), THREADS);
    free_runtime(runtime);
    CHECK_EQ(survivors(), THREADS);
    for (int i = 0; i < THREADS; i++) CHECK_EQ(((object *)join(threads[i]))->number, i);
    CHECK_LT(survivors(), THREADS / 10);
}

TEST_ALONE(without_the_walk_they_are_collected) {
    start_collector();
    GC_set_push_other_roots(push_os_stacks);
    weft_runtime *runtime = hosted(0);
    start_threads(runtime, hold_until_cancelled);
    CHECK_EQ(weft_runtime_run(runtime, AMPLE), THREADS);
    CHECK_LT(survivors(), THREADS / 10);
}

static void *hold_while_others_collect(void *number) {
    object *own = new_object((intptr_t)number);
    for (int i = 0; i < 10; i++) {
        GC_MALLOC(100);
        if (i % 2) weft_yield();
        if (i % 2 == 0) CHECK_OK(weft_sleep(100 * US));
        if ((intptr_t)number % 200 == 0) GC_gcollect();
        CHECK_NE(witnesses[(intptr_t)number], 0);
    }
    return AS_POINTER(own->number);
}

TEST(a_thread_can_collect_while_the_carriers_switch) {
    start_collector();
    weft_carrier_options options = {
        .size = sizeof options, .on_start = register_carrier, .on_stop = unregister_carrier};
    weft_runtime *runtime = NEW_RUNTIME(.carrier_options = &options);
    start_threads(runtime, hold_while_others_collect);
    for (int i = 0; i < THREADS; i++) CHECK_EQ(join(threads[i]), i);
    free_runtime(runtime);
}
