/* What the tests of hosted runtimes share. C only. */
#ifndef WEFT_TEST_HOSTING_H
#define WEFT_TEST_HOSTING_H

#include "fixtures.h"

#include <pthread.h>

/* A case that never starts the default runtime. */
#define TEST_ALONE(name) TEST_ON(name, CARRIERS_1)

/* A budget that no frame spends, so that a run ends only when no thread is ready. */
#define AMPLE (50 * SECOND)

static inline weft_runtime *hosted(uint32_t flags) {
    return NEW_RUNTIME(.flags = WEFT_RUNTIME_HOSTED | flags);
}

static inline intptr_t run_and_join(weft_runtime *runtime, weft_thread thread) {
    void *result = NULL;
    CHECK_OK(weft_runtime_join(runtime, thread, &result, WEFT_FOREVER));
    return (intptr_t)result;
}

static inline intptr_t run_in(weft_runtime *runtime, weft_fn fn, void *arg) {
    return run_and_join(runtime, SPAWN(fn, arg, .runtime = runtime));
}

static inline void free_runtime(weft_runtime *runtime) { CHECK_OK(weft_runtime_free(runtime, WEFT_FOREVER)); }

static inline int64_t due(weft_runtime *runtime) {
    int64_t timeout = 12345;
    CHECK_OK(weft_runtime_due(runtime, &timeout));
    return timeout;
}

static inline pthread_t start_os_thread(weft_fn fn, void *arg) {
    pthread_t thread;
    CHECK_OK(pthread_create(&thread, NULL, fn, arg));
    return thread;
}

static inline intptr_t join_os_thread(pthread_t thread) {
    void *result = NULL;
    CHECK_OK(pthread_join(thread, &result));
    return (intptr_t)result;
}

/* The order in which things happened, a letter each. */
static inline char *story(void) {
    static char letters[4096];
    return letters;
}

static inline void *tell(void *letter) {
    story()[strlen(story())] = (char)(intptr_t)letter;
    return NULL;
}

static inline void *acquire_permit(void *sem) { return AS_POINTER(weft_sem_acquire(sem, 1, WEFT_FOREVER)); }

#endif
