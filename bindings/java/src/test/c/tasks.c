/* The native tasks of the Java tests, written as a user's library would be. */
#include <stdatomic.h>
#include <stdint.h>
#include <weft.h>

/* What a test and its task share, in a direct buffer. */
struct shared {
    _Atomic int64_t started;
    _Atomic int64_t input;
    _Atomic int64_t output;
    _Atomic int64_t ended;
};

static void *word(int64_t value) { return (void *)(intptr_t)value; }

void *twice(void *arg) { return word(2 * (intptr_t)arg); }

void *self(void *arg) {
    (void)arg;
    return word((int64_t)weft_self());
}

void *nap(void *nanoseconds) { return word(weft_sleep((intptr_t)nanoseconds)); }

void *fibonacci(void *arg) {
    intptr_t n = (intptr_t)arg;
    weft_thread child;
    void *first;
    if (n < 2) return arg;
    if (weft_spawn(&child, fibonacci, word(n - 1)) != 0) return word(-1);
    intptr_t second = (intptr_t)fibonacci(word(n - 2));
    if (weft_join(child, &first, WEFT_FOREVER) != 0) return word(-1);
    return word((intptr_t)first + second);
}

void *first_byte(void *buffer) { return word((*(unsigned char *)buffer)++); }

void *spin_until_set(void *arg) {
    _Atomic unsigned char *flag = arg;
    while (*flag == 0) continue;
    return NULL;
}

void *sleep_until_cancelled(void *arg) {
    struct shared *shared = arg;
    shared->started = 1;
    shared->output = weft_sleep(INT64_MAX);
    shared->ended = 1;
    return NULL;
}

/* Returns the first input that is not 0, and leaves the result of its last sleep in the output. */
void *await_input(void *arg) {
    struct shared *shared = arg;
    shared->started = 1;
    while (shared->input == 0) weft_sleep(1000000);
    shared->output = weft_sleep(1);
    int64_t input = shared->input;
    shared->ended = 1;
    return word(input);
}

/* Adds up what the callback makes of 1 to 10, with a switch between calls. Or the first error. */
void *sum_of_callback(void *callback) {
    int64_t sum = 0;
    for (int64_t n = 1; n <= 10; n++) {
        int64_t result;
        int error = weft_java_call((uintptr_t)callback, n, &result);
        if (error != 0) return word(error);
        sum += result;
        weft_sleep(1000);
    }
    return word(sum);
}

static void *free_runtime(void *runtime) { return word(weft_runtime_free(runtime, WEFT_FOREVER)); }

/* Ends in a runtime that is being freed, and so takes no more work. */
void *end_elsewhere(void *arg) {
    weft_runtime *runtime;
    weft_thread keeper;
    if (weft_runtime_new(&runtime, NULL) != 0) return NULL;
    if (weft_spawn_with(
            &keeper, free_runtime, runtime,
            &(weft_spawn_options){.size = sizeof(weft_spawn_options), .flags = WEFT_SPAWN_UNSTARTED}) != 0 ||
        weft_hop(runtime, NULL) != 0 || weft_start(keeper) != 0 || weft_detach(keeper) != 0)
        return NULL;
    return weft_sleep(WEFT_FOREVER) == -ECANCELED ? arg : NULL;
}

static void *in_a_hosted_runtime(weft_fn body, void *arg) {
    weft_runtime *runtime;
    weft_runtime_options hosted = {.size = sizeof hosted, .flags = WEFT_RUNTIME_HOSTED};
    int error = weft_runtime_new(&runtime, &hosted);
    if (error != 0) return word(error);
    weft_spawn_options there = {.size = sizeof there, .runtime = runtime};
    weft_thread thread;
    void *result;
    error = weft_spawn_with(&thread, body, arg, &there);
    if (error == 0) error = weft_runtime_join(runtime, thread, &result, WEFT_FOREVER);
    weft_runtime_free(runtime, WEFT_FOREVER);
    return error != 0 ? word(error) : result;
}

static void *sum_as_a_guest(void *callback) { return in_a_hosted_runtime(sum_of_callback, callback); }

/* sum_of_callback, in a hosted runtime whose host is a thread of another. */
void *sum_two_hosts_deep(void *callback) { return in_a_hosted_runtime(sum_as_a_guest, callback); }

void *overflow(void *arg) {
    volatile char frame[256];
    frame[0] = 1;
    if (arg == NULL) return NULL;
    return word((intptr_t)overflow(arg) + frame[0]);
}
