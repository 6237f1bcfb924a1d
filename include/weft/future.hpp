// A result that is given once, from any thread, to any number of waiters.
//
//     weft::future<int> status;
//     library.on_reply([&](int code) { status.set_value(code); });
//     int code = status.get(1s);
#pragma once

#include "detail/call.hpp"
#include "detail/waitable.hpp"

#include <vector>

namespace weft {
namespace detail {

inline int await_future(weft_future *future, int64_t nanos) {
    return weft_future_wait(future, nullptr, nanos);
}

/// What does not depend on the type. wait, wait_for and wait_until wait for a value or an exception.
class future_base : public waitable<weft_future, await_future> {
public:
    bool is_ready() const noexcept { return weft_future_is_done(native_handle()) == 1; }
};

inline weft_future *native_future(const future_base &future) noexcept { return future.native_handle(); }

template <class Pointer, class = decltype(*std::declval<const Pointer &>())>
weft_future *native_future(const Pointer &future) noexcept {
    return future->native_handle();
}

template <class Range>
std::vector<weft_future *> native_futures(const Range &futures) {
    std::vector<weft_future *> natives;
    for (const auto &future : futures) natives.push_back(native_future(future));
    return natives;
}

} // namespace detail

/// It is its own promise, and is shared by reference, like a mutex.
template <class T = void>
class future : public detail::future_base {
public:
    /// Makes the value from `args`. False if the future was finished already.
    template <class... Args>
    bool set_value(Args &&...args) {
        return finish([&]() -> T {
            if constexpr (std::is_void_v<T>) {
                static_assert(sizeof...(Args) == 0, "a future<void> takes no value");
            } else {
                static_assert(std::is_constructible_v<T, Args...>, "the arguments do not make a T");
                return T(std::forward<Args>(args)...);
            }
        });
    }

    bool set_exception(std::exception_ptr exception) {
        if (!exception) detail::fail(-EINVAL);
        return finish([&]() -> T { std::rethrow_exception(exception); });
    }

    /// The value, which all waiters share. Rethrows the exception, or throws timed_out or cancelled.
    typename detail::outcome<T>::reference get(timeout limit = forever) {
        if (!is_ready()) check(detail::await_future(native_handle(), limit.nanos()));
        return outcome_.get();
    }

private:
    template <class Make>
    bool finish(Make make) noexcept {
        if (claimed_.exchange(true)) return false;
        outcome_.capture(make);
        weft_future_complete(native_handle(), nullptr);
        return true;
    }

    std::atomic<bool> claimed_{false};
    detail::outcome<T> outcome_;
};

/// Returns the index of a future that is ready. `futures` is a range of futures or of pointers to them, or a
/// braced list of pointers. Throws timed_out or cancelled.
template <class Range = std::initializer_list<const detail::future_base *>>
std::size_t wait_any(const Range &futures, timeout limit = forever) {
    auto natives = detail::native_futures(futures);
    return static_cast<std::size_t>(
        check(weft_future_wait_any(natives.data(), natives.size(), limit.nanos())));
}

template <class Range = std::initializer_list<const detail::future_base *>>
void wait_all(const Range &futures, timeout limit = forever) {
    auto natives = detail::native_futures(futures);
    check(weft_future_wait_all(natives.data(), natives.size(), limit.nanos()));
}

} // namespace weft
