// Scopes, races, thread-locals and scoped values.
#include "checks.hpp"

#include <thread>

namespace self = weft::this_thread;

template class weft::subtask<void>;
template class weft::subtask<tracked>;
template class weft::race<void>;
template class weft::race<tracked>;
template class weft::local<std::string>;
template class weft::scoped_value<tracked>;

static void fail() { throw failure{1}; }

TEST(every_child_has_its_own_result) {
    {
        weft::event go;
        weft::scope scope(weft::scope_options().name("results"));
        auto value = scope.fork(
            [&](tracked given) {
                go.wait();
                return given;
            },
            tracked(4));
        auto name = scope.fork(weft::options().name("named"), [] { return weft::name_of(self::get_id()); });
        auto failed = scope.fork(fail);
        scope.fork([] { return tracked(0); });
        CHECK(!scope.wait_for(1ms));
        CHECK_FAILS(EAGAIN, value.get());
        go.set();
        CHECK_THROWS(failure, scope.join());
        CHECK_EQ(value.get().number, 4);
        CHECK(name.get() == "named");
        CHECK_THROWS(failure, failed.get());
        CHECK_FAILS(ESHUTDOWN, scope.fork([](tracked) {}, tracked(1)));
    }
    CHECK_EQ(tracked::alive, 0);
}

TEST(fail_fast_throws_the_cause_and_not_its_cancels) {
    for (int round = 0; round < 100; round++) {
        weft::scope scope(weft::scope_options().fail_fast());
        auto sibling = scope.fork(sleep_until_cancelled);
        scope.fork(fail);
        scope.fork(sleep_until_cancelled);
        CHECK_THROWS(failure, scope.join());
        CHECK(scope.is_cancelled());
        CHECK_THROWS(weft::cancelled, sibling.get());
    }
}

TEST(a_child_can_fail_with_an_error_code) {
    weft::scope scope(weft::scope_options().fail_fast());
    scope.fork([] { return std::error_code(); });
    scope.fork(self::wait_for_cancel);
    scope.fork([] { return std::make_error_code(std::errc::io_error); });
    std::error_code code;
    scope.join(code);
    CHECK(code == std::errc::io_error);
    CHECK_THROWS(std::system_error, scope.join());
}

TEST(a_deadline_and_a_cancel_have_their_own_exceptions) {
    weft::runtime other(1);
    weft::scope timed(weft::scope_options().deadline(2ms).runtime(other)), stopped;
    timed.fork(sleep_until_cancelled);
    stopped.fork(sleep_until_cancelled);
    CHECK_THROWS(weft::timed_out, timed.join());
    stopped.cancel();
    CHECK_THROWS(weft::cancelled, stopped.join());
}

TEST(a_scope_that_is_not_joined_cancels_and_waits) {
    auto leave_early = [] {
        weft::scope scope(weft::scope_options().limit(1));
        scope.fork([](tracked) { sleep_until_cancelled(); }, tracked(1));
        scope.fork_within(1ms, {}, [](tracked) { FAIL("it ran"); }, tracked(2));
    };
    CHECK_THROWS(weft::timed_out, leave_early());
    CHECK_EQ(tracked::alive, 0);
}

TEST(dropping_a_handle_unwinds_a_whole_tree) {
    weft::wait_group leaves(27);
    std::function<void(tracked)> grow = [&](tracked depth) {
        if (depth.number == 0) return leaves.done(), sleep_until_cancelled();
        weft::scope scope;
        for (int i = 0; i < 3; i++) scope.fork(std::ref(grow), tracked(depth.number - 1));
        scope.join();
    };
    {
        auto root = weft::spawn(std::ref(grow), tracked(3));
        leaves.wait();
    }
    CHECK_EQ(tracked::alive, 0);
}

TEST(a_race_gives_the_first_success) {
    {
        weft::race<tracked> race;
        race.fork([] { return sleep_until_cancelled(), tracked(1); });
        race.fork([]() -> tracked { throw failure{1}; });
        race.fork(weft::options().name("winner"), [](int number) { return tracked(number); }, 2);
        CHECK_EQ(race.join().number, 2);
    }
    CHECK_EQ(tracked::alive, 0);
    weft::race<> lost, empty;
    lost.fork(fail);
    CHECK_THROWS(failure, lost.join());
    CHECK_FAILS(ECHILD, empty.join());
}

TEST(a_local_is_made_and_destroyed_for_each_thread) {
    static weft::local<std::string> text;
    weft::local<tracked> value;
    auto use = [&](int i) {
        CHECK(!value.get() && text->empty());
        value.emplace(-1);
        value.emplace(i);
        *text = std::to_string(i);
        self::sleep_for(100us);
        CHECK_EQ(value.get()->number, std::stoi(*text));
    };
    weft::scope scope;
    for (int i = 0; i < 100; i++) scope.fork(use, i);
    std::thread(use, 100).join();
    scope.join();
    CHECK_EQ(tracked::alive, 0);
    use(101);
    value.reset();
    CHECK_EQ(tracked::alive, 0);
}

TEST(children_see_the_very_value_that_was_bound) {
    static const weft::scoped_value<tracked> first, second;
    {
        auto binding = first.bind(1);
        const tracked *bound = first.get();
        weft::scope scope;
        scope.fork([&] {
            CHECK_EQ(first.get(), bound);
            CHECK_FAILS(ENOENT, *second);
            auto inner = first.bind(2);
            CHECK_EQ(first->number, 2);
        });
        scope.join();
        CHECK_EQ(first->number, 1);
    }
    CHECK(!first.get());
    CHECK_EQ(tracked::alive, 0);
}
