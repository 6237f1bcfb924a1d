/* Mutexes, the condition variable, the read-write lock and once. */
#include "fixtures.h"

#include <pthread.h>

static weft_mutex mutex;
static weft_cond cond;
static weft_rwlock rwlock;
static int counter, order[64], ordered;

enum { ROUNDS = 20000 };

static void *increment(void *arg) {
    for (int i = 0; i < ROUNDS; i++) {
        CHECK_OK(weft_mutex_lock(&mutex));
        int seen = counter;
        if (i % 500 == 0) weft_yield();
        counter = seen + 1;
        CHECK_OK(weft_mutex_unlock(&mutex));
    }
    return arg;
}

TEST_ON(a_mutex_excludes_os_threads_and_other_runtimes, CARRIERS_ALL | KERNEL_NEW | KERNEL_NO_MEMBARRIER) {
    weft_runtime *other = NEW_RUNTIME(.carriers = 2);
    weft_thread threads[16];
    pthread_t outsider;
    for (int i = 0; i < 16; i++) threads[i] = SPAWN(increment, NULL, .runtime = i % 4 ? NULL : other);
    CHECK_OK(pthread_create(&outsider, NULL, increment, NULL));
    increment(NULL);
    for (int i = 0; i < 16; i++) join(threads[i]);
    CHECK_OK(pthread_join(outsider, NULL));
    CHECK_EQ(counter, 18 * ROUNDS);
}

static void *fail_on_a_held_mutex(void *arg) {
    CHECK_EQ(weft_mutex_unlock(&mutex), -EPERM);
    CHECK_EQ(weft_mutex_lock_for(&mutex, 0), -ETIMEDOUT);
    int64_t start = weft_now();
    CHECK_EQ(weft_mutex_lock_for(&mutex, 2 * MS), -ETIMEDOUT);
    CHECK_GE(weft_now() - start, 2 * MS);
    CHECK_EQ(weft_cond_wait(&cond, &mutex, WEFT_FOREVER), -EPERM);
    return arg;
}

TEST_BOTH(misuse_of_a_mutex_is_an_error) {
    CHECK_EQ(weft_mutex_lock(NULL), -EINVAL);
    CHECK_EQ(weft_mutex_lock_for(&mutex, -2), -EINVAL);
    CHECK_EQ(weft_cond_wait(&cond, NULL, 0), -EINVAL);
    CHECK_EQ(weft_mutex_unlock(&mutex), -EPERM);
    CHECK_OK(weft_mutex_lock_for(&mutex, INT64_MAX));
    CHECK_EQ(weft_mutex_lock(&mutex), -EDEADLK);
    CHECK_EQ(weft_mutex_lock_for(&mutex, 0), -EDEADLK);
    join(spawn(fail_on_a_held_mutex, NULL));
    CHECK_OK(weft_mutex_unlock(&mutex));
}

static void *lock_and_leave(void *arg) {
    CHECK_OK(weft_mutex_lock(&mutex));
    return arg;
}

TEST(a_new_thread_does_not_inherit_an_abandoned_mutex) {
    join(spawn(lock_and_leave, NULL));
    join(spawn(fail_on_a_held_mutex, NULL));
}

static void *lock_both_ways(void *arg) {
    CHECK_EQ(weft_mutex_lock_for(&mutex, INT64_MAX), -ECANCELED);
    __atomic_store_n(&counter, 1, __ATOMIC_SEQ_CST);
    CHECK_OK(weft_mutex_lock(&mutex));
    CHECK_OK(weft_mutex_unlock(&mutex));
    return arg;
}

TEST(a_cancel_interrupts_only_the_lock_with_a_timeout) {
    CHECK_OK(weft_mutex_lock(&mutex));
    weft_thread thread = spawn(lock_both_ways, NULL);
    AWAIT(is(thread, "parked in mutex"));
    CHECK_OK(weft_cancel(thread));
    AWAIT(__atomic_load_n(&counter, __ATOMIC_SEQ_CST) && is(thread, "parked in mutex"));
    CHECK_OK(weft_cancel(thread));
    CHECK_OK(weft_mutex_unlock(&mutex));
    join(thread);
}

static void *hog(void *arg) {
    while (!weft_cancelled()) {
        CHECK_OK(weft_mutex_lock(&mutex));
        weft_yield();
        CHECK_OK(weft_mutex_unlock(&mutex));
    }
    return arg;
}

TEST_BOTH(threads_that_relock_at_once_starve_nobody) {
    weft_thread hogs[] = {spawn(hog, NULL), spawn(hog, NULL)};
    for (int i = 0; i < 50; i++) {
        weft_yield();
        CHECK_OK(weft_mutex_lock(&mutex));
        CHECK_OK(weft_mutex_unlock(&mutex));
    }
    for (int i = 0; i < 2; i++) cancel_and_join(hogs[i]);
}

static weft_reentrant_mutex reentrant;

static void *try_reentrant(void *arg) {
    (void)arg;
    CHECK_EQ(weft_reentrant_mutex_unlock(&reentrant), -EPERM);
    return AS_POINTER(weft_reentrant_mutex_lock_for(&reentrant, MS));
}

TEST_BOTH(a_reentrant_mutex_is_held_until_its_last_unlock) {
    for (int i = 0; i < 3; i++) CHECK_OK(weft_reentrant_mutex_lock(&reentrant));
    for (int i = 0; i < 3; i++) {
        CHECK_EQ(join(spawn(try_reentrant, NULL)), -ETIMEDOUT);
        CHECK_OK(weft_reentrant_mutex_unlock(&reentrant));
    }
    CHECK_OK(join(spawn(try_reentrant, NULL)));
}

static void *wait_on_cond(void *id) {
    CHECK_OK(weft_mutex_lock(&mutex));
    int result = weft_cond_wait(&cond, &mutex, WEFT_FOREVER);
    if (result == 0) order[ordered++] = (int)(intptr_t)id;
    CHECK_OK(weft_mutex_unlock(&mutex));
    return AS_POINTER(result);
}

TEST_BOTH(a_cond_wakes_in_order_and_holds_the_mutex_on_every_return) {
    weft_thread threads[6];
    for (int i = 0; i < 6; i++) {
        threads[i] = spawn(wait_on_cond, AS_POINTER(i));
        AWAIT(is(threads[i], "parked in condition variable"));
    }
    CHECK_EQ(cancel_and_join(threads[0]), -ECANCELED);
    for (int i = 1; i < 4; i++) {
        CHECK_OK(weft_cond_signal(&cond));
        CHECK_OK(join(threads[i]));
        CHECK_EQ(ordered, i);
        CHECK_EQ(order[i - 1], i);
    }
    CHECK_OK(weft_cond_broadcast(&cond));
    for (int i = 4; i < 6; i++) CHECK_OK(join(threads[i]));
    CHECK_OK(weft_mutex_lock(&mutex));
    CHECK_EQ(weft_cond_wait(&cond, &mutex, 0), -ETIMEDOUT);
    CHECK_EQ(weft_cond_wait(&cond, &mutex, MS), -ETIMEDOUT);
    CHECK_OK(weft_mutex_unlock(&mutex));
}

static void *take_turn(void *arg) {
    int id = (int)(intptr_t)arg, writes = id == 0 || id == 3;
    int result = (writes ? weft_rwlock_write_for : weft_rwlock_read_for)(&rwlock, WEFT_FOREVER);
    if (result < 0) return AS_POINTER(result);
    order[__atomic_fetch_add(&ordered, 1, __ATOMIC_SEQ_CST)] = writes;
    /* The two readers in the middle hold it together. */
    if (id == 1 || id == 2) AWAIT(__atomic_load_n(&ordered, __ATOMIC_SEQ_CST) >= 3);
    return AS_POINTER((writes ? weft_rwlock_write_unlock : weft_rwlock_read_unlock)(&rwlock));
}

TEST_BOTH(readers_and_writers_are_served_in_order) {
    weft_thread threads[5];
    CHECK_OK(weft_rwlock_read(&rwlock));
    for (int i = 0; i < 5; i++) {
        threads[i] = spawn(take_turn, AS_POINTER(i));
        AWAIT(is(threads[i], "parked in read-write lock"));
    }
    CHECK_OK(weft_rwlock_read_unlock(&rwlock));
    for (int i = 0; i < 5; i++) CHECK_OK(join(threads[i]));
    for (int i = 0; i < 5; i++) CHECK_EQ(order[i], i == 0 || i == 3);
}

TEST_BOTH(a_writer_that_gives_up_lets_the_readers_behind_it_in) {
    CHECK_OK(weft_rwlock_read(&rwlock));
    weft_thread writer = spawn(take_turn, AS_POINTER(0));
    AWAIT(is(writer, "parked"));
    weft_thread reader = spawn(take_turn, AS_POINTER(4));
    AWAIT(is(reader, "parked"));
    CHECK_EQ(cancel_and_join(writer), -ECANCELED);
    CHECK_OK(join(reader));
}

TEST_BOTH(misuse_of_a_read_write_lock_is_an_error) {
    CHECK_EQ(weft_rwlock_read_unlock(&rwlock), -EPERM);
    CHECK_EQ(weft_rwlock_write_unlock(&rwlock), -EPERM);
    CHECK_OK(weft_rwlock_write(&rwlock));
    CHECK_EQ(weft_rwlock_write(&rwlock), -EDEADLK);
    CHECK_EQ(weft_rwlock_read(&rwlock), -EDEADLK);
    CHECK_EQ(weft_rwlock_read_unlock(&rwlock), -EPERM);
    CHECK_OK(weft_rwlock_write_unlock(&rwlock));
    CHECK_EQ(weft_rwlock_read(NULL), -EINVAL);
}

static weft_once once;

static void *set_up(void *arg) {
    CHECK_EQ(weft_once_run(&once, set_up, NULL), -EDEADLK);
    CHECK_OK(weft_sleep(2 * MS));
    counter++;
    return arg;
}

static void *need_set_up(void *arg) {
    CHECK_OK(weft_once_run(&once, set_up, NULL));
    CHECK_EQ(counter, 1);
    return arg;
}

TEST_BOTH(once_runs_once_and_all_wait_for_it) {
    weft_thread threads[50];
    CHECK_EQ(weft_once_leave(&once, 1), -EPERM);
    CHECK_EQ(weft_once_enter(&once, 0), 1);
    for (int i = 0; i < 50; i++) threads[i] = spawn(need_set_up, NULL);
    AWAIT(is(threads[49], "parked"));
    CHECK_OK(weft_once_leave(&once, 0));
    for (int i = 0; i < 50; i++) join(threads[i]);
    CHECK_EQ(weft_once_enter(&once, 0), 0);
}
