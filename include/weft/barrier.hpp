// A meeting point for a fixed number of threads, round after round.
//
//     weft::barrier step(workers);
//     if (step.arrive_and_wait()) print_totals();  // true in one of them
#pragma once

#include "error.hpp"
#include "time.hpp"

namespace weft {

class barrier : public detail::zeroed<weft_barrier> {
public:
    constexpr explicit barrier(std::uint32_t parties) noexcept : parties_(parties) {}

    /// True in the last to arrive. A thread that gets timed_out or cancelled has not arrived.
    bool arrive_and_wait(timeout limit = forever) {
        return check(weft_barrier_wait(native_handle(), parties_, limit.nanos())) == 1;
    }

private:
    std::uint32_t parties_;
};

} // namespace weft
