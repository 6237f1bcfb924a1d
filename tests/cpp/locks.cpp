// Locks and counters, with the standard guards and <chrono>.
#include "checks.hpp"

namespace self = weft::this_thread;

template <class Body>
static void on_many(int count, Body body) {
    weft::scope scope;
    for (int i = 0; i < count; i++) scope.fork(body, i);
    scope.join();
}

TEST(scoped_lock_takes_mutexes_in_either_order) {
    weft::mutex plain;
    weft::recursive_mutex recursive;
    weft::shared_mutex shared;
    int total = 0;
    auto add = [&](auto &...locks) {
        std::scoped_lock all(locks...);
        std::lock_guard again(recursive);
        int seen = total;
        self::yield();
        total = seen + 1;
    };
    on_many(200, [&](int i) { i % 2 ? add(plain, recursive, shared) : add(shared, recursive, plain); });
    CHECK_EQ(total, 200);
    run_cancelled([&] { add(plain, recursive, shared); });
    CHECK_EQ(total, 201);
}

template <class Mutex>
static void check_timed_locking() {
    Mutex mutex;
    std::unique_lock held(mutex, 1s);
    CHECK(held.owns_lock());
    weft::spawn([&] {
        CHECK(!mutex.try_lock());
        CHECK(!std::unique_lock(mutex, 1ms));
        CHECK(!std::unique_lock(mutex, std::chrono::system_clock::now() + 1ms));
        CHECK_FAILS(EPERM, mutex.unlock());
    }).join();
    run_cancelled([&] { CHECK_THROWS(weft::cancelled, mutex.try_lock_for(1h)); });
}

TEST(timed_locks_give_up) {
    check_timed_locking<weft::mutex>();
    check_timed_locking<weft::recursive_mutex>();
    check_timed_locking<weft::shared_mutex>();
    weft::mutex mutex;
    std::lock_guard held(mutex);
    CHECK(!mutex.try_lock());
    CHECK_FAILS(EDEADLK, mutex.lock());
}

TEST(readers_share_and_writers_do_not) {
    weft::shared_mutex mutex;
    weft::barrier all_inside(4);
    std::atomic<int> last{0};
    on_many(4, [&](int) {
        std::shared_lock reading(mutex);
        last += all_inside.arrive_and_wait();
    });
    CHECK_EQ(last, 1);
    CHECK_THROWS(weft::timed_out, all_inside.arrive_and_wait(1ms));
    run_cancelled([&] { CHECK(std::shared_lock(mutex, std::try_to_lock)); });
    std::unique_lock writing(mutex);
    weft::spawn([&] {
        CHECK(!mutex.try_lock_shared());
        CHECK(!std::shared_lock(mutex, 1ms));
        CHECK(!std::shared_lock(mutex, weft::clock::now() + 1ms));
    }).join();
}

TEST(a_condition_variable_passes_the_turn) {
    weft::mutex mutex;
    weft::condition_variable changed;
    int turn = 0;
    on_many(50, [&](int i) {
        std::unique_lock lock(mutex);
        auto is_mine = [&] { return turn == 49 - i; };
        if (i % 2)
            changed.wait(lock, is_mine);
        else
            CHECK(changed.wait_for(lock, std::chrono::hours::max(), is_mine));
        turn++;
        changed.notify_all();
    });
    auto waiter = weft::spawn([&] {
        std::unique_lock lock(mutex);
        changed.wait(lock, [&] { return turn == 0; });
    });
    std::unique_lock lock(mutex);
    CHECK(changed.wait_until(lock, weft::clock::now() + 1ms) == std::cv_status::timeout);
    CHECK(!changed.wait_until(lock, weft::clock::now() + 1ms, [] { return false; }));
    turn = 0;
    changed.notify_one();
    lock.unlock();
    waiter.join();
    CHECK_FAILS(EPERM, changed.wait(lock));
    run_cancelled([&] {
        std::unique_lock own(mutex);
        CHECK_THROWS(weft::cancelled, changed.wait(own));
        CHECK_FAILS(EDEADLK, mutex.lock());
    });
}

TEST(permits_bound_and_come_back) {
    weft::semaphore semaphore(3);
    std::atomic<int> inside{0};
    on_many(100, [&](int) {
        weft::permit permit(semaphore);
        CHECK_LE(++inside, 3);
        self::yield();
        inside--;
    });
    run_cancelled([&] {
        CHECK_THROWS(weft::cancelled, semaphore.acquire());
        CHECK(semaphore.try_acquire(3));
    });
    CHECK(!semaphore.try_acquire());
    CHECK(!semaphore.try_acquire_until(weft::clock::now() + 1ms));
}

TEST(events_wait_groups_and_parkers_wake_their_waiters) {
    weft::event event;
    weft::wait_group group;
    weft::parker parker;
    group.add();
    CHECK_FAILS(EOVERFLOW, group.add(std::size_t{1} << 32));
    CHECK(!event.wait_for(1ms) && !group.wait_until(weft::clock::now()) &&
          !parker.park_until(weft::clock::now()));
    auto waker = weft::spawn([&] { event.set(), group.done(), parker.unpark(); });
    event.wait(), group.wait(), parker.park();
    CHECK(event.is_set());
    event.reset();
    CHECK(!event.is_set());
    CHECK_FAILS(EINVAL, group.done());
}

TEST(call_once_tries_again_after_an_exception) {
    weft::once_flag flag;
    int runs = 0;
    CHECK_THROWS(failure, weft::call_once(flag, [](tracked) { throw failure{1}; }, tracked(1)));
    on_many(20, [&](int) {
        weft::call_once(flag, [&] { self::sleep_for(1ms), runs++; });
        CHECK_EQ(runs, 1);
    });
    run_cancelled([&] { weft::call_once(flag, [&] { runs++; }); });
    CHECK_EQ(runs, 1);
}
