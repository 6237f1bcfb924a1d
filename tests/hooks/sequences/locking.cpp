// Mutexes, conditions and the other things that threads wait for.
#include "sequence.hpp"

#include <cstdio>
#include <initializer_list>
#include <mutex>
#include <semaphore.h>

static const timespec PAST{1, 0}, BAD{0, -1};

struct Mutex {
    pthread_mutex_t raw;
    Mutex(int type = PTHREAD_MUTEX_NORMAL, int (*set)(pthread_mutexattr_t *, int) = nullptr, int value = 0) {
        pthread_mutexattr_t attributes;
        CHECK_OK(pthread_mutexattr_init(&attributes) || pthread_mutexattr_settype(&attributes, type));
        if (set) CHECK_OK(set(&attributes, value));
        CHECK_OK(pthread_mutex_init(&raw, &attributes));
    }
    ~Mutex() { CHECK_OK(pthread_mutex_destroy(&raw)); }
    operator pthread_mutex_t *() { return &raw; }
};

struct Cond {
    pthread_cond_t raw;
    Cond(int (*set)(pthread_condattr_t *, int) = nullptr, int value = 0) {
        pthread_condattr_t attributes;
        CHECK_OK(pthread_condattr_init(&attributes));
        if (set) CHECK_OK(set(&attributes, value));
        CHECK_OK(pthread_cond_init(&raw, &attributes));
    }
    ~Cond() { CHECK_OK(pthread_cond_destroy(&raw)); }
    operator pthread_cond_t *() { return &raw; }
};

static const int TYPES[] = {PTHREAD_MUTEX_NORMAL, PTHREAD_MUTEX_RECURSIVE, PTHREAD_MUTEX_ERRORCHECK,
                            PTHREAD_MUTEX_ADAPTIVE_NP};

// Three threads add to a count, and sleep in the middle of each addition.
template <class Lock, class Unlock>
static int count_under(Lock lock, Unlock unlock) {
    volatile int count = 0;
    auto add = [&] {
        for (int i = 0; i < 10; i++) {
            lock();
            int before = count;
            usleep(50);
            count = before + 1;
            unlock();
        }
    };
    {
        Actor a = started(add), b = started(add), c = started(add);
    }
    return count;
}

static int count_under(pthread_mutex_t *mutex) {
    return count_under([&] { CHECK_OK(pthread_mutex_lock(mutex)); },
                       [&] { CHECK_OK(pthread_mutex_unlock(mutex)); });
}

SEQUENCE(every_kind_of_lock_excludes_while_its_holder_sleeps) {
    for (int type : TYPES) {
        NOTE(count_under(Mutex(type)));
        NOTE(count_under(Mutex(type, pthread_mutexattr_setrobust, PTHREAD_MUTEX_ROBUST)));
        NOTE(count_under(Mutex(type, pthread_mutexattr_setpshared, PTHREAD_PROCESS_SHARED)));
        NOTE(count_under(Mutex(type, pthread_mutexattr_setprotocol, PTHREAD_PRIO_INHERIT)));
    }
    pthread_rwlock_t lock = PTHREAD_RWLOCK_INITIALIZER;
    NOTE(count_under([&] { CHECK_OK(pthread_rwlock_wrlock(&lock)); }, [&] { pthread_rwlock_unlock(&lock); }));
    pthread_spinlock_t spin;
    CHECK_OK(pthread_spin_init(&spin, 0));
    NOTE(count_under([&] { pthread_spin_lock(&spin); }, [&] { pthread_spin_unlock(&spin); }));
    NOTE(count_under([] { flockfile(stdin); }, [] { funlockfile(stdin); }));
    sem_t permit;
    CHECK_OK(sem_init(&permit, 0, 1));
    NOTE(count_under([&] { CHECK_OK(sem_wait(&permit)); }, [&] { sem_post(&permit); }));
}

SEQUENCE(a_held_mutex_refuses_other_threads) {
    for (int type : TYPES) {
        Mutex mutex(type);
        SEE(pthread_mutex_lock(mutex));
        started([&] {
            timespec time;
            SEE(pthread_mutex_trylock(mutex));
            SEE(pthread_mutex_timedlock(mutex, &PAST));
            SEE(pthread_mutex_timedlock(mutex, &BAD));
            SEE(pthread_mutex_timedlock(mutex, &(time = from_now(CLOCK_REALTIME, 3 * MS))));
            SEE(pthread_mutex_clocklock(mutex, CLOCK_MONOTONIC, &(time = from_now(CLOCK_MONOTONIC, 3 * MS))));
            SEE(pthread_mutex_clocklock(mutex, CLOCK_BOOTTIME, &PAST));
            if (type == PTHREAD_MUTEX_RECURSIVE || type == PTHREAD_MUTEX_ERRORCHECK)
                SEE(pthread_mutex_unlock(mutex));
        });
        Actor next = blocked([&] { SEE(pthread_mutex_lock(mutex) || pthread_mutex_unlock(mutex)); });
        SEE(pthread_mutex_unlock(mutex));
    }
}

SEQUENCE(a_mutex_knows_its_holder) {
    Mutex recursive(PTHREAD_MUTEX_RECURSIVE), checked(PTHREAD_MUTEX_ERRORCHECK);
    SEE(pthread_mutex_unlock(recursive));
    SEE(pthread_mutex_lock(recursive));
    SEE(pthread_mutex_trylock(recursive));
    SEE(pthread_mutex_timedlock(recursive, &PAST));
    Actor next = blocked([&] { SEE(pthread_mutex_lock(recursive) || pthread_mutex_unlock(recursive)); });
    for (int i = 0; i < 3; i++) {
        next.await_blocked();
        SEE(pthread_mutex_unlock(recursive));
    }
    SEE(pthread_mutex_lock(checked));
    SEE(pthread_mutex_lock(checked));
    SEE(pthread_mutex_trylock(checked));
    SEE(pthread_mutex_timedlock(checked, &PAST));
    SEE(pthread_mutex_unlock(checked));
    SEE(pthread_mutex_unlock(checked));
    SEE(pthread_mutex_clocklock(checked, CLOCK_BOOTTIME, &PAST));
}

SEQUENCE(conditions_wake_one_or_all) {
    for (int type : TYPES) {
        Mutex mutex(type);
        Cond cond;
        int tickets = 0;
        auto wait = [&] {
            pthread_mutex_lock(mutex);
            while (tickets == 0) CHECK_OK(pthread_cond_wait(cond, mutex));
            tickets--;
            SEE(pthread_mutex_unlock(mutex));
        };
        auto give = [&](int count, int (*wake)(pthread_cond_t *)) {
            pthread_mutex_lock(mutex);
            tickets += count;
            SEE(wake(cond));
            pthread_mutex_unlock(mutex);
        };
        Actor first = blocked(wait);
        give(1, pthread_cond_signal);
        first.finish();
        Actor a = blocked(wait), b = blocked(wait), c = blocked(wait);
        give(3, pthread_cond_broadcast);
    }
}

SEQUENCE(conditions_time_out_by_their_clock) {
    Mutex mutex(PTHREAD_MUTEX_ERRORCHECK);
    for (clockid_t clock : {CLOCK_REALTIME, CLOCK_MONOTONIC}) {
        Cond cond(pthread_condattr_setclock, clock);
        SEE(pthread_cond_timedwait(cond, mutex, &PAST));
        SEE(pthread_mutex_lock(mutex));
        SEE(pthread_cond_timedwait(cond, mutex, &BAD));
        SEE(pthread_cond_timedwait(cond, mutex, &PAST));
        int64_t start = monotonic_now();
        timespec time;
        SEE(pthread_cond_timedwait(cond, mutex, &(time = from_now(clock, 6 * MS))));
        SEE(pthread_cond_clockwait(cond, mutex, CLOCK_MONOTONIC,
                                   &(time = from_now(CLOCK_MONOTONIC, 6 * MS))));
        NOTE(monotonic_now() - start >= 10 * MS);
        SEE(pthread_cond_clockwait(cond, mutex, CLOCK_BOOTTIME, &PAST));
        SEE(pthread_mutex_unlock(mutex));
    }
}

SEQUENCE(a_shared_condition_lets_go_of_any_mutex) {
    for (int type : TYPES) {
        Mutex mutex(type);
        Cond cond(pthread_condattr_setpshared, PTHREAD_PROCESS_SHARED);
        int step = 0;
        auto advance = [&](int from) {
            SEE(pthread_mutex_lock(mutex));
            step++;
            pthread_cond_broadcast(cond);
            while (step < from) CHECK_OK(pthread_cond_wait(cond, mutex));
            SEE(pthread_mutex_unlock(mutex));
        };
        Actor other = started([&] { advance(2); });
        advance(2);
    }
}

SEQUENCE(readers_share_and_writers_wait) {
    pthread_rwlock_t lock = PTHREAD_RWLOCK_INITIALIZER;
    SEE(pthread_rwlock_rdlock(&lock));
    started([&] { SEE(pthread_rwlock_rdlock(&lock) || pthread_rwlock_unlock(&lock)); });
    started([&] { SEE(pthread_rwlock_timedwrlock(&lock, &PAST)); });
    Actor writer = blocked([&] { SEE(pthread_rwlock_wrlock(&lock) || pthread_rwlock_unlock(&lock)); });
    SEE(pthread_rwlock_unlock(&lock));
    writer.finish();
    SEE(pthread_rwlock_trywrlock(&lock));
    SEE(pthread_rwlock_wrlock(&lock));
    SEE(pthread_rwlock_rdlock(&lock));
    started([&] {
        SEE(pthread_rwlock_tryrdlock(&lock));
        SEE(pthread_rwlock_timedrdlock(&lock, &BAD));
        SEE(pthread_rwlock_clockrdlock(&lock, CLOCK_MONOTONIC, &PAST));
        SEE(pthread_rwlock_clockwrlock(&lock, CLOCK_MONOTONIC, &PAST));
    });
    pthread_barrier_t both;
    CHECK_OK(pthread_barrier_init(&both, nullptr, 2));
    auto read = [&] {
        SEE(pthread_rwlock_rdlock(&lock));
        pthread_barrier_wait(&both);
        SEE(pthread_rwlock_unlock(&lock));
    };
    Actor a = blocked(read), b = blocked(read);
    SEE(pthread_rwlock_unlock(&lock));
}

SEQUENCE(semaphores_wait_and_time_out) {
    sem_t permits;
    timespec time;
    CHECK_OK(sem_init(&permits, 0, 0));
    SEE(sem_timedwait(&permits, &BAD));
    SEE(sem_timedwait(&permits, &(time = from_now(CLOCK_REALTIME, 3 * MS))));
    Actor a = blocked([&] { SEE(sem_wait(&permits)); });
    SEE(sem_clockwait(&permits, CLOCK_MONOTONIC, &(time = from_now(CLOCK_MONOTONIC, 3 * MS))));
    Actor b = blocked([&] { SEE(sem_wait(&permits)); });
    SEE(sem_post(&permits) || sem_post(&permits) || sem_post(&permits));
    SEE(sem_wait(&permits));
}

// The first try throws, and each try sleeps while the other threads arrive.
struct SlowStart {
    explicit SlowStart(int &tries) {
        usleep(2000);
        if (++tries == 1) throw tries;
    }
};

template <class Start>
static int tries_of(Start start) {
    int tries = 0;
    auto body = [&] {
        try {
            start(tries);
        } catch (int) {
        }
    };
    {
        Actor a = started(body), b = started(body), c = started(body), d = started(body);
    }
    return tries;
}

template <int>
static void start_static(int &tries) {
    static SlowStart once(tries);
}

SEQUENCE(initializers_sleep_throw_and_run_once) {
    std::once_flag flag;
    NOTE(tries_of([&](int &tries) { std::call_once(flag, [&] { SlowStart{tries}; }); }));
    NOTE(tries_of(weft_self() ? start_static<0> : start_static<1>));
}
