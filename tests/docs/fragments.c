/* The manual's fragments of C, each with what it needs around it. See blocks.py. */
#include "fixtures.h"

#include <malloc.h>
#include <sched.h>
#include <stdatomic.h>

TEST(threads) {
    weft_fn work = echo;
    void *job = AS_POINTER(5), *result = nullptr;
#include "c.threads.c"
    CHECK_OK(error);
    CHECK_EQ(result, 5);
    CHECK_EQ(workers, 1);
}

TEST(locks) {
    bool ready = false;
    int64_t timeout = MS;
#include "c.locks-and-counters.c"
    CHECK_EQ(error, -ETIMEDOUT);
}

static void serve(int *request) { *request += 1; }

TEST(selecting) {
    weft_chan *requests;
    weft_future shutdown = {};
    int64_t timeout = WEFT_FOREVER;
    int request = 0;
    CHECK_OK(weft_chan_new(&requests, sizeof request, 1));
    CHECK_OK(weft_chan_send(requests, &(int){6}, 0));
#include "c.channels-and-select.c"
    CHECK_EQ(request, 7);
}

static void *say_goodbye(void *log) {
    int goodbye = 8;
    wait_for_cancel(nullptr);
#include "scopes.cancellation.c"
    CHECK(weft_cancelled());
    return nullptr;
}

TEST(shields) {
    weft_chan *log;
    int last;
    CHECK_OK(weft_chan_new(&log, sizeof last, 1));
    cancel_and_join(spawn(say_goodbye, log));
    CHECK_OK(weft_chan_recv(log, &last, 0));
    CHECK_EQ(last, 8);
}

static int look_up(void *part) { return weft_sleep(*(int64_t *)part); }

static int look_up_all(int64_t *parts, int count) {
#include "scopes.scopes.c"
    return result;
}

TEST(scopes) { CHECK_EQ(look_up_all((int64_t[]){0, WEFT_FOREVER}, 2), -ETIMEDOUT); }

static intptr_t own_buffer() {
#include "scopes.thread-locals.c"
    return (intptr_t)buffer;
}

TEST_BOTH(thread_locals) {
    CHECK_GE(own_buffer(), 1);
    CHECK_EQ(own_buffer(), own_buffer());
}

TEST_BOTH(scoped_values) {
    void *user = AS_POINTER(9), *request = nullptr;
#define handle(request) CHECK_OK(weft_bound(&user_key, &request))
#include "scopes.scoped-values.c"
    CHECK_EQ(request, user);
    CHECK_LT(weft_bound(&user_key, &request), 0);
}

#define echo echo_on_socket
#include "io.top.c"
#undef echo

TEST(echoing) {
    weft_socket ends[2];
    char answer[8] = "";
    CHECK_OK(weft_socket_pair(ends));
    weft_thread server = spawn(echo_on_socket, AS_POINTER(ends[0]));
    CHECK_EQ(weft_socket_write(ends[1], "hello", 5, WEFT_FOREVER), 5);
    CHECK_EQ(weft_socket_read(ends[1], answer, sizeof answer, WEFT_FOREVER), 5);
    CHECK_STR(answer, "hello");
    CHECK_OK(weft_socket_close(ends[1]));
    join(server);
}

static int frames_drawn;

static void draw() { frames_drawn++; }

static void *patrol(void *steps) {
    for (; *(int *)steps < 3; ++*(int *)steps) CHECK_OK(weft_next_frame());
    return nullptr;
}

TEST(hosting) {
    int *guard = &(int){0};
#include "embedding.top.c"
    CHECK_EQ(*guard, 3);
    CHECK_GE(frames_drawn, 3);
}

typedef struct image {
    pid_t decoded_on, uploaded_on;
} image;

static weft_runtime *scripts;

static image *decode(image *file) { return file->decoded_on = gettid(), file; }

static void upload(image *decoded) { decoded->uploaded_on = gettid(); }

static void *load(void *file) {
#include "embedding.hopping.c"
    CHECK_NE(gettid(), getpid());
    return nullptr;
}

TEST(hopping) {
    image file;
    scripts = NEW_RUNTIME(.flags = WEFT_RUNTIME_HOSTED);
    weft_thread loader = spawn(load, &file);
    while (weft_join(loader, nullptr, MS) != 0) CHECK_GE(weft_runtime_run(scripts, MS), 0);
    CHECK_NE(file.decoded_on, gettid());
    CHECK_EQ(file.uploaded_on, gettid());
}

static void *render(void *tile) { return AS_POINTER(++*(int *)tile); }

static int step_bodies(void *world, size_t begin, size_t end) {
    while (begin < end) ((int *)world)[begin++]++;
    return 0;
}

TEST(batches) {
    int tiles[64] = {0}, world[100] = {0}, body_count = COUNT_OF(world);
#include "jobs.batches-and-loops.c"
    for (int i = 0; i < COUNT_OF(tiles); i++) CHECK_EQ(join(handles[i]), 1);
    for (int i = 0; i < body_count; i++) CHECK_EQ(world[i], 1);
}

static void *engine_alloc(void *count, size_t size, size_t alignment) {
    ++*(atomic_int *)count;
    return memalign(alignment, size);
}

static void engine_free(void *count, void *block, size_t size, size_t alignment) {
    (void)count, (void)size, (void)alignment;
    free(block);
}

TEST(memory) {
    static atomic_int engine;
    weft_runtime *runtime = nullptr;
#include "jobs.memory.c"
    CHECK_GE(engine, 1);
    CHECK_GE(stats_of(runtime).stacks, 1000);
    CHECK_EQ(weft_spawn_with(nullptr, echo, nullptr, SPAWN_OPTIONS(.stack_size = 1024 * MIB)), -ENOMEM);
}

static atomic_int attached;

static void attach_profiler(void *context, int carrier) { attached += !context && carrier >= 0; }

static void *own_cpu(void *arg) { return arg ? arg : AS_POINTER(sched_getcpu()); }

TEST_ON(carriers, CARRIERS_2) {
    cpu_set_t allowed;
    CHECK_OK(sched_getaffinity(0, sizeof allowed, &allowed));
    SKIP_IF(!CPU_ISSET(0, &allowed) || !CPU_ISSET(1, &allowed), "it needs CPUs 0 and 1");
    weft_runtime *jobs = nullptr;
#include "jobs.carriers.c"
    CHECK(jobs);
    CHECK_LE(join(SPAWN(own_cpu, nullptr, .runtime = jobs)), 1);
    CHECK_GE(attached, 1);
}
