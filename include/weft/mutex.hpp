// Mutexes that may be held across any wait. They work with the standard lock guards.
//
//     weft::mutex from, to;
//     std::scoped_lock both(from, to);
#pragma once

#include "error.hpp"
#include "time.hpp"

#include <mutex>

namespace weft {
namespace detail {

/// The standard's TimedLockable. A cancel interrupts only the two calls that take a time.
template <class Native, int (*Lock)(Native *), int (*LockFor)(Native *, int64_t), int (*Unlock)(Native *)>
class lockable : public zeroed<Native> {
public:
    void lock() { check(Lock(this->native_handle())); }

    bool try_lock() {
        int result = despite_cancel([this] { return LockFor(this->native_handle(), 0); });
        return result != -EDEADLK && in_time(result);
    }

    bool try_lock_for(timeout span) { return in_time(LockFor(this->native_handle(), span.nanos())); }
    bool try_lock_until(timeout time) { return try_lock_for(time); }
    void unlock() { check(Unlock(this->native_handle())); }
};

} // namespace detail

class mutex : public detail::lockable<weft_mutex, weft_mutex_lock, weft_mutex_lock_for, weft_mutex_unlock> {};

class recursive_mutex : public detail::lockable<weft_reentrant_mutex, weft_reentrant_mutex_lock,
                                                weft_reentrant_mutex_lock_for, weft_reentrant_mutex_unlock> {
};

} // namespace weft
