/* Thread-locals and scoped values. */
#include "fixtures.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

static atomic_long destroyed;

static void destroy_slowly(void *value) {
    CHECK_OK(weft_sleep(100 * US));
    destroyed += (intptr_t)value;
}

static weft_key slow = {.destructor = destroy_slowly}, plain;

static void *keep_own_values(void *value) {
    CHECK_EQ(weft_local_get(&slow), NULL);
    CHECK_OK(weft_local_set(&plain, &value));
    CHECK_OK(weft_local_set(&slow, (void *)1000000));
    CHECK_OK(weft_local_set(&slow, value));
    for (int i = 0; i < 3; i++) {
        CHECK_OK(weft_sleep(10 * US));
        CHECK_EQ(weft_local_get(&slow), value);
        CHECK_EQ(weft_local_get(&plain), &value);
    }
    return value;
}

static int keep_as_a_child(void *value) { return keep_own_values(value), 0; }

static void run_on_os_thread(weft_fn body, void *arg) {
    pthread_t thread;
    CHECK_OK(pthread_create(&thread, NULL, body, arg));
    CHECK_OK(pthread_join(thread, NULL));
}

TEST(values_are_per_thread_and_destroyed_before_the_end_is_seen) {
    CHECK_EQ(join(spawn(keep_own_values, (void *)5)), 5);
    CHECK_EQ(destroyed, 5);
    run_on_os_thread(keep_own_values, (void *)2);
    CHECK_EQ(destroyed, 7);
    weft_scope *scope;
    CHECK_OK(weft_scope_open(&scope, NULL));
    for (intptr_t i = 1; i <= 1000; i++) CHECK_OK(weft_scope_fork(scope, keep_as_a_child, (void *)i));
    CHECK_OK(weft_scope_close(scope));
    CHECK_EQ(destroyed, 7 + 500500);
}

static weft_mutex registry;

static void unregister(void *mutex) {
    CHECK_OK(weft_mutex_lock(mutex));
    CHECK_OK(weft_mutex_unlock(mutex));
}

static void *register_and_return(void *result) {
    static weft_key registration = {.destructor = unregister};
    CHECK_OK(weft_local_set(&registration, &registry));
    return result;
}

TEST(a_destructor_that_waits_for_a_lock_leaves_the_result_alone) {
    CHECK_OK(weft_mutex_lock(&registry));
    weft_thread thread = spawn(register_and_return, AS_POINTER(42));
    AWAIT(is(thread, "parked in mutex"));
    CHECK_OK(weft_mutex_unlock(&registry));
    CHECK_EQ(join(thread), 42);
}

static void *set_and_clear(void *value) {
    CHECK_OK(weft_local_set(&slow, NULL));
    CHECK_OK(weft_local_set(&slow, value));
    CHECK_OK(weft_local_set(&slow, NULL));
    return weft_local_get(&slow);
}

TEST(a_cleared_value_is_not_destroyed) {
    CHECK_EQ(join(spawn(set_and_clear, (void *)1)), NULL);
    CHECK_EQ(destroyed, 0);
}

static weft_key stubborn;

static void come_back(void *value) {
    CHECK_EQ(weft_local_get(&stubborn), NULL);
    CHECK_EQ(weft_local_get(&plain), destroyed++ == 0 ? value : NULL);
    CHECK_OK(weft_local_set(&stubborn, value));
}

static void *set_stubborn(void *value) {
    stubborn.destructor = come_back;
    CHECK_OK(weft_local_set(&plain, value));
    CHECK_OK(weft_local_set(&stubborn, value));
    return NULL;
}

TEST(a_destructor_sees_older_keys_and_runs_four_times_at_most) {
    join(spawn(set_stubborn, &plain));
    CHECK_EQ(destroyed, 4);
}

static void count_one(void *value) { destroyed += value != NULL; }

static void *outlive_keys(void *value) {
    for (int i = 0; i < 5000; i++) {
        weft_key key = {.destructor = count_one};
        CHECK_EQ(weft_local_get(&key), NULL);
        CHECK_OK(weft_local_set(&key, value));
    }
    return NULL;
}

TEST(values_outlive_their_keys) {
    join(spawn(outlive_keys, &plain));
    CHECK_EQ(destroyed, 5000);
}

static const char user, locale;

static intptr_t bound(const void *key) {
    void *value;
    CHECK_OK(weft_bound(key, &value));
    return (intptr_t)value;
}

static int read_and_rebind(void *expected) {
    CHECK_EQ(bound(&user), expected);
    CHECK_EQ(bound(&locale), 0);
    CHECK_EQ(weft_unbind(&user), -EPERM);
    if ((intptr_t)expected == 4) return 0;
    void *next = (void *)((intptr_t)expected + 1);
    CHECK_OK(weft_bind(&user, next));
    weft_scope *scope;
    CHECK_OK(weft_scope_open(&scope, NULL));
    for (int i = 0; i < 5; i++) CHECK_OK(weft_scope_fork(scope, read_and_rebind, next));
    CHECK_OK(weft_scope_close(scope));
    CHECK_OK(weft_unbind(&user));
    CHECK_EQ(bound(&user), expected);
    return 0;
}

static void *look_up(void *key) { return (void *)(intptr_t)weft_bound(key, NULL); }

TEST(children_inherit_the_bindings_that_their_scope_was_opened_in) {
    CHECK_EQ(weft_bound(&user, NULL), -ENOENT);
    CHECK_OK(weft_bind(&locale, NULL));
    CHECK_OK(weft_bind(&user, (void *)1));
    weft_scope *scope;
    CHECK_OK(weft_scope_open(&scope, NULL));
    CHECK_OK(weft_bind(&user, (void *)99));
    for (int i = 0; i < 5; i++) CHECK_OK(weft_scope_fork(scope, read_and_rebind, (void *)1));
    CHECK_EQ(join(spawn(look_up, (void *)&user)), -ENOENT);
    CHECK_OK(weft_unbind(&user));
    CHECK_EQ(weft_unbind(&user), -EBUSY);
    CHECK_OK(weft_scope_close(scope));
    CHECK_EQ(weft_unbind(&locale), -EPERM);
    CHECK_OK(weft_unbind(&user));
    CHECK_OK(weft_unbind(&locale));
    CHECK_EQ(weft_unbind(&locale), -EPERM);
}

static void *leave_things_behind(void *unused) {
    static weft_key heap = {.destructor = free};
    weft_scope *scope;
    CHECK_OK(weft_local_set(&heap, malloc(100)));
    CHECK_OK(weft_bind(&user, NULL));
    CHECK_OK(weft_scope_open(&scope, NULL));
    return unused;
}

TEST(an_ending_thread_frees_what_it_leaves_behind) {
    int64_t before = 0;
    for (int i = 0; i < 4000; i++) {
        note_progress();
        if (i == 1000) before = heap_bytes();
        join(spawn(leave_things_behind, NULL));
        run_on_os_thread(leave_things_behind, NULL);
        note_progress();
    }
    CHECK_LT(heap_bytes(), before + 64 * KIB);
}

TEST_ON(a_null_key_is_an_error, CARRIERS_1) {
    CHECK_EQ(weft_local_get(NULL), NULL);
    CHECK_EQ(weft_local_set(NULL, &plain), -EINVAL);
    CHECK_EQ(weft_bind(NULL, NULL), -EINVAL);
    CHECK_EQ(weft_unbind(NULL), -EINVAL);
    CHECK_EQ(weft_bound(NULL, NULL), -EINVAL);
}

static void *set_in_a_pin_region(void *value) {
    CHECK_OK(weft_pin_enter());
    CHECK_OK(weft_local_set(&slow, value));
    CHECK_OK(weft_pin_leave());
    return NULL;
}

TEST(a_value_set_in_a_pin_region_ends_with_the_thread) {
    weft_runtime *runtime = NEW_RUNTIME(.carriers = 1, .flags = WEFT_RUNTIME_NO_SPARES);
    join(SPAWN(set_in_a_pin_region, (void *)1, .runtime = runtime));
    CHECK_OK(weft_runtime_free(runtime, WEFT_FOREVER));
    CHECK_EQ(destroyed, 1);
}
