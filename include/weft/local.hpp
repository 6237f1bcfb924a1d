// A value that each thread has its own of. `thread_local` would give one to each carrier instead.
//
//     static weft::local<std::vector<char>> scratch;
//     scratch->resize(size);  // made at first use, and destroyed when the thread ends
#pragma once

#include "error.hpp"

#include <memory>
#include <utility>

namespace weft {

/// If it is destroyed first, other threads' values last until those threads end.
template <class T>
class local : detail::immovable {
public:
    constexpr local() noexcept = default;
    ~local() { reset(); }

    /// The caller's value, or null.
    T *get() const noexcept { return static_cast<T *>(weft_local_get(&key_)); }

    /// The caller's value, which is default-constructed if there is none.
    T &operator*() {
        T *value = get();
        return value ? *value : emplace();
    }

    T *operator->() { return std::addressof(**this); }

    /// Replaces the caller's value.
    template <class... Args>
    T &emplace(Args &&...args) {
        auto value = std::make_unique<T>(std::forward<Args>(args)...);
        T *old = get();
        check(weft_local_set(&key_, value.get()));
        delete old;
        return *value.release();
    }

    /// Destroys the caller's value.
    void reset() noexcept {
        std::unique_ptr<T> old(get());
        if (old) weft_local_set(&key_, nullptr);
    }

private:
    static void destroy(void *value) noexcept { delete static_cast<T *>(value); }

    weft_key key_{destroy, 0};
};

} // namespace weft
