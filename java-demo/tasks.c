/* The demo's native tasks. Each is a weft_fn, and may use the whole C API. */
#include <stdint.h>
#include <weft.h>

/* Parks for some milliseconds, and returns 1 if it was not cancelled. */
void *nap(void *milliseconds) {
    return (void *)(intptr_t)(weft_sleep((intptr_t)milliseconds * 1'000'000) == 0);
}

/* Spawns a thread for each branch. Returns -1 if one cannot be had. */
void *fibonacci(void *arg) {
    intptr_t n = (intptr_t)arg;
    weft_thread child;
    void *first;
    if (n < 2) return arg;
    if (weft_spawn(&child, fibonacci, (void *)(n - 1)) < 0) return (void *)-1;
    intptr_t second = (intptr_t)fibonacci((void *)(n - 2));
    if (weft_join(child, &first, WEFT_FOREVER) < 0 || (intptr_t)first < 0 || second < 0) return (void *)-1;
    return (void *)((intptr_t)first + second);
}

/* Asks a Java callback about 12, and returns its answer or the error. */
void *ask_java(void *callback) {
    int64_t answer;
    int error = weft_java_call((uintptr_t)callback, 12, &answer);
    return (void *)(intptr_t)(error < 0 ? error : answer);
}
