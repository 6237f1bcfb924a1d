/* Threads whose malloc is the one in library.c. */
#include "fixtures.h"

extern long allocator_sleeps;

static void *allocate(void *arg) {
    for (int i = 0; i < 100; i++) {
        void *volatile block = malloc(64);
        free(block);
        if (i % 10 == 0) usleep(100);
    }
    return arg;
}

TEST(an_allocator_keeps_its_os_thread) {
    weft_thread threads[32];
    for (int i = 0; i < COUNT_OF(threads); i++) threads[i] = spawn(allocate, NULL);
    for (int i = 0; i < COUNT_OF(threads); i++) join(threads[i]);
    CHECK_GE(allocator_sleeps, COUNT_OF(threads) * 100 / 16);
}
