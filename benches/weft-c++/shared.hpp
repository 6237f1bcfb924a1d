// What the C++ workloads share.
#pragma once

#include "bench.h"

#include <weft.hpp>

// Runs body(0) to body(count - 1), and returns the sum of their results.
template <class Body>
uint64_t sum_over(uint64_t count, Body body) {
    std::vector<weft::thread<uint64_t>> threads;
    threads.reserve(count);
    for (uint64_t i = 0; i < count; i++)
        threads.push_back(weft::spawn([&body, i]() -> uint64_t { return body(i); }));
    uint64_t sum = 0;
    for (auto &thread : threads) sum += thread.join();
    return sum;
}

template <class Body>
uint64_t in_batches(uint64_t n, uint64_t size, Body body) {
    uint64_t total = 0;
    for (uint64_t batch = 0; batch < n / size; batch++) total += sum_over(size, body);
    return total;
}

// Times `work`, which must return `expected`.
template <class Work>
void measure(const char *figure, uint64_t n, uint64_t expected, Work work) {
    int64_t start = weft_now();
    CHECK(work() == expected);
    report_each(figure, start, n);
}
