/* The process runs out of something that weft takes from the OS. Each gives an error or a delay, and then
 * recovers. */
#include "fixtures.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/resource.h>

static atomic_bool no_os_threads;
static atomic_int refusals;

#ifdef __GLIBC__
/* RLIMIT_NPROC does not bind root, so this stands in for the C library's function. */
int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*body)(void *), void *arg) {
    __typeof__(pthread_create) *real;
    *(void **)&real = dlsym(RTLD_NEXT, "pthread_create");
    if (!no_os_threads) return real(thread, attributes, body, arg);
    refusals++;
    return EAGAIN;
}
#endif

TEST(a_runtime_without_os_threads_starts_later) {
    NEEDS_LOADER();
    weft_thread thread;
    weft_runtime *runtime;
    no_os_threads = true;
    CHECK_EQ(weft_spawn(&thread, echo, NULL), -EAGAIN);
    CHECK_EQ(weft_runtime_new(&runtime, NULL), -EAGAIN);
    no_os_threads = false;
    CHECK_EQ(join(spawn(echo, AS_POINTER(7))), 7);
}

TEST(a_call_without_a_helper_is_refused_and_works_later) {
    NEEDS_LOADER();
    join(spawn(echo, NULL));
    void *result = NULL;
    no_os_threads = true;
    CHECK_EQ(weft_blocking(echo, AS_POINTER(7), &result), -EAGAIN);
    no_os_threads = false;
    CHECK_OK(weft_blocking(echo, AS_POINTER(7), &result));
    CHECK_EQ(result, 7);
}

static void *block_until_set(void *flag) {
    while (!*(atomic_bool *)flag) os_sleep(100 * MS);
    return NULL;
}

TEST_ON(a_spare_that_was_refused_comes_once_it_can, CARRIERS_1) {
    NEEDS_LOADER();
    static atomic_bool over;
    join(spawn(echo, NULL));
    no_os_threads = true;
    weft_thread blocker = spawn(block_until_set, &over), behind = spawn(echo, AS_POINTER(7));
    AWAIT(refusals > 0 && stats_of(NULL).spare_shortages > 0);
    no_os_threads = false;
    CHECK_EQ(join(behind), 7);
    over = true;
    join(blocker);
}

/* Splits one mapping until the kernel refuses. Unmapping the result gives them all back. */
static char *use_up_mappings(size_t size) {
    size_t page = sysconf(_SC_PAGESIZE), offset = page;
    char *range = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    CHECK(range != MAP_FAILED);
    for (; mprotect(range + offset, page, PROT_READ) == 0; offset += 2 * page)
        CHECK_LT(offset + 2 * page, size);
    CHECK_EQ(errno, ENOMEM);
    return range;
}

TEST_ON(threads_outlast_a_lack_of_mappings, CARRIERS_ALL | KERNEL_NEW | KERNEL_OLD) {
    SKIP_IF(is_emulated(), "qemu needs mappings of its own");
    static weft_thread threads[20000];
    size_t size = 32 * 1024 * MIB;
    join(spawn(echo, NULL));
    char *range = use_up_mappings(size);
    int count = 0, result = 0;
    while (count < COUNT_OF(threads) &&
           (result = weft_spawn(&threads[count], sleep_for, AS_POINTER(MS))) == 0)
        count++;
    CHECK(result == 0 || result == -ENOMEM);
    os_sleep(50 * MS);
    CHECK_OK(munmap(range, size));
    while (count > 0) CHECK_EQ(join(threads[--count]), 0);
    CHECK_EQ(join(spawn(echo, AS_POINTER(7))), 7);
}

static weft_socket ends[2];

static void *read_a_byte(void *unused) {
    (void)unused;
    char byte;
    return AS_POINTER(weft_socket_read(ends[1], &byte, 1, 10 * MS));
}

TEST(a_socket_wait_without_descriptors_fails_and_works_later) {
    struct rlimit usual;
    CHECK_OK(weft_socket_pair(ends));
    CHECK_OK(getrlimit(RLIMIT_NOFILE, &usual));
    CHECK_OK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){3, usual.rlim_max}));
    weft_socket more[2];
    CHECK_EQ(weft_socket_pair(more), -EMFILE);
    CHECK_EQ(join(spawn(read_a_byte, NULL)), -EMFILE);
    CHECK_EQ(join(spawn(sleep_for, AS_POINTER(MS))), 0);
    CHECK_OK(setrlimit(RLIMIT_NOFILE, &usual));
    CHECK_EQ(join(spawn(read_a_byte, NULL)), -ETIMEDOUT);
    CHECK_EQ(weft_socket_write(ends[0], "x", 1, WEFT_FOREVER), 1);
    CHECK_EQ(join(spawn(read_a_byte, NULL)), 1);
}
