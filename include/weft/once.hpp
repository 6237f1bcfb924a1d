// Work that is done once, and may wait. A function-local static may not: its guard is an OS lock.
//
//     static weft::once_flag connected;
//     weft::call_once(connected, [] { database.connect(); });
#pragma once

#include "error.hpp"

#include <functional>

namespace weft {

class once_flag : public detail::zeroed<weft_once> {};

/// If the work throws, it falls to the next caller. A cancel does not interrupt the wait for another caller.
template <class F, class... Args>
void call_once(once_flag &flag, F &&work, Args &&...args) {
    if (!check(detail::despite_cancel([&] { return weft_once_enter(flag.native_handle(), WEFT_FOREVER); })))
        return;
    try {
        std::invoke(std::forward<F>(work), std::forward<Args>(args)...);
    } catch (...) {
        weft_once_leave(flag.native_handle(), 0);
        throw;
    }
    weft_once_leave(flag.native_handle(), 1);
}

} // namespace weft
