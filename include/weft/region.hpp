// Regions, for code that cares which OS thread it is on. weft.h describes each kind.
//
//     weft::pin_region pinned;
//     std::lock_guard lock(an_os_mutex);
//     weft::this_thread::sleep_for(1ms);
#pragma once

#include "this_thread.hpp"

namespace weft {

/// The thread always resumes on the same OS thread.
using stay_region = detail::bracket<weft_stay_enter, weft_stay_leave>;

/// The thread has its OS thread to itself.
using pin_region = detail::bracket<weft_pin_enter, weft_pin_leave>;

/// A pin region around a call that is known to block.
using blocking_region = detail::bracket<weft_blocking_enter, weft_blocking_leave>;

} // namespace weft
