// The harness, weft.hpp, and what the C++ tests share.
#pragma once

#include "harness.h"

#include <atomic>
#include <weft.hpp>

using namespace std::chrono_literals;

#define CHECK_THROWS(type, ...)                                                                              \
    do {                                                                                                     \
        try {                                                                                                \
            __VA_ARGS__;                                                                                     \
        } catch (const type &) {                                                                             \
            break;                                                                                           \
        }                                                                                                    \
        FAIL("%s did not throw %s", #__VA_ARGS__, #type);                                                    \
    } while (0)

// The statement throws a weft::error with this errno value.
#define CHECK_FAILS(errno_value, ...) CHECK_EQ(error_from([&] { __VA_ARGS__; }), errno_value)

template <class Body>
int error_from(Body body) {
    try {
        body();
    } catch (const weft::error &error) {
        return error.code().value();
    }
    return 0;
}

// Runs `body` on a thread that has been cancelled.
template <class Body>
void run_cancelled(Body body) {
    auto thread = weft::spawn(weft::options().unstarted(), body);
    thread.cancel();
    thread.start();
    thread.join();
}

// A move-only value with no default constructor, which counts the living.
class tracked {
public:
    static inline std::atomic<int> alive{0};

    explicit tracked(int number) : number(number) { alive++; }
    tracked(tracked &&other) noexcept : tracked(std::exchange(other.number, -1)) {}
    tracked &operator=(tracked &&other) noexcept { return number = std::exchange(other.number, -1), *this; }
    ~tracked() { alive--; }

    int number;
};

struct failure {
    int number;
};

inline void sleep_until_cancelled() { weft::this_thread::sleep_for(weft::forever); }
