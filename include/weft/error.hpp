// A call that fails throws weft::error, or one of the three kinds that programs usually act on.
//
//     try {
//         use(replies.recv(100ms));
//     } catch (const weft::timed_out &) {
//         use_default();
//     }
#pragma once

#include "../weft.h"

#include <exception>
#include <string>
#include <system_error>

namespace weft {

/// Its codes are errno values, and compare equal to std::errc.
inline const std::error_category &category() noexcept {
    static const struct final : std::error_category {
        const char *name() const noexcept override { return "weft"; }
        std::string message(int code) const override { return weft_strerror(-code); }
        std::error_condition default_error_condition(int code) const noexcept override {
            return {code, std::generic_category()};
        }
    } instance{};
    return instance;
}

struct error : std::system_error {
    explicit error(int errno_value) : std::system_error(errno_value, category()) {}
};

/// The thread has been cancelled. Let it pass, so that the thread unwinds and ends.
struct cancelled : error {
    cancelled() : error(ECANCELED) {}
};

struct timed_out : error {
    timed_out() : error(ETIMEDOUT) {}
};

/// The other end has gone.
struct closed : error {
    closed() : error(EPIPE) {}
};

namespace detail {

[[noreturn, gnu::cold, gnu::noinline]] inline void fail(int result) {
    switch (-result) {
    case ECANCELED:
        throw cancelled();
    case ETIMEDOUT:
        throw timed_out();
    case EPIPE:
        throw closed();
    default:
        throw error(-result);
    }
}

} // namespace detail

/// Passes on the result of a C call, or throws if it is a failure.
template <class Result>
inline Result check(Result result) {
    if (result < 0) detail::fail(static_cast<int>(result));
    return result;
}

namespace detail {

/// False if the call timed out.
inline bool in_time(int result) { return result != -ETIMEDOUT && check(result) >= 0; }

/// Makes a call again inside a shield, if a cancel made it fail.
template <class Call>
inline int despite_cancel(Call call) {
    int result = call();
    if (result != -ECANCELED) return result;
    weft_shield_enter();
    result = call();
    weft_shield_leave();
    return result;
}

/// For destructors: a failure is a bug in the program, which ends with the error as its last words.
inline void must(int result) noexcept {
    try {
        check(result);
    } catch (...) {
        std::terminate();
    }
}

struct immovable {
    constexpr immovable() noexcept = default;
    immovable(const immovable &) = delete;
    immovable &operator=(const immovable &) = delete;
};

/// Holds one of the C structs that are ready when zeroed.
template <class Native>
class zeroed : immovable {
public:
    Native *native_handle() const noexcept { return &native_; }

private:
    mutable Native native_{};
};

} // namespace detail
} // namespace weft
