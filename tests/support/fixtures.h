/* The harness, weft, and the few things that most tests do with threads. For C and C++. */
#ifndef WEFT_TEST_FIXTURES_H
#define WEFT_TEST_FIXTURES_H

#include "harness.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <weft.h>

/* Two cases from one body: on an OS thread, where a wait blocks, and on a virtual one, where it parks. */
#define TEST_BOTH(name)                                                                                      \
    static void name(void);                                                                                  \
    TEST(name##_on_an_os_thread) { name(); }                                                                 \
    TEST(name##_on_a_virtual_thread) { run_virtual(name); }                                                  \
    static void name(void)

/* Waits for something that cannot be joined. The time limit ends a wait that is in vain. */
#define AWAIT(condition)                                                                                     \
    while (!(condition)) pause_briefly()

/* C only: SPAWN(fn, arg, .name = "worker") sets options by name. */
#define SPAWN_OPTIONS(...) (&(weft_spawn_options){.size = sizeof(weft_spawn_options), __VA_ARGS__})
#define SPAWN(fn, arg, ...) spawn_with(fn, arg, SPAWN_OPTIONS(__VA_ARGS__))
#define RUNTIME_OPTIONS(...) (&(weft_runtime_options){.size = sizeof(weft_runtime_options), __VA_ARGS__})
#define NEW_RUNTIME(...) new_runtime(RUNTIME_OPTIONS(__VA_ARGS__))

#define AS_POINTER(number) ((void *)(intptr_t)(number))

static inline void pause_briefly(void) {
    if (!weft_self())
        os_sleep(200 * US);
    else if (weft_sleep(200 * US) != 0)
        weft_yield();
}

static inline weft_thread spawn_with(weft_fn fn, void *arg, const weft_spawn_options *options) {
    weft_thread thread = 0;
    CHECK_OK(weft_spawn_with(&thread, fn, arg, options));
    return thread;
}

static inline weft_thread spawn(weft_fn fn, void *arg) {
    weft_thread thread = 0;
    CHECK_OK(weft_spawn(&thread, fn, arg));
    return thread;
}

static inline intptr_t join(weft_thread thread) {
    void *result = NULL;
    CHECK_OK(weft_join(thread, &result, WEFT_FOREVER));
    return (intptr_t)result;
}

static inline intptr_t cancel_and_join(weft_thread thread) {
    CHECK_OK(weft_cancel(thread));
    return join(thread);
}

static inline weft_runtime *new_runtime(const weft_runtime_options *options) {
    weft_runtime *runtime = NULL;
    CHECK_OK(weft_runtime_new(&runtime, options));
    return runtime;
}

static inline weft_stats stats_of(weft_runtime *runtime) {
    weft_stats stats;
    memset(&stats, 0, sizeof stats);
    stats.size = sizeof stats;
    CHECK_OK(weft_runtime_stats(runtime, &stats));
    return stats;
}

/* Whether the thread's description holds `text`. */
static inline bool is(weft_thread thread, const char *text) {
    char line[256];
    CHECK_GE(weft_describe(thread, line, sizeof line), 1);
    return strstr(line, text) != NULL;
}

/* Bodies for threads */

static inline void *echo(void *arg) { return arg; }

static inline void *sleep_for(void *ns) { return AS_POINTER(weft_sleep((intptr_t)ns)); }

static inline void *wait_for_cancel(void *arg) {
    CHECK_EQ(weft_sleep(WEFT_FOREVER), -ECANCELED);
    return arg;
}

static inline void *yield_until_cancelled(void *arg) {
    while (!weft_cancelled()) weft_yield();
    return arg;
}

static inline void *join_thread(void *thread) { return AS_POINTER(join((weft_thread)thread)); }

static inline void *call_body(void *body) {
    (*(void (**)(void))body)();
    return NULL;
}

static inline void run_virtual(void (*body)(void)) { join(spawn(call_body, &body)); }

/* Moving to another OS thread */

typedef struct eviction {
    pid_t home;
    bool missed, over;
} eviction;

static inline void *occupy_home(void *arg) {
    eviction *state = (eviction *)arg;
    if (gettid() != state->home)
        __atomic_store_n(&state->missed, true, __ATOMIC_SEQ_CST);
    else
        while (!__atomic_load_n(&state->over, __ATOMIC_SEQ_CST)) os_sleep(100 * US);
    return NULL;
}

/* Returns on another OS thread: it has the present one blocked until a thief or a spare takes the caller. */
static inline void migrate(void) {
    for (pid_t home = gettid(); gettid() == home;) {
        eviction state = {home, false, false};
        weft_thread occupier = spawn(occupy_home, &state);
        while (gettid() == home && !__atomic_load_n(&state.missed, __ATOMIC_SEQ_CST)) weft_yield();
        __atomic_store_n(&state.over, true, __ATOMIC_SEQ_CST);
        /* A join could bring the caller back. */
        while (!is(occupier, "ended")) weft_yield();
        join(occupier);
    }
}

#endif
