/* Scopes: policies, deadlines, limits, cancellation, and forks from other threads. */
#include "fixtures.h"

#include <pthread.h>
#include <stdatomic.h>

#define OPTIONS(...) (&(weft_scope_options){.size = sizeof(weft_scope_options), __VA_ARGS__})

static atomic_int begun, ended, interrupted;
static atomic_bool released;
static weft_scope *shared;

static weft_scope *open_scope(const weft_scope_options *options) {
    weft_scope *scope;
    CHECK_OK(weft_scope_open(&scope, options));
    return scope;
}

static void fork_many(weft_scope *scope, int count, weft_task_fn task) {
    for (int i = 0; i < count; i++) CHECK_OK(weft_scope_fork(scope, task, NULL));
}

static void await_count(atomic_int *counter, int count) {
    while (*counter < count) weft_yield();
}

static int give(void *code) {
    ended++;
    return (int)(intptr_t)code;
}

static int until_cancelled(void *unused) {
    (void)unused;
    begun++;
    CHECK_EQ(weft_sleep(WEFT_FOREVER), -ECANCELED);
    interrupted++;
    return -ECANCELED;
}

static int until_released(void *unused) {
    (void)unused;
    begun++;
    while (!released) CHECK_OK(weft_sleep(100 * US));
    return give(0);
}

TEST_BOTH(close_waits_for_every_child) {
    CHECK_OK(weft_scope_close(open_scope(NULL)));
    weft_scope *scope = open_scope(NULL);
    fork_many(scope, 5000, give);
    CHECK_OK(weft_scope_close(scope));
    CHECK_EQ(ended, 5000);
}

TEST_BOTH(wait_all_reports_a_failure_and_cancels_nobody) {
    weft_scope *scope = open_scope(NULL);
    fork_many(scope, 3, until_released);
    CHECK_OK(weft_scope_fork(scope, give, (void *)-EIO));
    await_count(&ended, 1);
    CHECK_EQ(weft_scope_join(scope, NULL, 5 * MS), -ETIMEDOUT);
    CHECK_EQ(weft_scope_cancelled(scope), 0);
    released = true;
    CHECK_EQ(weft_scope_close(scope), -EIO);
    CHECK_EQ(ended, 4);
}

TEST_BOTH(fail_fast_cancels_present_and_later_children) {
    weft_scope *scope = open_scope(OPTIONS(.policy = WEFT_SCOPE_FAIL_FAST));
    fork_many(scope, 100, until_cancelled);
    CHECK_OK(weft_scope_fork(scope, give, (void *)7));
    CHECK_OK(weft_scope_fork(scope, give, (void *)-EIO));
    await_count(&interrupted, 100);
    CHECK_EQ(weft_scope_cancelled(scope), 1);
    fork_many(scope, 100, until_cancelled);
    CHECK_EQ(weft_scope_close(scope), -EIO);
    CHECK_EQ(interrupted, 200);
    CHECK_EQ(weft_cancelled(), 0);
}

TEST_BOTH(first_success_gives_the_winner_or_the_first_failure) {
    const weft_scope_options *race = OPTIONS(.policy = WEFT_SCOPE_FIRST_SUCCESS);
    weft_scope *scope = open_scope(race);
    fork_many(scope, 3, until_cancelled);
    CHECK_OK(weft_scope_fork(scope, give, (void *)-EIO));
    CHECK_OK(weft_scope_fork(scope, give, (void *)42));
    CHECK_EQ(weft_scope_close(scope), 42);
    CHECK_EQ(interrupted, 3);

    scope = open_scope(OPTIONS(.policy = WEFT_SCOPE_FIRST_SUCCESS, .limit = 1));
    CHECK_OK(weft_scope_fork(scope, give, (void *)-EIO));
    CHECK_OK(weft_scope_fork(scope, give, (void *)-EPIPE));
    CHECK_EQ(weft_scope_close(scope), -EIO);
    CHECK_EQ(weft_scope_close(open_scope(race)), -ECHILD);
}

TEST_BOTH(a_deadline_cancels_children_while_the_owner_is_elsewhere) {
    int64_t deadline = weft_now() + 10 * MS;
    weft_scope *scope = open_scope(OPTIONS(.deadline = deadline));
    fork_many(scope, 10, until_cancelled);
    await_count(&interrupted, 10);
    CHECK_GE(weft_now(), deadline);
    CHECK_EQ(weft_scope_close(scope), -ETIMEDOUT);

    scope = open_scope(OPTIONS(.deadline = 1));
    CHECK_EQ(weft_scope_cancelled(scope), 1);
    fork_many(scope, 1, until_cancelled);
    CHECK_EQ(weft_scope_close(scope), -ETIMEDOUT);
}

TEST_BOTH(a_distant_deadline_leaves_no_thread_behind) {
    weft_stats before = {.size = sizeof before}, after = before;
    CHECK_OK(weft_runtime_stats(NULL, &before));
    for (int i = 0; i < 1000; i++) {
        weft_scope *scope = open_scope(OPTIONS(.deadline = INT64_MAX - i));
        fork_many(scope, 2, give);
        CHECK_OK(weft_scope_close(scope));
    }
    do {
        weft_yield();
        CHECK_OK(weft_runtime_stats(NULL, &after));
    } while (after.live > before.live);
}

static int compute_until_cancelled(void *unused) {
    (void)unused;
    while (!weft_cancelled()) continue;
    return 0;
}

static int own_a_computation(void *unused) {
    (void)unused;
    weft_scope *scope = open_scope(NULL);
    int forked = weft_scope_fork(scope, compute_until_cancelled, NULL);
    CHECK_EQ(weft_scope_close(scope), forked == 0 ? -ECANCELED : 0);
    return 0;
}

TEST(a_deadline_reaches_descendants_that_occupy_every_carrier) {
    weft_scope *scope = open_scope(OPTIONS(.deadline = weft_now() + 20 * MS));
    fork_many(scope, 2 * test_carriers(), own_a_computation);
    CHECK_EQ(weft_scope_close(scope), -ETIMEDOUT);
}

static int count_overlap(void *unused) {
    static atomic_int inside;
    CHECK_LE(++inside, 5);
    weft_yield();
    inside--;
    return give(unused);
}

TEST_BOTH(a_limit_bounds_the_children) {
    weft_scope *scope = open_scope(OPTIONS(.limit = 5));
    fork_many(scope, 5, until_released);
    await_count(&begun, 5);
    CHECK_EQ(weft_scope_fork_with(scope, NULL, give, NULL, NULL, 0), -ETIMEDOUT);
    CHECK_EQ(weft_scope_fork_with(scope, NULL, give, NULL, NULL, MS), -ETIMEDOUT);
    released = true;
    fork_many(scope, 2000, count_overlap);
    CHECK_OK(weft_scope_close(scope));
    CHECK_EQ(ended, 2005);
}

static void *fork_one(void *unused) { return (void *)(intptr_t)weft_scope_fork(shared, give, unused); }

TEST(a_cancel_interrupts_the_wait_for_room) {
    shared = open_scope(OPTIONS(.limit = 1));
    fork_many(shared, 1, until_released);
    weft_thread forker = spawn(fork_one, NULL);
    CHECK_EQ(weft_join(forker, NULL, 2 * MS), -ETIMEDOUT);
    CHECK_OK(weft_cancel(forker));
    CHECK_EQ(join(forker), -ECANCELED);
    released = true;
    CHECK_OK(weft_scope_close(shared));
    CHECK_EQ(ended, 1);
}

static void *submit_until_refused(void *unused) {
    for (int i = 0;; i++) {
        int code = weft_scope_fork_with(shared, NULL, count_overlap, NULL, NULL, i % 3 * 20 * US);
        if (code == -ESHUTDOWN) return unused;
        CHECK(code == 0 || code == -ETIMEDOUT);
        begun += code == 0;
        weft_yield();
    }
}

TEST(every_submission_that_races_a_join_runs_or_is_refused) {
    for (int round = 1; round <= 20; round++) {
        shared = open_scope(OPTIONS(.limit = 3));
        pthread_t outsider;
        CHECK_OK(pthread_create(&outsider, NULL, submit_until_refused, NULL));
        weft_thread submitters[4];
        for (int i = 0; i < COUNT_OF(submitters); i++) submitters[i] = spawn(submit_until_refused, NULL);
        await_count(&ended, ended + 200);
        CHECK_OK(weft_scope_join(shared, NULL, WEFT_FOREVER));
        int ended_at_join = ended;
        for (int i = 0; i < COUNT_OF(submitters); i++) join(submitters[i]);
        CHECK_OK(pthread_join(outsider, NULL));
        CHECK_EQ(begun, ended_at_join);
        CHECK_OK(weft_scope_close(shared));
    }
}

static int fork_two_more(void *depth) {
    for (int i = 0; depth && i < 2; i++)
        CHECK_OK(weft_scope_fork(shared, fork_two_more, (void *)((intptr_t)depth - 1)));
    return give(0);
}

TEST_BOTH(children_can_fork_while_the_scope_closes) {
    shared = open_scope(NULL);
    CHECK_OK(weft_scope_fork(shared, fork_two_more, (void *)10));
    CHECK_OK(weft_scope_close(shared));
    CHECK_EQ(ended, 2047);
}

enum { DEPTH = 30000 };

static int descend(void *depth) {
    if ((intptr_t)depth == DEPTH) return until_cancelled(NULL);
    weft_scope *scope = open_scope(NULL);
    CHECK_OK(weft_scope_fork(scope, descend, (void *)((intptr_t)depth + 1)));
    return weft_scope_close(scope);
}

static void *descend_from_the_top(void *unused) { return (void *)(intptr_t)descend(unused); }
static void *cancel(void *thread) { return (void *)(intptr_t)weft_cancel(*(weft_thread *)thread); }

TEST(a_cancel_from_a_small_stack_reaches_the_bottom_of_a_deep_tree) {
    weft_thread top = spawn(descend_from_the_top, NULL), canceller;
    await_count(&begun, 1);
    weft_spawn_options small = {.size = sizeof small, .stack_size = 16 * KIB};
    CHECK_OK(weft_spawn_with(&canceller, cancel, &top, &small));
    CHECK_OK(join(canceller));
    CHECK_EQ(join(top), -ECANCELED);
}

static int branch(void *depth) {
    if (!depth) return until_cancelled(NULL);
    weft_scope *scopes[] = {open_scope(NULL), open_scope(NULL)};
    for (int i = 0; i < 4; i++) {
        int code = weft_scope_fork(scopes[i % 2], branch, (void *)((intptr_t)depth - 1));
        CHECK(code == 0 || code == -ECANCELED);
    }
    weft_scope_close(scopes[0]);
    return weft_scope_close(scopes[1]);
}

static void *grow_tree(void *unused) { return branch((void *)3), unused; }

TEST(a_cancel_that_races_a_growing_tree_misses_nobody) {
    for (int i = 0; i < 1000; i++) {
        weft_thread top = spawn(grow_tree, NULL);
        for (int64_t end = weft_now() + i % 100 * US; weft_now() < end;) continue;
        CHECK_OK(weft_cancel(top));
        join(top);
        CHECK_EQ(interrupted, begun);
    }
}

static void *clean_up_in_a_shield(void *unused) {
    weft_scope *exposed = open_scope(NULL);
    fork_many(exposed, 1, until_cancelled);
    CHECK_OK(weft_shield_enter());
    weft_scope *shielded = open_scope(NULL);
    fork_many(shielded, 1, until_released);
    CHECK_EQ(weft_scope_close(exposed), -ECANCELED);
    CHECK_OK(weft_sleep(MS));
    fork_many(shielded, 1, until_released);
    released = true;
    CHECK_OK(weft_scope_close(shielded));

    CHECK_OK(weft_shield_enter());
    CHECK_OK(weft_shield_leave());
    CHECK_EQ(weft_cancelled(), 0);
    CHECK_OK(weft_shield_leave());
    CHECK_EQ(weft_sleep(MS), -ECANCELED);
    exposed = open_scope(NULL);
    CHECK_EQ(weft_scope_cancelled(exposed), 1);
    CHECK_EQ(weft_scope_fork(exposed, give, NULL), -ECANCELED);
    CHECK_OK(weft_scope_close(exposed));
    return unused;
}

TEST(a_shield_covers_waits_and_the_scopes_opened_in_it) {
    weft_thread owner = spawn(clean_up_in_a_shield, NULL);
    await_count(&begun, 2);
    CHECK_OK(weft_cancel(owner));
    join(owner);
}

TEST_BOTH(unbalanced_shields_are_errors) {
    CHECK_EQ(weft_shield_leave(), -EPERM);
    for (int i = 0; i < 65535; i++) CHECK_OK(weft_shield_enter());
    CHECK_EQ(weft_shield_enter(), -EOVERFLOW);
}

static void *abandon_scopes(void *unused) {
    fork_many(open_scope(NULL), 2, until_cancelled);
    fork_many(open_scope(OPTIONS(.deadline = INT64_MAX - 1)), 2, until_cancelled);
    return unused;
}

TEST(an_owner_that_ends_takes_its_children_with_it) {
    join(spawn(abandon_scopes, NULL));
    CHECK_EQ(interrupted, 4);
    pthread_t owner;
    CHECK_OK(pthread_create(&owner, NULL, abandon_scopes, NULL));
    CHECK_OK(pthread_join(owner, NULL));
    CHECK_EQ(interrupted, 8);
}

TEST(a_child_can_be_named_cancelled_and_placed_in_another_runtime) {
    weft_runtime *runtime;
    CHECK_OK(weft_runtime_new(&runtime, NULL));
    weft_scope *scope = open_scope(OPTIONS(.name = "lookups"));
    weft_spawn_options options = {.size = sizeof options, .name = "child", .runtime = runtime};
    weft_thread child;
    CHECK_OK(weft_scope_fork_with(scope, &child, until_cancelled, NULL, &options, 0));
    CHECK_OK(weft_scope_fork_with(scope, NULL, until_cancelled, NULL, &options, 0));
    char name[8];
    CHECK_EQ(weft_name(child, name, sizeof name), 5);
    CHECK_EQ(weft_join(child, NULL, 0), -EINVAL);
    CHECK_OK(weft_cancel(child));
    await_count(&interrupted, 1);
    CHECK_EQ(weft_scope_cancelled(scope), 0);
    CHECK_OK(weft_runtime_free(runtime, WEFT_FOREVER));
    CHECK_EQ(weft_scope_close(scope), -ECANCELED);
}

TEST(a_long_lived_scope_does_not_grow) {
    weft_scope *scope = open_scope(OPTIONS(.limit = 1000));
    fork_many(scope, 20000, give);
    int64_t before = heap_bytes();
    fork_many(scope, 200000, give);
    CHECK_LT(heap_bytes(), before + MIB);
    CHECK_OK(weft_scope_close(scope));
}

static int misuse_parent(void *unused) {
    CHECK_EQ(weft_scope_close(shared), -EPERM);
    CHECK_EQ(weft_scope_join(shared, NULL, 0), -EPERM);
    return give(unused);
}

#ifndef _WIN32
static void use_the_parents_scope(void) { CHECK_EQ(weft_scope_close(shared), -EINVAL); }
#endif

TEST(misuse_is_an_error) {
    CHECK_EQ(weft_scope_open(NULL, NULL), -EINVAL);
    CHECK_EQ(weft_scope_open(&shared, OPTIONS(.policy = 3)), -EINVAL);
    CHECK_EQ(weft_scope_open(&shared, OPTIONS(.deadline = -2)), -EINVAL);
    CHECK_EQ(weft_scope_open(&shared, &(weft_scope_options){0}), -EINVAL);
    CHECK_EQ(weft_scope_fork(NULL, give, NULL), -EINVAL);
    CHECK_EQ(weft_scope_cancel(NULL), -EINVAL);
    CHECK_EQ(weft_scope_close(NULL), -EINVAL);

    shared = open_scope(NULL);
    weft_spawn_options unstarted = {.size = sizeof unstarted, .flags = WEFT_SPAWN_UNSTARTED};
    CHECK_EQ(weft_scope_fork(shared, NULL, NULL), -EINVAL);
    CHECK_EQ(weft_scope_fork_with(shared, NULL, give, NULL, &unstarted, 0), -EINVAL);
    CHECK_EQ(weft_scope_fork_with(shared, NULL, give, NULL, NULL, -2), -EINVAL);
    fork_many(shared, 1, misuse_parent);
    int result = 1;
    CHECK_OK(weft_scope_join(shared, &result, WEFT_FOREVER));
    CHECK_EQ(result, 0);
    CHECK_EQ(weft_scope_fork(shared, give, NULL), -ESHUTDOWN);
#ifndef _WIN32
    CHECK_EXITED(run_child(use_the_parents_scope), 0);
#endif
    CHECK_OK(weft_scope_cancel(shared));
    CHECK_OK(weft_scope_close(shared));
    CHECK_EQ(ended, 1);
}
