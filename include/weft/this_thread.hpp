// What a thread can do to itself. All of it works on OS threads too.
//
//     while (!weft::this_thread::is_cancelled()) compute_a_little();
//     weft::shield shield;
//     log.send("stopping", 1s);
#pragma once

#include "error.hpp"
#include "time.hpp"

namespace weft {

enum class priority { low = WEFT_PRIORITY_LOW, normal = WEFT_PRIORITY_NORMAL, high = WEFT_PRIORITY_HIGH };

namespace this_thread {

/// 0 on an OS thread.
inline weft_thread get_id() noexcept { return weft_self(); }

/// -1 on an OS thread.
inline int carrier() noexcept { return weft_carrier(); }

inline void yield() noexcept { weft_yield(); }

/// Yields if the thread has run for a whole slice, and says whether it did.
inline bool checkpoint() noexcept { return weft_checkpoint() != 0; }

/// Unlike the rest, it throws on an OS thread.
inline void set_priority(priority level) { check(weft_set_priority(static_cast<int>(level))); }

inline void sleep_for(timeout span) { check(weft_sleep(span.nanos())); }
inline void sleep_until(timeout time) { sleep_for(time); }

/// False inside a shield.
inline bool is_cancelled() noexcept { return weft_cancelled() != 0; }

inline void throw_if_cancelled() {
    if (is_cancelled()) detail::fail(-ECANCELED);
}

/// Returns once the thread has been cancelled.
inline void wait_for_cancel() noexcept { weft_sleep(WEFT_FOREVER); }

} // namespace this_thread

namespace detail {

template <int (*Enter)(), int (*Leave)()>
struct [[nodiscard]] bracket : immovable {
    bracket() { check(Enter()); }
    ~bracket() { must(Leave()); }
};

} // namespace detail

/// While it exists, a cancel does not interrupt the thread's waits, or the scopes that it opens.
using shield = detail::bracket<weft_shield_enter, weft_shield_leave>;

} // namespace weft
