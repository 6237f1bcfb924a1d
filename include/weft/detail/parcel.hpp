// A value on its way through a channel. The C API copies bytes, so any other type travels as a pointer.
#pragma once

#include <cstddef>
#include <memory>
#include <new>
#include <optional>
#include <type_traits>
#include <utility>

namespace weft::detail {

template <class T>
inline constexpr bool travels_as_bytes = std::is_trivially_copyable_v<T>;

template <class T>
inline constexpr std::size_t item_size = travels_as_bytes<T> ? sizeof(T) : sizeof(T *);

/// `Source` is `const T &` or `T &&`. Unless it is delivered, a value that was moved goes back to its source.
template <class T, class Source, bool = travels_as_bytes<T>>
class outgoing {
public:
    explicit outgoing(Source source) : source_(source), item_(new T(static_cast<Source>(source))) {}
    outgoing(const outgoing &) = delete;

    ~outgoing() {
        if constexpr (std::is_rvalue_reference_v<Source> && std::is_nothrow_move_assignable_v<T>)
            if (item_) source_ = std::move(*item_);
        delete item_;
    }

    const void *item() const noexcept { return &item_; }
    void delivered() noexcept { item_ = nullptr; }

private:
    std::remove_reference_t<Source> &source_;
    T *item_;
};

template <class T, class Source>
class outgoing<T, Source, true> {
public:
    explicit outgoing(Source source) noexcept : source_(source) {}

    const void *item() const noexcept { return std::addressof(source_); }
    void delivered() noexcept {}

private:
    const T &source_;
};

/// Room for one item.
template <class T>
class incoming {
public:
    void *item() noexcept { return bytes_; }

    /// Once, after the item has been received.
    std::optional<T> open() {
        stored &item = *std::launder(reinterpret_cast<stored *>(bytes_));
        if constexpr (travels_as_bytes<T>)
            return std::optional<T>(std::in_place, std::move(item));
        else
            return std::optional<T>(std::in_place, std::move(*std::unique_ptr<T>(item)));
    }

    /// Instead of `open`.
    void discard() noexcept {
        if constexpr (!travels_as_bytes<T>) delete *std::launder(reinterpret_cast<T **>(bytes_));
    }

private:
    using stored = std::conditional_t<travels_as_bytes<T>, T, T *>;

    alignas(stored) unsigned char bytes_[sizeof(stored)];
};

} // namespace weft::detail
