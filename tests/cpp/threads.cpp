// spawn, handles, errors, time, runtimes and regions.
#include "checks.hpp"

#include <array>
#include <thread>
#include <vector>

namespace self = weft::this_thread;

template class weft::thread<void>;
template class weft::thread<tracked>;

TEST(results_and_arguments_keep_their_types) {
    auto sum = [held = tracked(1)](tracked given, int plain) {
        return tracked(held.number + given.number + plain);
    };
    CHECK_EQ(weft::spawn(std::move(sum), tracked(2), 3).join().number, 6);
    CHECK_EQ(tracked::alive, 1);

    std::string text = "one";
    weft::spawn([](std::string &target, const char *more) { target += more; }, std::ref(text), " two").join();
    CHECK_EQ(weft::spawn(&std::string::size, text).join(), 7);
    CHECK(weft::spawn([&]() -> std::string & { return text; }).join() == text);
    CHECK_EQ(weft::spawn([](int &&number) { return number; }, 4).join(), 4);
}

TEST(large_and_over_aligned_captures_arrive_whole) {
    struct alignas(256) wide {
        std::array<int, 500> numbers;
    } given{};
    given.numbers.back() = 9;
    auto last = [](wide &&value) {
        CHECK_EQ(reinterpret_cast<uintptr_t>(&value) % 256, 0);
        return value.numbers.back();
    };
    CHECK_EQ(weft::spawn(last, given).join(), 9);
    CHECK_EQ(weft::spawn([numbers = given.numbers] { return numbers; }).join().back(), 9);
}

TEST(join_rethrows_and_uses_the_handle_up) {
    auto thread = weft::spawn([]() -> int { throw failure{1}; });
    CHECK_THROWS(failure, thread.join());
    CHECK(!thread.joinable());
    CHECK_FAILS(ESRCH, thread.join());
}

TEST(a_join_that_times_out_can_be_repeated) {
    auto thread = weft::spawn(sleep_until_cancelled);
    CHECK_THROWS(weft::timed_out, thread.join(1ms));
    thread.cancel();
    CHECK_THROWS(weft::cancelled, thread.join());
}

TEST(a_handle_cancels_and_joins_when_it_is_destroyed_or_replaced) {
    auto hold = [](tracked) { sleep_until_cancelled(); };
    {
        weft::thread<> thread = weft::spawn(hold, tracked(1));
        thread = weft::spawn(weft::options().unstarted(), hold, tracked(2));
        CHECK_EQ(tracked::alive, 1);
    }
    CHECK_EQ(tracked::alive, 0);
}

TEST(a_thread_can_drop_its_own_handle) {
    weft::thread<tracked> thread;
    weft::event dropped;
    thread = weft::spawn(weft::options().unstarted(), [&] {
        thread = {};
        tracked result(1);
        dropped.set();
        return result;
    });
    thread.start();
    dropped.wait();
    while (tracked::alive > 0) self::yield();
}

TEST(a_detached_thread_frees_its_result) {
    weft::wait_group running(2000);
    for (int i = 0; i < 2000; i++)
        weft::spawn(
            [&](tracked value) {
                running.done();
                return value;
            },
            tracked(i))
            .detach();
    running.wait();
    while (tracked::alive > 0) self::yield();
}

static void throw_while_detached() {
    weft::spawn([] { throw std::runtime_error("nobody listens"); }).detach();
    sleep_until_cancelled();
}

TEST_ON(an_exception_in_a_detached_thread_ends_the_program, CARRIERS_1) {
    child_outcome outcome = run_child(throw_while_detached);
    CHECK_KILLED(outcome, 6);
    CHECK_CONTAINS(outcome.errors, "nobody listens");
}

TEST(handles_can_be_made_and_dropped_on_short_lived_os_threads) {
    for (int round = 0; round < 20; round++) {
        std::vector<weft::thread<int>> threads;
        std::thread([&] {
            for (int i = 0; i < 3000; i++) threads.push_back(weft::spawn([i] { return i; }));
        }).join();
        std::thread([&] {
            for (int i = 0; i < 3000; i++) CHECK_EQ(threads[i].join(), i);
        }).join();
    }
}

TEST(options_reach_the_thread_and_a_failed_spawn_runs_nothing) {
    weft::runtime other(1, WEFT_RUNTIME_NO_SPARES);
    std::uint64_t counter = 7;
    auto how = weft::options()
                   .name("a rather long name ")
                   .numbered(counter)
                   .stack_size(64 * KIB)
                   .runtime(other)
                   .stay();
    auto thread = weft::spawn(how, [] {
        CHECK_EQ(weft::stats().carrier_limit, 1);
        CHECK_EQ(self::carrier(), 0);
        CHECK(weft::describe(self::get_id()).find("running") != std::string::npos);
        return weft::name_of(self::get_id());
    });
    CHECK(thread.join() == "a rather long name 7");
    CHECK_EQ(other.stats().spawned, 1);
    CHECK_FAILS(EINVAL,
                (void)weft::spawn(how.stack_size(SIZE_MAX), [](tracked) { FAIL("it ran"); }, tracked(1)));
    CHECK_EQ(tracked::alive, 0);
}

TEST(a_runtime_cancels_its_threads_when_it_shuts_down) {
    weft::runtime other(weft_runtime_options{});
    weft::event go;
    auto thread = weft::spawn(weft::options().runtime(other), [&] {
        self::wait_for_cancel();
        {
            weft::shield shield;
            CHECK(!self::is_cancelled());
            go.wait();
        }
        self::throw_if_cancelled();
    });
    CHECK(!other.shut_down(1ms));
    go.set();
    CHECK(other.shut_down());
    CHECK_THROWS(weft::cancelled, thread.join());
    CHECK_FAILS(ESHUTDOWN, other.stats());
}

TEST(regions_keep_the_os_thread) {
    weft::spawn([] {
        weft::stay_region stay;
        int carrier = self::carrier();
        self::sleep_for(1ms);
        weft::pin_region pin;
        weft::blocking_region blocking;
        self::sleep_for(1ms);
        CHECK(!self::checkpoint());
        CHECK_EQ(self::carrier(), carrier);
    }).join();
}

TEST_ON(timeouts_round_up_and_do_not_overflow, CARRIERS_1) {
    using namespace std::chrono;
    static_assert(weft::timeout(3ms).nanos() == 3000000);
    static_assert(weft::timeout(duration<int, std::pico>(1)).nanos() == 1);
    static_assert(weft::timeout(duration<double>(0.5)).nanos() == 500000000);
    static_assert(weft::timeout(-1ns).nanos() == 0);
    static_assert(weft::timeout(hours::max()).nanos() == WEFT_FOREVER);
    CHECK_EQ(weft::timeout(steady_clock::time_point::max()).nanos(), WEFT_FOREVER);
    CHECK_EQ(weft::timeout(system_clock::time_point::min()).nanos(), 0);
    CHECK(weft::forever.deadline() == weft::clock::time_point::max());
    auto deadline = steady_clock::now() + 2ms;
    self::sleep_until(deadline);
    CHECK(steady_clock::now() >= deadline);
}

TEST_ON(errors_are_system_errors, CARRIERS_1) {
    CHECK_EQ(weft::check(3), 3);
    CHECK_THROWS(weft::closed, weft::check(intptr_t{-EPIPE}));
    CHECK(weft::timed_out().code() == std::errc::timed_out);
    CHECK_CONTAINS(weft::cancelled().what(), weft_strerror(-ECANCELED));
}
