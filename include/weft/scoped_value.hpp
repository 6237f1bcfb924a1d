// A constant that a thread binds for a block, and that the children of its scopes see without a copy.
//
//     static weft::scoped_value<std::string> user;
//     auto binding = user.bind("ada");
//     weft::scope scope;
//     scope.fork([] { greet(*user); });
//     scope.join();
#pragma once

#include "error.hpp"

#include <memory>
#include <utility>

namespace weft {

template <class T>
class scoped_value : detail::immovable {
public:
    /// Bindings end in the reverse order, and after the scopes that were opened in them, as local variables
    /// do.
    class [[nodiscard]] binding : detail::immovable {
    public:
        ~binding() { detail::must(weft_unbind(key_)); }

    private:
        friend scoped_value;

        binding(const void *key, std::unique_ptr<T> value) : key_(key), value_(std::move(value)) {
            check(weft_bind(key_, value_.get()));
        }

        const void *key_;
        std::unique_ptr<T> value_;
    };

    /// Makes the value from `args`.
    template <class... Args>
    binding bind(Args &&...args) const {
        return binding(&key_, std::make_unique<T>(std::forward<Args>(args)...));
    }

    /// Null if it is not bound.
    const T *get() const noexcept {
        void *value = nullptr;
        weft_bound(&key_, &value);
        return static_cast<const T *>(value);
    }

    /// Throws an error with ENOENT if it is not bound.
    const T &operator*() const {
        const T *value = get();
        if (!value) detail::fail(-ENOENT);
        return *value;
    }

    const T *operator->() const { return std::addressof(**this); }

private:
    /// Only its address matters. It is mutable so that no linker merges two of them.
    mutable char key_ = 0;
};

} // namespace weft
