/* Batches, caps, reserving and the host's allocator. */
#include "hosting.h"

#include <glob.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

/* Batches */

enum { BATCH = 1000 };

static weft_thread batch[BATCH];
static int numbers[BATCH];

static void *check_own_handle(void *number) {
    CHECK_EQ(batch[(int *)number - numbers], weft_self());
    CHECK_NE(batch[BATCH - 1], 0);
    return number;
}

TEST_BOTH(a_batch_gives_each_thread_its_item) {
    CHECK_OK(weft_spawn_batch(batch, BATCH, check_own_handle, numbers, sizeof *numbers, NULL));
    for (int i = 0; i < BATCH; i++) CHECK_EQ(join(batch[i]), &numbers[i]);
    CHECK_OK(weft_spawn_batch(NULL, BATCH, echo, NULL, 0, NULL));
    AWAIT(stats_of(NULL).live == (weft_self() != 0));
}

TEST(a_batch_takes_every_option) {
    uint64_t counter = 8;
    uint32_t flags = WEFT_SPAWN_UNSTARTED | WEFT_SPAWN_COMPACT;
    CHECK_OK(weft_spawn_batch(batch, 3, echo, NULL, 1,
                              SPAWN_OPTIONS(.flags = flags, .name = "job-", .name_counter = &counter)));
    CHECK(is(batch[0], "job-8") && is(batch[2], "job-10") && is(batch[1], "unstarted"));
    for (int i = 0; i < 3; i++) CHECK_OK(weft_start(batch[i]));
    for (int i = 0; i < 3; i++) CHECK_EQ(join(batch[i]), i);
}

TEST_ALONE(a_bad_batch_starts_nothing) {
    CHECK_OK(weft_spawn_batch(batch, 0, echo, NULL, 0, NULL));
    CHECK_EQ(weft_spawn_batch(batch, 1, NULL, NULL, 0, NULL), -EINVAL);
    CHECK_EQ(weft_spawn_batch(NULL, 1, echo, NULL, 0, SPAWN_OPTIONS(.flags = WEFT_SPAWN_UNSTARTED)), -EINVAL);
    CHECK_EQ(weft_spawn_batch(NULL, SIZE_MAX, echo, NULL, 0, NULL), -EAGAIN);
    CHECK_EQ(stats_of(NULL).spawned, 0);
    CHECK_EQ(batch[0], 0);
}

/* Caps */

TEST(a_spawn_past_the_cap_on_threads_fails_until_one_ends) {
    CHECK_OK(weft_set_limits(10, 0));
    CHECK_OK(weft_spawn_batch(batch, 8, wait_for_cancel, NULL, 0, NULL));
    CHECK_EQ(weft_spawn_batch(&batch[8], 3, echo, NULL, 0, NULL), -EAGAIN);
    CHECK_EQ(batch[8], 0);
    batch[8] = SPAWN(wait_for_cancel, NULL, .flags = WEFT_SPAWN_COMPACT);
    batch[9] = spawn(wait_for_cancel, NULL);
    CHECK_EQ(weft_spawn(NULL, echo, NULL), -EAGAIN);
    CHECK_EQ(weft_spawn_with(NULL, echo, NULL, SPAWN_OPTIONS(.runtime = hosted(0))), -EAGAIN);
    CHECK_EQ(stats_of(NULL).spawned, 10);
    cancel_and_join(batch[8]);
    for (int i = 0; i < 1000; i++) join(spawn(echo, NULL));
}

TEST(a_spawn_past_the_cap_on_stacks_fails_until_one_ends) {
    CHECK_OK(weft_set_limits(0, MIB));
    weft_thread large = SPAWN(wait_for_cancel, NULL, .stack_size = 512 * KIB);
    spawn(wait_for_cancel, NULL);
    CHECK_EQ(weft_spawn_with(NULL, echo, NULL, SPAWN_OPTIONS(.stack_size = 512 * KIB)), -ENOMEM);
    spawn(wait_for_cancel, NULL);
    CHECK_EQ(weft_spawn(NULL, echo, NULL), -ENOMEM);
    join(SPAWN(echo, NULL, .flags = WEFT_SPAWN_COMPACT));
    cancel_and_join(large);
    join(SPAWN(echo, NULL, .stack_size = 512 * KIB));
}

static int mark_slowly(void *unused, size_t begin, size_t end) {
    (void)unused;
    while (begin < end) numbers[begin++]++;
    return weft_sleep(10 * US);
}

TEST(a_parallel_for_makes_do_with_the_cap) {
    CHECK_OK(weft_set_limits(2, 0));
    CHECK_OK(weft_parallel_for(0, BATCH, 10, mark_slowly, NULL));
    for (int i = 0; i < BATCH; i++) CHECK_EQ(numbers[i], 1);
}

TEST_ALONE(settings_for_the_process_come_first) {
    join(spawn(echo, NULL));
    CHECK_EQ(weft_set_limits(1, 1), -EBUSY);
    CHECK_EQ(weft_on_switch(NULL, NULL, NULL), -EBUSY);
    join(spawn(echo, NULL));
}

/* The allocator */

typedef struct ledger {
    atomic_long calls, bytes;
    atomic_bool is_empty;
} ledger;

static ledger heap;

/* It keeps the size before the block, where `free` would choke on it. */
static void *allocate(void *context, size_t size, size_t alignment) {
    ledger *own = context;
    if (own->is_empty) return NULL;
    size_t margin = alignment < 16 ? 16 : alignment;
    void *start;
    CHECK_OK(posix_memalign(&start, margin, margin + size));
    size_t *block = (size_t *)((char *)start + margin);
    block[-1] = size;
    own->calls++;
    own->bytes += size;
    return block;
}

static void release(void *context, void *block, size_t size, size_t alignment) {
    CHECK_EQ(((size_t *)block)[-1], size);
    ((ledger *)context)->bytes -= size;
    free((char *)block - (alignment < 16 ? 16 : alignment));
}

TEST(the_hosts_allocator_serves_the_library) {
    CHECK_EQ(weft_set_allocator(allocate, NULL, NULL), -EINVAL);
    CHECK_OK(weft_set_allocator(allocate, release, &heap));
    CHECK_EQ(weft_set_allocator(allocate, release, &heap), -EBUSY);
    weft_chan *chan;
    long before = heap.bytes;
    CHECK_OK(weft_chan_new_unbounded(&chan, sizeof(int)));
    for (int i = 0; i < 10000; i++) CHECK_OK(weft_chan_send(chan, &i, 0));
    CHECK_GE(heap.bytes - before, 10000 * sizeof(int));
    for (int i = 0, got; i < 10000; i++) {
        CHECK_OK(weft_chan_recv(chan, &got, 0));
        CHECK_EQ(got, i);
    }
    weft_chan_free(chan);
    CHECK_EQ(heap.bytes, before);

    join(SPAWN(sleep_for, AS_POINTER(MS), .name = "napper", .flags = WEFT_SPAWN_COMPACT));
    char *text;
    CHECK_OK(weft_dump(&text, WEFT_FORMAT_JSON));
    weft_text_free(text);
}

TEST_ALONE(an_allocator_that_comes_late_is_refused) {
    join(spawn(echo, NULL));
    CHECK_EQ(weft_set_allocator(allocate, release, &heap), -EBUSY);
}

static void *nap_with_a_local(void *number) {
    void *volatile own = number;
    for (int i = 0; i < 3; i++) CHECK_OK(weft_sleep(100 * US));
    return own;
}

TEST_ALONE(an_empty_heap_gives_errors_and_loses_no_thread) {
    CHECK_OK(weft_set_allocator(allocate, release, &heap));
    weft_runtime *runtime = hosted(0);
    CHECK_EQ(weft_runtime_run(runtime, 0), 0);
    CHECK_OK(weft_spawn_batch(batch, BATCH, nap_with_a_local, NULL, 1,
                              SPAWN_OPTIONS(.flags = WEFT_SPAWN_COMPACT, .runtime = runtime)));
    heap.is_empty = true;
    weft_chan *chan;
    CHECK_EQ(weft_chan_new(&chan, 8, 8), -ENOMEM);
    CHECK_EQ(weft_spawn_with(NULL, echo, NULL, SPAWN_OPTIONS(.name = "a", .runtime = runtime)), -ENOMEM);
    CHECK_EQ(weft_runtime_run(runtime, WEFT_FOREVER), 0);
    for (int i = 0; i < BATCH; i++) CHECK_EQ(join(batch[i]), i);
}

/* Reserving */

/* From now on, any OS thread of the process that maps or unmaps memory kills it. */
static void forbid_mapping(void) {
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_mmap, 3, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_munmap, 2, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_brk, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
    };
    struct sock_fprog program = {COUNT_OF(steps), steps};
    CHECK_OK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
    CHECK_OK(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, &program));
}

/* An OS thread has the C library map a heap for it as it starts, and only then sleeps. */
static bool are_the_others_asleep(void) {
    glob_t files;
    int awake = 0;
    CHECK_OK(glob("/proc/self/task/*/stat", 0, NULL, &files));
    for (size_t i = 0; i < files.gl_pathc; i++) {
        char line[128] = "";
        FILE *file = fopen(files.gl_pathv[i], "r");
        CHECK(file && fgets(line, sizeof line, file));
        awake += !strstr(line, ") S ") || !strstr(line, "(weft");
        fclose(file);
    }
    globfree(&files);
    return awake == 1;
}

static weft_barrier everyone;
static weft_mutex mutex;

static void *meet_the_others(void *number) {
    CHECK_GE(weft_barrier_wait(&everyone, BATCH, WEFT_FOREVER), 0);
    CHECK_OK(weft_mutex_lock(&mutex));
    weft_yield();
    CHECK_OK(weft_mutex_unlock(&mutex));
    CHECK_OK(weft_sleep(MS));
    return number;
}

static void *spawn_and_switch(void *unused) {
    for (int round = 0; round < 4; round++) {
        if (round % 2)
            CHECK_OK(weft_spawn_batch(batch, BATCH, meet_the_others, NULL, 1, NULL));
        else
            for (int i = 0; i < BATCH; i++)
                batch[i] = SPAWN(meet_the_others, AS_POINTER(i), .priority = i % 3 - 1);
        for (int i = 0; i < BATCH; i++) CHECK_EQ(join(batch[i]), i);
    }
    return unused;
}

static void check_that_nothing_allocates(const weft_runtime_options *options, int64_t rest) {
    NEEDS_SECCOMP();
    CHECK_OK(weft_set_allocator(allocate, release, &heap));
    weft_runtime *runtime = new_runtime(options);
    if (options->flags & WEFT_RUNTIME_HOSTED) CHECK_OK(weft_runtime_run(runtime, 0));
    CHECK_OK(weft_reserve(runtime, BATCH + 1, 0));
    CHECK_OK(weft_pin_set_threshold(AMPLE));
    AWAIT(are_the_others_asleep());
    long calls = heap.calls;
    forbid_mapping();
    for (int i = 0; i < 2; i++) {
        weft_thread root = SPAWN(spawn_and_switch, NULL, .runtime = runtime);
        options->flags &WEFT_RUNTIME_HOSTED ? run_and_join(runtime, root) : join(root);
        if (i == 0) os_sleep(rest);
    }
    CHECK_EQ(heap.calls, calls);
}

TEST_ON(nothing_allocates_after_reserving, CARRIERS_ALL | KERNEL_NEW | KERNEL_OLD) {
    check_that_nothing_allocates(RUNTIME_OPTIONS(.flags = WEFT_RUNTIME_NO_SPARES), 0);
}

TEST_ALONE(nothing_allocates_after_reserving_for_a_host) {
    check_that_nothing_allocates(RUNTIME_OPTIONS(.flags = WEFT_RUNTIME_HOSTED), 0);
}

TEST_ON(reserved_stacks_outlast_a_rest, CARRIERS_2) {
    check_that_nothing_allocates(RUNTIME_OPTIONS(.flags = WEFT_RUNTIME_NO_SPARES), 5 * SECOND);
}

TEST_ALONE(reserving_too_much_is_an_error) {
    NEEDS_ADDRESS_LIMIT();
    CHECK_EQ(weft_reserve(NULL, SIZE_MAX, 0), -EAGAIN);
    CHECK_EQ(weft_reserve(NULL, 1, SIZE_MAX), -EINVAL);
    rlim_t most = address_space_bytes() + 1024 * MIB;
    CHECK_OK(setrlimit(RLIMIT_AS, &(struct rlimit){most, most}));
    CHECK_EQ(weft_reserve(NULL, 10000, 0), -ENOMEM);
    join(spawn(echo, NULL));
}
