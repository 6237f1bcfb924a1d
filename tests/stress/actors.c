/* Steps that start, cancel and wait for other threads. Arguments are numbers or on the heap, as compact
 * threads need. */
#include "stress.h"

#include <pthread.h>

static weft_runtime *neighbour;
static atomic_int unfinished;
static weft_waitgroup detached;

static void *act(void *role);

static void *role_for_child(actor *self) {
    return AS_POINTER(draw(self, UINT64_C(1) << 36) << 2 | (self->depth - 1));
}

static weft_spawn_options any_options(actor *self) {
    static const uint32_t flags[] = {0, 0, 0, 0, WEFT_SPAWN_STAY, WEFT_SPAWN_COMPACT};
    return (weft_spawn_options){.size = sizeof(weft_spawn_options),
                                .flags = flags[draw(self, COUNT_OF(flags))],
                                .name = draw(self, 4) ? NULL : "a \"named\" actor",
                                .stack_size = draw(self, 8) ? 0 : 512 * KIB,
                                .runtime = draw(self, 8) ? NULL : neighbour,
                                .priority = draw(self, 4) ? 0 : (int64_t)draw(self, 3) - 1};
}

/* Every body begins with this. */
static void begin(void) { unfinished--; }

/* Counts a thread that `result` says was made. A runtime that is being freed may refuse. */
static bool made(int result) {
    if (result == -ESHUTDOWN || !WENT(result)) return false;
    unfinished++;
    return true;
}

static void join_in_pieces(actor *self, weft_thread thread, void *expected) {
    void *result;
    while (!WENT(weft_join(thread, &result, draw(self, 2) ? brief(self) : WEFT_FOREVER))) use_shared(self);
    CHECK(result == expected);
    CHECK_EQ(weft_cancel(thread), -ESRCH);
}

static void spawn_and_join(actor *self) {
    weft_spawn_options options = any_options(self);
    bool starts_late = draw(self, 8) == 0;
    options.flags |= starts_late ? WEFT_SPAWN_UNSTARTED : 0;
    void *role = role_for_child(self);
    weft_thread child;
    if (!made(weft_spawn_with(&child, act, role, &options))) return;
    if (draw(self, 2)) use_shared(self);
    if (draw(self, 3) == 0) CHECK_OK(weft_cancel(child));
    /* Freeing its runtime starts it too. */
    int started = weft_start(child);
    CHECK(started == -EALREADY || (started == 0 && starts_late));
    join_in_pieces(self, child, role);
}

static void *act_detached(void *role) {
    act(role);
    CHECK_OK(weft_waitgroup_done(&detached));
    return NULL;
}

static void spawn_and_forget(actor *self) {
    weft_spawn_options options = any_options(self);
    weft_thread child;
    CHECK_OK(weft_waitgroup_add(&detached, 1));
    if (made(weft_spawn_with(&child, act_detached, role_for_child(self), &options)))
        CHECK_OK(weft_detach(child));
    else
        CHECK_OK(weft_waitgroup_done(&detached));
}

typedef struct fork_note {
    void *role;
    bool is_over;
} fork_note;

static int act_in_scope(void *arg) {
    fork_note *note = arg;
    act(note->role);
    note->is_over = true;
    return (uintptr_t)note->role % 5 ? 0 : -EIO;
}

static void use_a_scope(actor *self) {
    weft_scope_options options = {.size = sizeof options,
                                  .policy = draw(self, 3),
                                  .deadline = draw(self, 3) ? 0 : weft_now() + 10 * brief(self),
                                  .limit = draw(self, 3)};
    weft_scope *scope;
    int opened = weft_scope_open(&scope, &options), count = 0;
    if (opened == -ESHUTDOWN) return;
    CHECK_OK(opened);
    fork_note *notes = calloc(4, sizeof *notes);
    CHECK(notes);
    for (int left = 1 + draw(self, 4); left > 0; left--) {
        weft_spawn_options child = any_options(self);
        notes[count].role = role_for_child(self);
        int64_t timeout = draw(self, 2) ? brief(self) : WEFT_FOREVER;
        count += made(weft_scope_fork_with(scope, NULL, act_in_scope, &notes[count], &child, timeout));
    }
    if (draw(self, 4) == 0) CHECK_OK(weft_scope_cancel(scope));
    int result = weft_scope_close(scope);
    CHECK(result == 0 || result == -EIO || result == -ECANCELED || result == -ETIMEDOUT || result == -ECHILD);
    for (int i = 0; i < count; i++) CHECK(notes[i].is_over);
    free(notes);
}

/* Two threads that wait for each other with no timeout, over a channel or a socket. */
typedef struct dialogue {
    weft_chan *chan;
    weft_socket ends[2];
    uint32_t length;
    weft_future sent;
} dialogue;

static void *speak(void *arg) {
    begin();
    dialogue *talk = arg;
    uint64_t count = 0;
    for (; count < talk->length; count++) {
        ptrdiff_t result = talk->chan ? weft_chan_send(talk->chan, &count, WEFT_FOREVER)
                                      : weft_socket_write(talk->ends[0], &(uint8_t){count}, 1, WEFT_FOREVER);
        if (!WENT(result)) break;
    }
    CHECK_OK(talk->chan ? weft_chan_close(talk->chan) : weft_socket_shutdown(talk->ends[0], WEFT_WRITABLE));
    CHECK_OK(weft_future_complete(&talk->sent, AS_POINTER(count)));
    return NULL;
}

static void listen_to_the_end(dialogue *talk, weft_thread speaker, uint64_t interrupt_at) {
    CHECK_OK(weft_shield_enter());
    uint64_t count = 0, word = 0;
    for (uint8_t byte;; count++) {
        if (count == interrupt_at) CHECK_OK(weft_cancel(speaker));
        ptrdiff_t result = talk->chan ? weft_chan_recv(talk->chan, &word, WEFT_FOREVER)
                                      : weft_socket_read(talk->ends[1], &byte, 1, WEFT_FOREVER);
        if (result == (talk->chan ? -EPIPE : 0)) break;
        CHECK(WENT(result) && (talk->chan ? word == count : byte == (uint8_t)count));
    }
    void *sent;
    CHECK_OK(weft_future_wait(&talk->sent, &sent, WEFT_FOREVER));
    CHECK_EQ(sent, count);
    CHECK_OK(weft_shield_leave());
}

static void hold_a_dialogue(actor *self) {
    dialogue *talk = calloc(1, sizeof *talk);
    CHECK(talk);
    if (draw(self, 4))
        CHECK_OK(weft_chan_new(&talk->chan, sizeof(uint64_t), draw(self, 3)));
    else
        CHECK_OK(weft_socket_pair(talk->ends));
    talk->length = draw(self, talk->chan && draw(self, 8) == 0 ? 3000 : 30);
    weft_spawn_options options = any_options(self);
    weft_thread speaker;
    if (made(weft_spawn_with(&speaker, speak, talk, &options))) {
        listen_to_the_end(talk, speaker, draw(self, 2 * talk->length + 1));
        join_in_pieces(self, speaker, NULL);
    }
    for (int i = 0; i < 2 && !talk->chan; i++) CHECK_OK(weft_socket_close(talk->ends[i]));
    weft_chan_free(talk->chan);
    free(talk);
}

static void visit_the_neighbour(actor *self) {
    weft_runtime *home;
    int result = weft_hop(neighbour, &home);
    if (result == -EPERM) return;
    CHECK_OK(result);
    use_shared(self);
    CHECK_OK(weft_hop(home, NULL));
}

/* Only an OS thread hosts: a virtual one would pin a carrier that the holder of a lock may have to stay on.
 */
static void keep_a_runtime(actor *self) {
    bool is_hosted = !weft_self() && draw(self, 2);
    if (!is_hosted && draw(self, 8)) return;
    weft_runtime *runtime = is_hosted ? NEW_RUNTIME(.flags = WEFT_RUNTIME_HOSTED, .seed = draw(self, 3))
                                      : NEW_RUNTIME(.carriers = 1 + draw(self, 3));
    void *roles[2];
    weft_thread threads[2];
    for (int i = 0; i < 2; i++) {
        roles[i] = role_for_child(self);
        CHECK(made(weft_spawn_with(&threads[i], act, roles[i], SPAWN_OPTIONS(.runtime = runtime))));
    }
    for (int left = draw(self, 8); left > 0; left--) {
        if (is_hosted)
            CHECK_GE(weft_runtime_run(runtime, brief(self)), 0);
        else
            use_shared(self);
    }
    if (!WENT(weft_runtime_free(runtime, brief(self)))) CHECK_OK(weft_runtime_free(runtime, WEFT_FOREVER));
    for (int i = 0; i < 2; i++) CHECK(AS_POINTER(join(threads[i])) == roles[i]);
}

static void take_a_dump(actor *self) {
    char *text;
    if (draw(self, 200)) return;
    CHECK_OK(weft_dump(&text, draw(self, 2)));
    weft_text_free(text);
}

static void *act(void *role) {
    static void (*const steps[])(actor *) = {spawn_and_join, spawn_and_join,  spawn_and_forget,
                                             use_a_scope,    hold_a_dialogue, visit_the_neighbour,
                                             keep_a_runtime, take_a_dump};
    static weft_key own = {.destructor = free};
    begin();
    actor self = {(uintptr_t)role >> 2, (uintptr_t)role & 3};
    void *mark = draw(&self, 2) ? malloc(1) : NULL;
    CHECK_OK(weft_local_set(&own, mark));
    for (int left = draw(&self, 24); left > 0; left--) {
        if (self.depth > 0 && draw(&self, 3) == 0)
            steps[draw(&self, COUNT_OF(steps))](&self);
        else
            use_shared(&self);
    }
    CHECK(weft_local_get(&own) == mark);
    return role;
}

void run_program(uint64_t seed) {
    actor self = {seed, 4};
    open_shared();
    neighbour = NEW_RUNTIME(.carriers = 1 + draw(&self, 3));
    pthread_t outsiders[2];
    weft_thread threads[6];
    for (int i = 0; i < COUNT_OF(outsiders); i++)
        CHECK(made(-pthread_create(&outsiders[i], NULL, act, role_for_child(&self))));
    for (int i = 0; i < COUNT_OF(threads); i++)
        CHECK(made(weft_spawn(&threads[i], act, role_for_child(&self))));
    for (int i = 0; i < COUNT_OF(threads); i++) join(threads[i]);
    for (int i = 0; i < COUNT_OF(outsiders); i++) CHECK_OK(pthread_join(outsiders[i], NULL));
    CHECK_OK(weft_waitgroup_wait(&detached, WEFT_FOREVER));
    CHECK_OK(weft_runtime_free(neighbour, WEFT_FOREVER));
    AWAIT(stats_of(NULL).live == 0);
    CHECK_EQ(unfinished, 0);
    close_shared();
}
