// Wherever a call takes a timeout, it takes any `<chrono>` duration or time point.
//
//     auto deadline = weft::clock::now() + 1s;
//     requests.send(request, 50ms);
//     replies.recv(deadline);
#pragma once

#include "../weft.h"

#include <chrono>
#include <cstdint>
#include <type_traits>

namespace weft {

/// The clock of weft_now.
struct clock {
    using duration = std::chrono::nanoseconds;
    using rep = duration::rep;
    using period = duration::period;
    using time_point = std::chrono::time_point<clock>;
    static constexpr bool is_steady = true;

    static time_point now() noexcept { return time_point(duration(weft_now())); }
};

/// How long a call may wait. It rounds up and never overflows, and a time in the past only tries. A time
/// point is turned into a span when the timeout is made.
class timeout {
public:
    /// For ever.
    constexpr timeout() noexcept = default;

    template <class Rep, class Period>
    constexpr timeout(std::chrono::duration<Rep, Period> span) noexcept : nanos_(clamp(span)) {}

    template <class Clock, class Duration>
    timeout(std::chrono::time_point<Clock, Duration> time)
        : nanos_(clamp(wide(time.time_since_epoch()) - wide(Clock::now().time_since_epoch()))) {}

    /// As the C API takes it.
    constexpr std::int64_t nanos() const noexcept { return nanos_; }

    /// When it would run out if it began now.
    clock::time_point deadline() const noexcept {
        if (nanos_ == WEFT_FOREVER) return clock::time_point::max();
        std::int64_t now = weft_now();
        return clock::time_point(clock::duration(nanos_ > INT64_MAX - now ? INT64_MAX : now + nanos_));
    }

private:
    using wide = std::chrono::duration<long double, std::nano>;

    static constexpr std::int64_t clamp(wide span) noexcept {
        constexpr long double centuries = 9e18L;
        if (!(span.count() > 0)) return 0;
        if (span.count() >= centuries) return WEFT_FOREVER;
        auto whole = static_cast<std::int64_t>(span.count());
        return whole + (static_cast<long double>(whole) < span.count());
    }

    std::int64_t nanos_ = WEFT_FOREVER;
};

inline constexpr timeout forever{};

} // namespace weft
