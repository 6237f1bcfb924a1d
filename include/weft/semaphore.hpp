// A counting semaphore, which serves its waiters in order.
//
//     weft::semaphore connections(50);
//     weft::permit permit(connections);  // waits, and gives it back at the end of the block
#pragma once

#include "error.hpp"
#include "time.hpp"

namespace weft {

class semaphore : public detail::zeroed<weft_sem> {
public:
    explicit semaphore(std::uint32_t permits = 0) { release(permits); }

    void acquire(std::uint32_t permits = 1) { try_acquire_for(forever, permits); }

    bool try_acquire(std::uint32_t permits = 1) {
        return detail::in_time(
            detail::despite_cancel([&] { return weft_sem_acquire(native_handle(), permits, 0); }));
    }

    bool try_acquire_for(timeout span, std::uint32_t permits = 1) {
        return detail::in_time(weft_sem_acquire(native_handle(), permits, span.nanos()));
    }

    bool try_acquire_until(timeout time, std::uint32_t permits = 1) { return try_acquire_for(time, permits); }
    void release(std::uint32_t permits = 1) { check(weft_sem_release(native_handle(), permits)); }
};

/// Holds permits for as long as it exists.
class [[nodiscard]] permit : detail::immovable {
public:
    explicit permit(semaphore &source, std::uint32_t count = 1) : source_(source), count_(count) {
        source.acquire(count);
    }

    ~permit() { source_.release(count_); }

private:
    semaphore &source_;
    std::uint32_t count_;
};

} // namespace weft
