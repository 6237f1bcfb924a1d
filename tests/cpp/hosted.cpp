// weft/hosted.hpp.
#include "harness.h"

#include <stdexcept>
#include <unistd.h>
#include <weft.hpp>

using namespace std::chrono_literals;

namespace {

template <class F>
auto spawn_in(const weft::runtime &where, F body) {
    return weft::spawn(weft::options().runtime(where).name("script"), std::move(body));
}

template <class F>
int error_from(F call) {
    try {
        call();
    } catch (const weft::error &error) {
        return error.code().value();
    }
    return 0;
}

} // namespace

TEST_ON(frames_and_manual_time_pace_a_script, CARRIERS_1) {
    weft::hosted_runtime game(weft::time_source::manual);
    CHECK(!game.due());
    auto start = game.now();
    auto script = spawn_in(game, [] {
        weft::next_frame();
        weft::this_thread::sleep_for(1h);
        return weft::clock::now();
    });
    for (int frame = 0; frame < 3; frame++) CHECK_EQ(game.run(50s), 1);
    CHECK(*game.due() > 0s);
    game.advance(1h);
    CHECK_EQ(game.run(50s), 0);
    CHECK(script.join() == start + 1h);
    CHECK_GE(game.descriptor(), 0);
}

TEST_ON(the_host_joins_results_and_exceptions, CARRIERS_1) {
    weft::hosted_runtime simulation(weft::time_source::jumping, 7);
    auto failing = spawn_in(simulation, [] { throw weft::closed(); });
    auto reentering = spawn_in(simulation, [&] { return error_from([&] { simulation.run(); }); });
    CHECK_EQ(simulation.join(reentering), EDEADLK);
    CHECK_EQ(error_from([&] { simulation.join(failing); }), EPIPE);
    CHECK(!failing.joinable());
}

TEST_ON(the_hosts_exception_is_not_its_threads, CARRIERS_1) {
    weft::hosted_runtime game;
    try {
        throw std::runtime_error("the host's");
    } catch (...) {
        auto script = spawn_in(game, [] { return !std::current_exception(); });
        CHECK(game.join(script));
        CHECK(std::current_exception());
    }
}

TEST_ON(dropping_a_thread_on_its_host_does_not_hang, CARRIERS_1) {
    auto held = std::make_shared<int>();
    {
        weft::hosted_runtime game;
        auto script = spawn_in(game, [held] { weft::this_thread::sleep_for(1h); });
        game.run(50s);
    }
    CHECK_EQ(held.use_count(), 1);
}

TEST_ON(callbacks_tell_of_work_and_overruns, CARRIERS_1) {
    weft::hosted_runtime game;
    int wakes = 0;
    std::string culprit;
    game.on_wake([&] { wakes++; });
    game.on_overrun([&](const weft_overrun &overrun) { culprit = overrun.name; });
    auto script = spawn_in(game, [] { os_sleep(5 * MS); });
    CHECK_EQ(game.run(1ms), 0);
    CHECK_STR(culprit.c_str(), "script");
    game.on_wake(nullptr);
    spawn_in(game, [] {}).detach();
    CHECK_EQ(wakes, 1);
}

TEST(a_visit_ends_with_its_block_even_by_an_exception) {
    weft::hosted_runtime game;
    auto script = spawn_in(game, [&, host = gettid()] {
        int error = error_from([&] {
            weft::visit in_background;
            CHECK_NE(gettid(), host);
            weft::visit on_main(game);
            CHECK_EQ(gettid(), host);
            throw weft::closed();
        });
        return error == EPIPE && gettid() == host;
    });
    CHECK(game.join(script));
}
