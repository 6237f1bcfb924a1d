// One permit, for building other primitives. An unpark that comes early is not lost.
//
//     while (!ready.load()) parker.park();  // one thread
//     ready.store(true); parker.unpark();   // another
#pragma once

#include "error.hpp"
#include "time.hpp"

namespace weft {

class parker : public detail::zeroed<weft_parker> {
public:
    void park() { park_for(forever); }

    /// False if the time ran out.
    bool park_for(timeout span) { return detail::in_time(weft_park(native_handle(), span.nanos())); }
    bool park_until(timeout time) { return park_for(time); }
    void unpark() noexcept { weft_unpark(native_handle()); }
};

} // namespace weft
