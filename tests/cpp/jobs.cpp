// weft/jobs.hpp and weft/engine.hpp, priorities and compact threads.
#include "checks.hpp"

#include <memory_resource>
#include <mutex>
#include <pthread.h>
#include <sched.h>

TEST(a_parallel_for_visits_each_index_once) {
    std::vector<int> visits(1000);
    weft::parallel_for(10, visits.size(), [&](std::size_t i) {
        if (i % 100 == 0) weft::this_thread::sleep_for(100us);
        visits[i]++;
    });
    for (std::size_t i = 0; i < visits.size(); i++) CHECK_EQ(visits[i], i >= 10);
}

TEST(a_parallel_for_rethrows_the_first_exception_and_cancels_the_rest) {
    auto body = [](std::size_t i) { i == 7 ? throw failure{7} : sleep_until_cancelled(); };
    CHECK_THROWS(failure, weft::parallel_for(weft::options().name("piece"), 0, 8, 1, body));
    run_cancelled([&] { CHECK_THROWS(weft::cancelled, weft::parallel_for(0, 8, body)); });
}

TEST(a_batch_gives_results_and_exceptions) {
    auto threads = weft::spawn_batch(100, [text = std::string(40, 'x')](std::size_t i) {
        return i == 99 ? throw failure{99} : text + std::to_string(i);
    });
    for (std::size_t i = 0; i < 99; i++) CHECK(threads[i].join() == std::string(40, 'x') + std::to_string(i));
    CHECK_THROWS(failure, threads[99].join());
    CHECK(weft::spawn_batch(0, [](std::size_t) {}).empty());
}

TEST(a_batch_past_the_cap_starts_nothing_and_keeps_nothing) {
    weft::set_limits(10);
    weft::reserve(10);
    auto held = std::make_shared<int>();
    CHECK_FAILS(EAGAIN, weft::spawn_batch(11, [held](std::size_t) {}));
    CHECK_EQ(weft::stats().spawned, 0);
    CHECK_EQ(weft::spawn_batch(10, [held](std::size_t) { sleep_until_cancelled(); }).size(), 10);
    CHECK_EQ(held.use_count(), 1);
}

TEST_ON(priorities_order_the_turns, CARRIERS_1) {
    weft::hosted_runtime game;
    std::string story;
    auto at = [&](weft::priority level) { return weft::options().runtime(game).priority(level); };
    auto low = weft::spawn(at(weft::priority::low), [&] { story += 'l'; });
    auto normal = weft::spawn(at(weft::priority::normal), [&] { story += 'n'; });
    auto high = weft::spawn(at(weft::priority::high), [&] {
        story += 'h';
        weft::this_thread::set_priority(weft::priority::low);
        weft::this_thread::yield();
        story += 'h';
    });
    game.run();
    CHECK_STR(story.c_str(), "hnlh");
}

TEST(compact_threads_keep_their_objects_and_exceptions) {
    weft::channel<std::string> names(0);
    auto threads = weft::spawn_batch(weft::options().compact(), 600, [&](std::size_t i) {
        std::string own = std::to_string(i);
        weft::mutex local;
        CHECK_FAILS(EINVAL, local.lock());
        CHECK(weft::blocking([own] { return own; }) == own);
        weft::parallel_for(0, 2, [](std::size_t) { weft::this_thread::yield(); });
        try {
            throw failure{static_cast<int>(i)};
        } catch (const failure &) {
            names.send(own);
            throw;
        }
    });
    int sum = 0;
    for (int i = 0; i < 600; i++) sum += std::stoi(*names.recv());
    CHECK_EQ(sum, 599 * 600 / 2);
    for (int i = 0; i < 600; i++) {
        try {
            threads[i].join();
            FAIL("it did not throw");
        } catch (const failure &thrown) {
            CHECK_EQ(thrown.number, i);
        }
    }
}

TEST_ON(carriers_take_their_settings, CARRIERS_1) {
    struct {
        std::atomic<int> starts{0}, stops{0};
        void on_start(int) { starts++; }
        void on_stop(int) { stops++; }
    } observer;
    auto cpu = static_cast<std::uint32_t>(sched_getcpu());
    auto jobs =
        weft::carriers().name("job").cpus({cpu}).spin(0s).observed_by(observer).start(WEFT_RUNTIME_NO_SPARES);
    weft::reserve(jobs, 10, 64 * KIB);
    weft::spawn(weft::options().runtime(jobs), [cpu] {
        char name[16];
        CHECK_OK(pthread_getname_np(pthread_self(), name, sizeof name));
        CHECK_STR(name, "job-0");
        CHECK_EQ(sched_getcpu(), cpu);
    }).join();
    jobs.shut_down();
    CHECK(observer.starts == 1 && observer.stops == 1);
    CHECK_FAILS(EINVAL, weft::carriers().spin(2s).start());
}

TEST_ON(a_memory_resource_can_be_the_heap, CARRIERS_1) {
    alignas(128) static char arena[MIB];
    static std::pmr::monotonic_buffer_resource heap(arena, sizeof arena, std::pmr::null_memory_resource());
    weft::set_allocator(heap);
    weft::channel<int> small(10);
    auto *native = reinterpret_cast<char *>(small.native_handle());
    CHECK(arena <= native && native < arena + sizeof arena);
    CHECK_FAILS(ENOMEM, weft::channel<int> large(MIB));
}

TEST_ON(switches_and_parked_stacks_can_be_seen, CARRIERS_1) {
    static struct {
        weft::memory_range stack;
        int turns;
        void on_enter(weft_thread thread, weft::memory_range range) { stack = thread ? range : stack; }
        void on_leave(weft_thread thread, weft::memory_range) { turns += thread != 0; }
    } observer;
    weft::on_switch(observer);
    weft::hosted_runtime game;
    auto script = weft::spawn(weft::options().runtime(game), [] {
        CHECK(weft::stack_bounds().high == observer.stack.high);
        weft::next_frame();
    });
    game.run(10s);
    int stacks = 0;
    weft::walk_stacks([&](weft_thread thread, weft::memory_range range) {
        stacks += thread == script.get_id() && range.high == observer.stack.high;
    });
    CHECK_EQ(stacks, 1);
    game.join(script);
    CHECK_EQ(observer.turns, 2);
}
