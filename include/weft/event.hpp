// A flag that threads can wait for.
//
//     weft::event stopping;
//     while (!stopping.wait_for(1s)) report_progress();
#pragma once

#include "detail/waitable.hpp"

namespace weft {

/// wait, wait_for and wait_until wait for it to be set.
class event : public detail::waitable<weft_event, weft_event_wait> {
public:
    void set() noexcept { weft_event_set(native_handle()); }
    void reset() noexcept { weft_event_reset(native_handle()); }
    bool is_set() const noexcept { return weft_event_is_set(native_handle()) == 1; }
};

} // namespace weft
