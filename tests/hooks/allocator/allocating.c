/* Threads whose malloc is the one in library.c. */
#include "fixtures.h"

#include <link.h>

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

static int allocate_meanwhile(struct dl_phdr_info *file, size_t size, void *arg) {
    (void)file, (void)size;
    join(spawn(allocate, arg));
    return 1;
}

/* Code that symbolizes a stack allocates under that lock. */
TEST_ON(an_allocator_does_not_wait_for_the_loaders_lock, CARRIERS_1) {
    join(spawn(echo, NULL));
    CHECK_EQ(dl_iterate_phdr(allocate_meanwhile, NULL), 1);
}
