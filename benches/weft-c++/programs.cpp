// Shapes that real programs have.
#include "shared.hpp"

#include <thread>

using namespace std::chrono_literals;

namespace {

uint64_t count_leaves(uint64_t size) {
    if (size == 1) return 1;
    uint64_t part = (size + 2) / 3;
    auto child = weft::spawn(count_leaves, size - part);
    uint64_t own = count_leaves(part);
    return own + child.join();
}

std::vector<weft::channel<uint64_t>> channels(size_t count, size_t capacity) {
    std::vector<weft::channel<uint64_t>> all;
    while (all.size() < count) all.emplace_back(capacity);
    return all;
}

} // namespace

WORKLOAD(chain) {
    auto links = channels(1000, 0);
    auto part = [&, each = n / 1000](uint64_t id) {
        uint64_t sum = 0;
        for (uint64_t i = 0; i < each; i++) {
            uint64_t value = id == 0 ? 0 : *links[id - 1].recv() + 1;
            if (id == 1000)
                sum += value;
            else
                links[id].send(value);
        }
        return sum;
    };
    measure("chain", n, n, [&] { return sum_over(1001, part); });
}

WORKLOAD(forkjoin) {
    measure("forkjoin", n, n, [n] { return count_leaves(n); });
}

WORKLOAD(burst) {
    int64_t busy = 0;
    for (uint64_t i = 0; i < n / 100; i++) {
        weft::this_thread::sleep_for(1ms);
        int64_t start = weft_now();
        CHECK(sum_over(100, [](uint64_t id) { return stir(id + 1, 100) != 0; }) == 100);
        busy += weft_now() - start;
    }
    report("burst", static_cast<double>(busy) / n, "ns/op");
}

WORKLOAD(feed) {
    weft::channel<uint64_t> queue(256);
    auto feeder = [&, n] {
        for (uint64_t i = 0; i < n / 2; i++) queue.send(1);
    };
    auto eater = [&, n](uint64_t) {
        uint64_t sum = 0;
        for (uint64_t i = 0; i < n / 10; i++) sum += *queue.recv();
        return sum;
    };
    std::vector<std::thread> feeders;
    measure("feed", n, n, [&] {
        while (feeders.size() < 2) feeders.emplace_back(feeder);
        return sum_over(10, eater);
    });
    for (auto &thread : feeders) thread.join();
}

WORKLOAD(timeouts) {
    auto links = channels(100, 1);
    auto caller_or_callee = [&, each = n / 50](uint64_t id) {
        uint64_t value = 0;
        for (uint64_t i = 0; i < each; i++) {
            if (id % 2 == 0) links[id ^ 1].send(value);
            value = *links[id].recv(60s);
            if (id % 2 == 1) links[id ^ 1].send(value + 1);
        }
        return id % 2 == 0 ? value : 0;
    };
    measure("timeouts", n, n, [&] { return sum_over(100, caller_or_callee); });
}

WORKLOAD(deep) {
    auto diver = [](uint64_t) { return descend(100, [] { weft::this_thread::yield(); }) == 100; };
    measure("deep", n, n, [&] { return in_batches(n, 100, diver); });
}

WORKLOAD(bulk) {
    weft::channel<page> queue(16);
    uint64_t each = n / 4;
    auto mover = [&, each](uint64_t id) {
        page own{};
        uint64_t sum = 0;
        for (uint64_t i = 0; i < each; i++) {
            if (id < 4) {
                own.words[511] = i;
                queue.send(own);
            } else {
                sum += queue.recv()->words[511];
            }
        }
        return sum;
    };
    measure("bulk", n, 2 * each * (each - 1), [&] { return sum_over(8, mover); });
}

WORKLOAD(uneven) {
    auto job = [](uint64_t id) { return stir(1, uneven_steps(id)) != 0; };
    measure("uneven", n, n, [&] { return in_batches(n, 1000, job); });
}
