/* Programs for the tools to look at. The argument chooses one. */
#include <execinfo.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <weft.h>

#define MS INT64_C(1000000)
#define CHECK(condition) ((condition) ? (void)0 : (fprintf(stderr, "line %d failed\n", __LINE__), _exit(9)))
#define OK(call) CHECK((call) == 0)

static weft_thread start(weft_fn body, void *arg, const char *name) {
    weft_thread thread;
    OK(weft_spawn_with(&thread, body, arg,
                       &(weft_spawn_options){.size = sizeof(weft_spawn_options), .name = name}));
    return thread;
}

static void *join(weft_thread thread) {
    void *result;
    OK(weft_join(thread, &result, WEFT_FOREVER));
    return result;
}

static void await_parking(weft_thread thread) {
    char line[128] = "";
    while (weft_describe(thread, line, sizeof line) > 0 && !strstr(line, "parked")) usleep(1000);
    CHECK(strstr(line, "parked"));
}

/* A correct program, which shares plain memory in every way that weft allows. */

static weft_mutex mutex;
static weft_waitgroup group;
static weft_chan *chan;
static int total;

static void *worker(void *cell) {
    for (int i = 0; i < 50; i++) {
        char scratch[512];
        jmp_buf back;
        if (!setjmp(back)) longjmp(back, 1);
        snprintf(scratch, sizeof scratch, "%d", i);
        errno = i;
        OK(weft_mutex_lock(&mutex));
        weft_yield();
        total++;
        OK(weft_mutex_unlock(&mutex));
        CHECK(errno == i && atoi(scratch) == i);
    }
    OK(weft_sleep(MS));
    int *message = malloc(sizeof *message);
    *message = ++*(int *)cell;
    OK(weft_chan_send(chan, &message, WEFT_FOREVER));
    OK(weft_waitgroup_done(&group));
    ++*(int *)cell;
    return NULL;
}

static int child(void *cell) { return ++*(int *)cell, weft_sleep(MS); }

static void *hold_memory(void *arg) {
    void *volatile held = malloc(100);
    weft_sleep(WEFT_FOREVER);
    free(held);
    return arg;
}

static void *read_after_cancel(void *cell) {
    while (!weft_cancelled()) weft_yield();
    return ++*(int *)cell, NULL;
}

static int read_after_a_sleep(void *cell) {
    CHECK(weft_sleep(WEFT_FOREVER) == -ECANCELED);
    return ++*(int *)cell, 0;
}

static void *pin(void *arg) {
    usleep(60000);
    OK(weft_pin_enter());
    OK(weft_sleep(MS));
    OK(weft_pin_leave());
    return arg;
}

static void *increment(void *cell) { return ++*(int *)cell, NULL; }

static void *read_after_a_message(void *socket) {
    char byte;
    CHECK(weft_socket_read(*(weft_socket *)socket, &byte, 1, WEFT_FOREVER) == 1);
    return increment(&total);
}

static void *send_to_a_waiter(void *letter) {
    while (weft_chan_send(chan, letter, 0) == -ETIMEDOUT) OK(weft_sleep(MS));
    return NULL;
}

/* The sender copies the item into the waiter's memory. */
static void select_beside(weft_socket silent) {
    char letter[64] = "";
    OK(weft_chan_new(&chan, sizeof letter, 0));
    weft_thread sender = start(send_to_a_waiter, (char[sizeof letter]){"hello"}, NULL);
    weft_case cases[] = {{.kind = WEFT_CASE_RECV, .chan = chan, .item = letter},
                         {.kind = WEFT_CASE_READABLE, .handle = silent}};
    CHECK(weft_select(cases, 2, WEFT_FOREVER) == 0 && letter[0] == 'h');
    join(sender);
    weft_chan_free(chan);
}

static void *share(void *capacity) {
    int cells[16] = {0}, *message;
    weft_thread threads[16];
    OK(weft_chan_new(&chan, sizeof message, (size_t)capacity));
    OK(weft_waitgroup_add(&group, 16));
    total = 0;
    for (int i = 0; i < 16; i++) threads[i] = start(worker, &cells[i], "worker");
    for (int i = 0; i < 16; i++) {
        OK(weft_chan_recv(chan, &message, WEFT_FOREVER));
        CHECK(*message == 1);
        free(message);
    }
    OK(weft_waitgroup_wait(&group, WEFT_FOREVER));
    CHECK(total == 16 * 50);
    for (int i = 0; i < 16; i++) join(threads[i]);
    weft_chan_free(chan);

    weft_scope *scope;
    OK(weft_scope_open(&scope, NULL));
    for (int i = 0; i < 16; i++) OK(weft_scope_fork(scope, child, &cells[i]));
    OK(weft_scope_join(scope, NULL, WEFT_FOREVER));
    for (int i = 0; i < 16; i++) CHECK(cells[i] == 3);
    OK(weft_scope_close(scope));

    OK(weft_scope_open(&scope, NULL));
    OK(weft_scope_fork(scope, read_after_a_sleep, cells));
    cells[0] = 0;
    OK(weft_scope_cancel(scope));
    weft_scope_close(scope);
    CHECK(cells[0] == 1);

    weft_socket pair[2];
    OK(weft_socket_pair(pair));
    weft_thread listener = start(read_after_a_message, pair, NULL);
    total = 0;
    CHECK(weft_socket_write(pair[1], "", 1, WEFT_FOREVER) == 1);
    join(listener);
    select_beside(pair[0]);
    for (int i = 0; i < 3; i++) OK(weft_blocking(increment, &total, NULL));
    CHECK(total == 4);

    weft_thread reader = start(read_after_cancel, cells, NULL);
    cells[0] = 0;
    OK(weft_cancel(reader));
    join(reader);
    CHECK(cells[0] == 1);
    return NULL;
}

static void correct(void) {
    share(NULL);
    join(start(share, (void *)4, NULL));
    weft_thread holder = start(hold_memory, NULL, "holder");
    join(start(pin, NULL, "a\"b\nc\xff"));
    await_parking(holder);
    char *text;
    OK(weft_dump(&text, WEFT_FORMAT_JSON));
    CHECK(strstr(text, "holder"));
    weft_text_free(text);
}

/* Planted bugs */

static void *overflow(void *arg) {
    volatile char small[8] = {0};
    weft_yield();
    small[(size_t)arg] = 1;
    return (void *)(intptr_t)small[0];
}

static void *use_after_free(void *arg) {
    int *volatile cell = malloc(sizeof *cell);
    free(cell);
    OK(weft_sleep(MS));
    *(volatile int *)cell = 1;
    return arg;
}

static void race(void) {
    weft_thread threads[] = {start(increment, &total, "left"), start(increment, &total, "right")};
    join(threads[0]), join(threads[1]);
}

/* For debuggers, and for the JSON */

static void inner(int depth, int gate) {
    char byte, unused[200];
    if (depth > 0) return inner(depth - 1, gate);
    /* This leaves the frames of finished calls where the next one keeps its variables. */
    snprintf(unused, sizeof unused, "%d", gate);
    CHECK(gate < 0 ? weft_sleep(WEFT_FOREVER) == 0 : read(gate, &byte, 1) == 1);
}

static void *outer(void *gate) {
    inner(2, (int)(intptr_t)gate);
    return NULL;
}

static void stop_here(void) {}

static void print(int (*describe)(char **, uint32_t)) {
    char *text;
    OK(describe(&text, WEFT_FORMAT_JSON));
    puts(text);
    weft_text_free(text);
}

static void stuck(void) {
    int gate[2];
    OK(pipe(gate));
    await_parking(start(outer, (void *)-1, "a\"b\nc\xff"));
    start(outer, (void *)(intptr_t)gate[0], "a\"b\nc\xff");
    weft_stats stats = {.size = sizeof stats};
    while (weft_runtime_stats(NULL, &stats) == 0 && stats.pins == 0) usleep(1000);
    stop_here();
    print(weft_dump);
    print(weft_pin_summary);
}

static void *count_frames(void *arg) {
    void *frames[64];
    weft_yield();
    printf("%d\n", backtrace(frames, 64));
    return arg;
}

int main(int argc, char **argv) {
    CHECK(argc == 2);
    if (!strcmp(argv[1], "correct")) correct();
    if (!strcmp(argv[1], "overflow")) join(start(overflow, (void *)8, NULL));
    if (!strcmp(argv[1], "use-after-free")) join(start(use_after_free, NULL, NULL));
    if (!strcmp(argv[1], "race")) race();
    if (!strcmp(argv[1], "stuck")) stuck();
    if (!strcmp(argv[1], "backtrace")) join(start(count_frames, NULL, NULL));
    return 0;
}
