// A call that is made on another thread, and what came of it.
#pragma once

#include "pooled.hpp"

#include <atomic>
#include <exception>
#include <functional>
#include <optional>
#include <tuple>
#include <type_traits>
#include <utility>

namespace weft::detail {

/// What `F(Args...)` returns when all are passed as std::thread passes them.
template <class F, class... Args>
using result_of = std::decay_t<std::invoke_result_t<std::decay_t<F>, std::decay_t<Args>...>>;

struct nothing {};

/// A value or an exception.
template <class T>
struct outcome {
    using reference = std::add_lvalue_reference_t<T>;

    std::optional<std::conditional_t<std::is_void_v<T>, nothing, T>> value;
    std::exception_ptr exception;

    template <class Body>
    void capture(Body &&body) noexcept {
        try {
            if constexpr (std::is_void_v<T>) {
                body();
                value.emplace();
            } else {
                value.emplace(body());
            }
        } catch (...) {
            exception = std::current_exception();
        }
    }

    reference get() {
        if (!value) std::rethrow_exception(exception);
        if constexpr (!std::is_void_v<T>) return *value;
    }

    T take() {
        if constexpr (std::is_void_v<T>)
            get();
        else
            return std::move(get());
    }
};

/// An outcome that its thread and a handle share.
template <class T>
struct shared_outcome : outcome<T>, pooled {
    virtual ~shared_outcome() = default;

    /// Each side calls it once. True means that the other has too, and the caller must delete this.
    bool let_go() noexcept {
        return other_has_let_go() || one_has_let_go_.exchange(true, std::memory_order_acq_rel);
    }

    /// Acquire: pairs with the exchange in `let_go`.
    bool other_has_let_go() const noexcept { return one_has_let_go_.load(std::memory_order_acquire); }

private:
    std::atomic<bool> one_has_let_go_{false};
};

/// `Parts` are a callable and its arguments.
template <class T, class... Parts>
struct call : shared_outcome<T> {
    template <class... Given>
    explicit call(std::in_place_t, Given &&...given) : parts_(std::in_place, std::forward<Given>(given)...) {}

    /// The parts are destroyed here, so that the thread has released its captures by the time it ends.
    void run() noexcept {
        this->capture([this]() -> T {
            return std::apply([](Parts &...parts) -> T { return std::invoke(std::move(parts)...); }, *parts_);
        });
        parts_.reset();
    }

private:
    std::optional<std::tuple<Parts...>> parts_;
};

template <class F, class... Args>
using call_of = call<result_of<F, Args...>, std::decay_t<F>, std::decay_t<Args>...>;

} // namespace weft::detail
