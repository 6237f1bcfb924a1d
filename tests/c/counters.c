/* The semaphore, the wait group, the event, the barrier, the parker and futures. */
#include "fixtures.h"

static weft_sem sem;
static weft_waitgroup group;
static weft_event event;
static weft_barrier barrier;
static weft_parker parker;
static weft_future futures[3];

static weft_thread parked(weft_fn body, intptr_t arg) {
    weft_thread thread = spawn(body, AS_POINTER(arg));
    AWAIT(is(thread, "parked"));
    return thread;
}

static void *acquire(void *permits) {
    return AS_POINTER(weft_sem_acquire(&sem, (uint32_t)(intptr_t)permits, WEFT_FOREVER));
}

TEST_BOTH(a_large_request_is_not_overtaken) {
    weft_thread large = parked(acquire, 3), small = parked(acquire, 1);
    CHECK_OK(weft_sem_release(&sem, 2));
    CHECK_EQ(weft_sem_acquire(&sem, 1, MS), -ETIMEDOUT);
    CHECK_OK(weft_sem_acquire(&sem, 0, 0));
    CHECK_OK(weft_sem_release(&sem, 1));
    CHECK_OK(join(large));
    CHECK(is(small, "parked in semaphore"));
    CHECK_OK(weft_sem_release(&sem, 1));
    CHECK_OK(join(small));
}

TEST_BOTH(a_cancelled_request_takes_nothing_and_unblocks_the_rest) {
    CHECK_OK(weft_sem_release(&sem, 2));
    weft_thread large = parked(acquire, 3), small = parked(acquire, 1);
    CHECK_EQ(cancel_and_join(large), -ECANCELED);
    CHECK_OK(join(small));
    CHECK_OK(weft_sem_acquire(&sem, 1, 0));
    CHECK_EQ(weft_sem_acquire(&sem, 1, 0), -ETIMEDOUT);
}

TEST_BOTH(counts_do_not_wrap) {
    CHECK_OK(weft_sem_release(&sem, UINT32_MAX));
    CHECK_EQ(weft_sem_release(&sem, 1), -EOVERFLOW);
    CHECK_OK(weft_sem_acquire(&sem, UINT32_MAX, 0));
    CHECK_EQ(weft_waitgroup_done(&group), -EINVAL);
    CHECK_OK(weft_waitgroup_wait(&group, 0));
    CHECK_OK(weft_waitgroup_add(&group, UINT32_MAX));
    CHECK_EQ(weft_waitgroup_add(&group, 1), -EOVERFLOW);
    CHECK_EQ(weft_waitgroup_wait(&group, MS), -ETIMEDOUT);
}

TEST(null_is_refused) {
    weft_future *missing[] = {&futures[0], NULL};
    CHECK_EQ(weft_sem_acquire(NULL, 1, 0), -EINVAL);
    CHECK_EQ(weft_waitgroup_add(NULL, 1), -EINVAL);
    CHECK_EQ(weft_event_set(NULL), -EINVAL);
    CHECK_EQ(weft_barrier_wait(NULL, 1, 0), -EINVAL);
    CHECK_EQ(weft_unpark(NULL), -EINVAL);
    CHECK_EQ(weft_future_wait(NULL, NULL, 0), -EINVAL);
    CHECK_EQ(weft_future_wait_any(missing, 2, 0), -EINVAL);
    CHECK_EQ(weft_future_wait_any(missing, 0, 0), -EINVAL);
    CHECK_EQ(weft_future_wait_all(NULL, 2, 0), -EINVAL);
}

static void wait_while_cancelled(void) {
    CHECK_OK(weft_sem_release(&sem, 1));
    CHECK_OK(weft_event_set(&event));
    CHECK_OK(weft_cancel(weft_self()));
    CHECK_EQ(weft_sem_acquire(&sem, 1, 0), -ECANCELED);
    CHECK_EQ(weft_event_wait(&event, WEFT_FOREVER), -ECANCELED);
    CHECK_EQ(weft_waitgroup_wait(&group, SECOND), -ECANCELED);
    CHECK_EQ(weft_barrier_wait(&barrier, 1, SECOND), -ECANCELED);
}

TEST(a_cancelled_thread_consumes_nothing) {
    run_virtual(wait_while_cancelled);
    CHECK_OK(weft_sem_acquire(&sem, 1, 0));
}

static void *wait_for_either(void *which) {
    return AS_POINTER(which ? weft_event_wait(&event, INT64_MAX) : weft_waitgroup_wait(&group, INT64_MAX));
}

TEST_BOTH(every_waiter_is_woken_even_if_the_state_is_undone_at_once) {
    weft_thread threads[20];
    CHECK_OK(weft_waitgroup_add(&group, 1));
    for (int i = 0; i < 20; i++) threads[i] = parked(wait_for_either, i % 2);
    CHECK_OK(weft_waitgroup_done(&group));
    CHECK_OK(weft_waitgroup_add(&group, 1));
    CHECK_OK(weft_event_set(&event));
    CHECK_EQ(weft_event_is_set(&event), 1);
    CHECK_OK(weft_event_reset(&event));
    for (int i = 0; i < 20; i++) CHECK_OK(join(threads[i]));
    CHECK_EQ(weft_event_is_set(&event), 0);
    CHECK_EQ(weft_event_wait(&event, 0), -ETIMEDOUT);
}

enum { PARTIES = 5, PHASES = 2000 };
static int arrivals;

/* Those with a short timeout leave and come back all the time. */
static void *keep_step(void *timeout) {
    intptr_t came_last = 0;
    for (int phase = 1; phase <= PHASES; phase++) {
        __atomic_add_fetch(&arrivals, 1, __ATOMIC_SEQ_CST);
        int result;
        while ((result = weft_barrier_wait(&barrier, PARTIES, (intptr_t)timeout)) == -ETIMEDOUT) {
        }
        CHECK_GE(result, 0);
        CHECK_GE(__atomic_load_n(&arrivals, __ATOMIC_SEQ_CST), phase * PARTIES);
        came_last += result;
    }
    return AS_POINTER(came_last);
}

TEST_BOTH(a_barrier_keeps_threads_in_step) {
    weft_thread threads[PARTIES - 1];
    for (int i = 0; i < PARTIES - 1; i++)
        threads[i] = spawn(keep_step, AS_POINTER(i % 2 ? US : WEFT_FOREVER));
    AWAIT(is(threads[0], "parked in barrier"));
    CHECK_EQ(weft_barrier_wait(&barrier, PARTIES + 1, 0), -EINVAL);
    CHECK_EQ(weft_barrier_wait(&barrier, 0, 0), -EINVAL);
    intptr_t came_last = (intptr_t)keep_step(AS_POINTER(WEFT_FOREVER));
    for (int i = 0; i < PARTIES - 1; i++) came_last += join(threads[i]);
    CHECK_EQ(came_last, PHASES);
}

static void *park(void *timeout) { return AS_POINTER(weft_park(&parker, (intptr_t)timeout)); }

TEST_BOTH(a_parker_keeps_one_permit) {
    CHECK_OK(weft_unpark(&parker));
    CHECK_OK(weft_unpark(&parker));
    CHECK_OK(weft_park(&parker, WEFT_FOREVER));
    CHECK_EQ(weft_park(&parker, MS), -ETIMEDOUT);
    weft_thread thread = parked(park, WEFT_FOREVER);
    CHECK_OK(weft_unpark(&parker));
    CHECK_OK(join(thread));
    CHECK_EQ(weft_park(&parker, 0), -ETIMEDOUT);
}

static void *await_future(void *index) {
    void *value = NULL;
    int result = weft_future_wait(&futures[(intptr_t)index], &value, WEFT_FOREVER);
    return result < 0 ? AS_POINTER(result) : value;
}

TEST_BOTH(a_future_finishes_once_for_all_waiters) {
    weft_thread threads[10];
    for (int i = 0; i < 10; i++) threads[i] = parked(await_future, i % 2);
    CHECK_EQ(weft_future_is_done(&futures[0]), 0);
    CHECK_EQ(weft_future_fail(&futures[1], 0), -EINVAL);
    CHECK_EQ(weft_future_fail(&futures[1], EIO), -EINVAL);
    CHECK_OK(weft_future_complete(&futures[0], AS_POINTER(42)));
    CHECK_OK(weft_future_fail(&futures[1], -EIO));
    CHECK_EQ(weft_future_fail(&futures[0], -EIO), -EALREADY);
    CHECK_EQ(weft_future_complete(&futures[1], NULL), -EALREADY);
    for (int i = 0; i < 10; i++) CHECK_EQ(join(threads[i]), i % 2 ? -EIO : 42);
    CHECK_EQ(await_future(0), 42);
    CHECK_EQ(weft_future_is_done(&futures[1]), 1);
}

static weft_future *const all[] = {&futures[0], &futures[1], &futures[2]};

static void *await_many(void *every) {
    return AS_POINTER((every ? weft_future_wait_all : weft_future_wait_any)(all, 3, INT64_MAX));
}

TEST_BOTH(futures_can_be_awaited_together) {
    CHECK_EQ(weft_future_wait_any(all, 3, MS), -ETIMEDOUT);
    weft_thread any = parked(await_many, 0), every = parked(await_many, 1);
    CHECK_OK(weft_future_fail(&futures[2], -EIO));
    CHECK_EQ(join(any), 2);
    CHECK_OK(weft_future_complete(&futures[0], NULL));
    CHECK_EQ(weft_future_wait_all(all, 3, MS), -ETIMEDOUT);
    CHECK_OK(weft_future_complete(&futures[1], NULL));
    CHECK_OK(join(every));
}
