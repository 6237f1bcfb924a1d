// A lock for many readers or one writer, which starves neither.
//
//     weft::shared_mutex guard;
//     { std::shared_lock reading(guard); look_up(table); }
//     { std::unique_lock writing(guard); update(table); }
#pragma once

#include "mutex.hpp"

#include <shared_mutex>

namespace weft {

class shared_mutex : public detail::lockable<weft_rwlock, weft_rwlock_write, weft_rwlock_write_for,
                                             weft_rwlock_write_unlock> {
public:
    void lock_shared() { check(weft_rwlock_read(native_handle())); }

    bool try_lock_shared() {
        int result = detail::despite_cancel([this] { return weft_rwlock_read_for(native_handle(), 0); });
        return result != -EDEADLK && detail::in_time(result);
    }

    bool try_lock_shared_for(timeout span) {
        return detail::in_time(weft_rwlock_read_for(native_handle(), span.nanos()));
    }

    bool try_lock_shared_until(timeout time) { return try_lock_shared_for(time); }
    void unlock_shared() { check(weft_rwlock_read_unlock(native_handle())); }
};

} // namespace weft
