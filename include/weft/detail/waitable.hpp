// The three ways to wait, for a primitive whose C call takes only a timeout.
#pragma once

#include "../error.hpp"
#include "../time.hpp"

namespace weft::detail {

template <class Native, int (*Wait)(Native *, int64_t)>
class waitable : public zeroed<Native> {
public:
    void wait() const { check(Wait(this->native_handle(), WEFT_FOREVER)); }

    /// False if the time ran out.
    bool wait_for(timeout span) const { return in_time(Wait(this->native_handle(), span.nanos())); }
    bool wait_until(timeout time) const { return wait_for(time); }
};

} // namespace weft::detail
