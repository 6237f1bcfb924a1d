/* Moving a thread from one runtime to another. */
#include "hosting.h"

static pid_t host;
static int visits;

static void *visit_the_host(void *runtime) {
    weft_thread self = weft_self();
    for (int i = 0; i < 50; i++) {
        weft_runtime *back = runtime, *from = NULL;
        errno = EDOM;
        CHECK_OK(weft_hop(runtime, &back));
        CHECK_EQ(back, NULL);
        CHECK_EQ(gettid(), host);
        visits++;
        CHECK_OK(weft_hop(back, &from));
        CHECK_EQ(from, runtime);
        CHECK_NE(gettid(), host);
        CHECK_EQ(errno, EDOM);
        CHECK_EQ(weft_self(), self);
    }
    return NULL;
}

static void *hop_to(void *runtime) { return AS_POINTER(weft_hop(runtime, NULL)); }

static void *send_visitors(void *runtime) {
    weft_thread threads[100];
    CHECK_OK(weft_hop(NULL, NULL));
    for (int i = 0; i < COUNT_OF(threads); i++) threads[i] = spawn(visit_the_host, runtime);
    for (int i = 0; i < COUNT_OF(threads); i++) join(threads[i]);
    return hop_to(runtime);
}

TEST(jobs_do_their_main_thread_part_in_line) {
    host = gettid();
    weft_runtime *runtime = hosted(0);
    weft_thread sender = SPAWN(send_visitors, runtime, .runtime = runtime);
    CHECK_EQ(weft_runtime_run(runtime, WEFT_FOREVER), 0);
    CHECK_EQ(join(sender), 0);
    CHECK_EQ(visits, 100 * 50);
    CHECK_EQ(stats_of(NULL).live, 0);
    free_runtime(runtime);
}

static void *end_in_the_default_runtime(void *arg) {
    CHECK_OK(weft_hop(NULL, NULL));
    CHECK_OK(weft_sleep(100 * US));
    return arg;
}

TEST(a_thread_may_end_away_from_where_it_began) {
    for (int i = 0; i < 100; i++) {
        weft_runtime *runtime = hosted(i % 2 ? WEFT_RUNTIME_VIRTUAL_TIME : 0);
        CHECK_EQ(run_in(runtime, end_in_the_default_runtime, AS_POINTER(i)), i);
        weft_thread thread = SPAWN(end_in_the_default_runtime, NULL, .runtime = runtime);
        CHECK_EQ(weft_runtime_run(runtime, WEFT_FOREVER), 0);
        free_runtime(runtime);
        join(thread);
    }
    CHECK_EQ(stats_of(NULL).live, 0);
}

static void *wait_abroad(void *runtime) {
    weft_runtime *origin;
    CHECK_OK(weft_hop(runtime, &origin));
    if (origin) CHECK_EQ(weft_runtime_free(origin, 0), -EDEADLK);
    wait_for_cancel(NULL);
    return hop_to(origin);
}

TEST(freeing_either_runtime_cancels_a_thread_that_is_away) {
    for (uint32_t flags = 0; flags <= WEFT_RUNTIME_HOSTED; flags++) {
        weft_runtime *runtime = NEW_RUNTIME(.flags = flags);
        weft_thread leaver = SPAWN(wait_abroad, NULL, .runtime = runtime),
                    visitor = spawn(wait_abroad, runtime);
        while (!is(leaver, "sleep") || !is(visitor, "sleep")) {
            if (flags) CHECK_GE(weft_runtime_run(runtime, MS), 1);
            pause_briefly();
        }
        CHECK_EQ(stats_of(runtime).live, 2);
        free_runtime(runtime);
        CHECK_EQ(join(leaver), 0);
        CHECK_EQ(join(visitor), 0);
    }
}

static void *acquire_despite_a_cancel(void *sem) {
    CHECK_OK(weft_shield_enter());
    return acquire_permit(sem);
}

TEST_ALONE(a_hop_that_cannot_be_made_is_an_error) {
    weft_runtime *runtime = hosted(0);
    CHECK_EQ(weft_hop(runtime, NULL), -EPERM);
    CHECK_EQ(join(SPAWN(hop_to, runtime, .flags = WEFT_SPAWN_STAY)), -EPERM);
    CHECK_EQ(join(SPAWN(hop_to, NULL, .flags = WEFT_SPAWN_STAY)), 0);

    weft_sem sem = {0};
    SPAWN(acquire_despite_a_cancel, &sem, .runtime = runtime);
    CHECK_EQ(weft_runtime_free(runtime, 0), -ETIMEDOUT);
    CHECK_EQ(join(spawn(hop_to, runtime)), -ESHUTDOWN);
    CHECK_OK(weft_sem_release(&sem, 1));
    free_runtime(runtime);
}
