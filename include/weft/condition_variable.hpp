// A condition variable, with the standard one's interface.
//
//     std::unique_lock lock(guard);
//     not_empty.wait(lock, [&] { return !queue.empty(); });
#pragma once

#include "mutex.hpp"

#include <condition_variable>

namespace weft {

/// A wait holds the lock again however it ends, also when it throws `cancelled`.
class condition_variable : public detail::zeroed<weft_cond> {
    using lock_type = std::unique_lock<mutex>;

public:
    void notify_one() noexcept { weft_cond_signal(native_handle()); }
    void notify_all() noexcept { weft_cond_broadcast(native_handle()); }

    void wait(lock_type &lock) { wait_for(lock, forever); }

    template <class Predicate>
    void wait(lock_type &lock, Predicate ready) {
        while (!ready()) wait(lock);
    }

    std::cv_status wait_for(lock_type &lock, timeout span) {
        if (!lock.owns_lock()) detail::fail(-EPERM);
        int result = weft_cond_wait(native_handle(), lock.mutex()->native_handle(), span.nanos());
        return detail::in_time(result) ? std::cv_status::no_timeout : std::cv_status::timeout;
    }

    template <class Predicate>
    bool wait_for(lock_type &lock, timeout span, Predicate ready) {
        for (clock::time_point deadline = span.deadline(); !ready();)
            if (wait_for(lock, deadline) == std::cv_status::timeout) return ready();
        return true;
    }

    std::cv_status wait_until(lock_type &lock, timeout time) { return wait_for(lock, time); }

    template <class Predicate>
    bool wait_until(lock_type &lock, timeout time, Predicate ready) {
        return wait_for(lock, time, std::move(ready));
    }
};

} // namespace weft
