// The workloads in which the C++ layer does something, written as its users would.
#include "shared.hpp"

#include <numeric>

namespace {

uint64_t tree(uint64_t first, uint64_t size) {
    if (size == 1) return first;
    weft::thread<uint64_t> children[10];
    uint64_t step = size / 10, sum = 0;
    for (uint64_t i = 0; i < 10; i++) children[i] = weft::spawn(tree, first + i * step, step);
    for (auto &child : children) sum += child.join();
    return sum;
}

// Like the Go peer's, its children fail with a value rather than an exception.
uint64_t request(bool fails) {
    int ran[10] = {};
    weft::scope scope(weft::scope_options().fail_fast());
    for (int i = 0; i < 10; i++) {
        scope.fork([&ran, fails, i]() -> std::error_code {
            ran[i] = 1;
            if (!fails) return {};
            if (i == 9) return std::make_error_code(std::errc::io_error);
            weft::this_thread::wait_for_cancel();
            return std::make_error_code(std::errc::operation_canceled);
        });
    }
    std::error_code failure;
    scope.join(failure);
    CHECK(failure.value() == (fails ? EIO : 0));
    return std::accumulate(std::begin(ran), std::end(ran), 0);
}

} // namespace

WORKLOAD(spawn) {
    measure("spawn", n, n, [n] { return in_batches(n, 1000, [](uint64_t) { return 1; }); });
}

WORKLOAD(skynet) {
    measure("skynet", n, n * (n - 1) / 2, [n] { return tree(0, n); });
}

WORKLOAD(yield) {
    auto yielder = [each = n / 100](uint64_t) {
        for (uint64_t left = each; left > 0; left--) weft::this_thread::yield();
        return each;
    };
    measure("yield", n, n, [&] { return sum_over(100, yielder); });
}

WORKLOAD(pingpong) {
    weft::channel<uint64_t> ping(1), pong(1);
    auto player = [&, n](uint64_t side) {
        uint64_t value = 0;
        for (uint64_t left = n; left > 0; left--) {
            if (side == 0) {
                ping.send(value);
                value = *pong.recv();
            } else {
                pong.send(*ping.recv() + 1);
            }
        }
        return value;
    };
    measure("pingpong", n, n, [&] { return sum_over(2, player); });
}

WORKLOAD(mpmc) {
    weft::channel<uint64_t> queue(128);
    auto producer_or_consumer = [&, each = n / 8](uint64_t id) {
        uint64_t got = 0;
        for (uint64_t i = 0; i < each; i++) {
            if (id < 8)
                queue.send(id * each + i);
            else
                got += *queue.recv();
        }
        return got;
    };
    measure("mpmc", n, n * (n - 1) / 2, [&] { return sum_over(16, producer_or_consumer); });
}

WORKLOAD(mutex) {
    weft::mutex mutex;
    uint64_t value = 0;
    auto incrementer = [&, each = n / 100](uint64_t) {
        for (uint64_t i = 0, count = each; i < count; i++) {
            std::lock_guard lock(mutex);
            value++;
            if (i % 64 == 63) weft::this_thread::yield();
        }
        return 0;
    };
    measure("mutex", n, n, [&] { return sum_over(100, incrementer), value; });
}

WORKLOAD(scope) {
    auto owner = [n](uint64_t) {
        uint64_t ran = 0;
        for (uint64_t i = 0; i < n / 1000; i++) ran += request(i % 10 == 9);
        return ran;
    };
    measure("scope", n, n, [&] { return sum_over(100, owner); });
}
