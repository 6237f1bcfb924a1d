// Channels, futures and select.
#include "checks.hpp"

#include <numeric>

template class weft::channel<int>;
template class weft::channel<std::string>;
template class weft::future<void>;
template class weft::future<tracked>;

template <class T, class Make, class Read>
static void carry(weft::channel<T> channel, Make make, Read read) {
    auto sender = weft::spawn([&] {
        for (int i = 0; i < 500; i++) channel.send(make(i));
        CHECK(channel.close());
    });
    int next = 0;
    for (T &item : channel) CHECK_EQ(read(item), next++);
    CHECK_EQ(next, 500);
    sender.join();
    CHECK(!channel.recv() && !channel.try_recv() && !channel.close());
    CHECK_THROWS(weft::closed, channel.send(make(0)));
}

TEST(a_channel_carries_any_movable_type_in_order) {
    struct alignas(64) fixed {
        const int number;
    };
    auto number = [](auto &item) { return item.number; };
    carry(weft::channel<fixed>(3), [](int i) { return fixed{i}; }, number);
    carry(weft::channel<tracked>(), [](int i) { return tracked(i); }, number);
    carry(
        weft::channel<std::string>(weft::unbounded), [](int i) { return std::to_string(i); },
        [](auto &text) { return std::stoi(text); });
    CHECK_EQ(tracked::alive, 0);
    CHECK_FAILS(EINVAL, weft::channel<int>{SIZE_MAX});
}

TEST(a_send_that_fails_keeps_its_value) {
    weft::channel<tracked> channel;
    tracked value(5);
    CHECK(!channel.try_send(std::move(value)));
    CHECK_THROWS(weft::timed_out, channel.send(std::move(value), 1ms));
    CHECK_THROWS(weft::timed_out, channel.recv(1ms));
    run_cancelled([&] { CHECK_THROWS(weft::cancelled, channel.send(std::move(value))); });
    channel.close();
    CHECK_THROWS(weft::closed, channel.try_send(std::move(value)));
    CHECK_EQ(value.number, 5);
    CHECK_EQ(tracked::alive, 1);
}

TEST(a_channel_destroys_what_is_left_even_in_a_cancelled_thread) {
    run_cancelled([] {
        weft::channel<tracked> channel(8);
        for (int i = 0; i < 5; i++) CHECK(channel.try_send(tracked(i)));
        CHECK_EQ(channel.try_recv()->number, 0);
        CHECK_EQ(channel.size(), 4);
        channel = weft::channel<tracked>(1);
        CHECK_EQ(tracked::alive, 0);
        CHECK(channel.try_send(tracked(1)));
    });
    CHECK_EQ(tracked::alive, 0);
}

TEST(a_channel_works_with_algorithms) {
    weft::channel<int> channel(4);
    for (int i = 1; i <= 4; i++) channel.send(i);
    channel.close();
    CHECK_EQ(std::accumulate(channel.begin(), channel.end(), 0), 10);
}

TEST(a_future_is_finished_once_for_all_waiters) {
    weft::future<tracked> future;
    CHECK_THROWS(weft::timed_out, future.get(1ms));
    weft::scope scope;
    std::atomic<int> winners{0};
    for (int i = 0; i < 20; i++) scope.fork([&] { CHECK_EQ(future.get().number, 3); });
    for (int i = 0; i < 20; i++) scope.fork([&] { winners += future.set_value(3); });
    scope.join();
    CHECK_EQ(winners, 1);
    CHECK(!future.set_exception(std::make_exception_ptr(failure{1})));
    run_cancelled([&] { CHECK_EQ(future.get().number, 3); });
}

TEST(futures_of_different_types_can_be_awaited_together) {
    weft::future<> done;
    weft::future<std::string> text;
    CHECK_THROWS(weft::timed_out, weft::wait_any({&done, &text}, 1ms));
    text.set_exception(std::make_exception_ptr(failure{1}));
    CHECK_EQ(weft::wait_any({&done, &text}), 1);
    CHECK_THROWS(weft::timed_out, weft::wait_all({&done, &text}, 1ms));
    auto finisher = weft::spawn([&] { done.set_value(); });
    weft::wait_all({&done, &text});
    done.get();
    CHECK_THROWS(failure, text.get());

    std::vector<weft::future<int>> many(3);
    many[2].set_value(1);
    CHECK_EQ(weft::wait_any(many), 2);
}

TEST(select_does_one_case_and_leaves_the_rest) {
    weft::channel<int> numbers(1);
    weft::channel<tracked> values(1);
    weft::future<> stop;
    tracked value(1);
    int received = 0;
    auto step = [&](bool sending) {
        return weft::select(
            weft::on_recv(numbers, [&](std::optional<int> number) { received = number.value_or(-1); }),
            weft::on_timeout(1h), weft::on_send(values, std::move(value)).only_if(sending),
            weft::on_ready(stop), weft::on_timeout(1ms, [&] { received = value.number; }),
            weft::on_timeout(0s).only_if(false));
    };
    CHECK_EQ(step(false), 4);
    CHECK_EQ(step(true), 2);
    CHECK_EQ(value.number, -1);
    value.number = 2;
    CHECK_EQ(step(true), 4);
    CHECK_EQ(received, 2);

    const int seven = 7;
    CHECK_EQ(weft::select(weft::on_send(numbers, seven, [&] { received = 0; })), 0);
    CHECK_EQ(received, 0);
    CHECK_EQ(step(true), 0);
    CHECK_EQ(received, 7);
    run_cancelled([&] { CHECK_THROWS(weft::cancelled, step(true)); });
    stop.set_value();
    CHECK_EQ(step(true), 3);

    values.close();
    CHECK_THROWS(weft::closed, weft::select(weft::on_send(values, std::move(value))));
    CHECK_EQ(value.number, 2);
    weft::select(weft::on_recv(values, [](std::optional<tracked> item) { CHECK_EQ(item->number, 1); }));
    weft::select(weft::on_recv(values, [](std::optional<tracked> item) { CHECK(!item); }));
    CHECK_EQ(tracked::alive, 1);
}

TEST(recv_any_takes_from_a_range) {
    std::vector<weft::channel<tracked>> channels(5);
    auto sender = weft::spawn([&] {
        for (int i = 0; i < 100; i++) channels[i % 5].send(tracked(i));
        channels[3].close();
    });
    for (int i = 0; i < 100; i++) {
        auto [index, item] = weft::recv_any(channels);
        CHECK_EQ(index, i % 5);
        CHECK_EQ(item->number, i);
    }
    auto [index, item] = weft::recv_any(channels);
    CHECK(index == 3 && !item);
}
