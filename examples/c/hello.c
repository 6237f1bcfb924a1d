/* Starts three virtual threads, and collects their results. */
#include <stdint.h>
#include <stdio.h>
#include <weft.h>

static void *square(void *arg) {
    intptr_t n = (intptr_t)arg;
    weft_sleep(n * 10'000'000); /* Parks this thread. Its carrier runs the others. */
    printf("hello from thread %d\n", (int)n);
    return (void *)(n * n);
}

static int fail(const char *call, int error) {
    fprintf(stderr, "%s: %s\n", call, weft_strerror(error));
    return 1;
}

int main() {
    weft_thread threads[3];
    for (intptr_t i = 0; i < 3; i++) {
        int error = weft_spawn(&threads[i], square, (void *)(i + 1));
        if (error) return fail("weft_spawn", error);
    }
    for (int i = 0; i < 3; i++) {
        void *result;
        int error = weft_join(threads[i], &result, WEFT_FOREVER);
        if (error) return fail("weft_join", error);
        printf("%d squared is %d\n", i + 1, (int)(intptr_t)result);
    }
    return 0;
}
