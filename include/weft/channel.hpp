// A queue between threads, for any type that can be moved.
//
//     weft::channel<std::string> lines(16);
//     auto reader = weft::spawn([&] { lines.send("one"); lines.send("two"); lines.close(); });
//     for (std::string &line : lines) print(line);
#pragma once

#include "detail/parcel.hpp"
#include "error.hpp"
#include "time.hpp"

#include <iterator>

namespace weft {

/// The capacity of a channel whose sends never wait.
inline constexpr struct unbounded_t {
} unbounded{};

/// A send that fails leaves its argument as it was, if T's move assignment is noexcept.
template <class T>
class channel {
public:
    using value_type = T;
    class iterator;

    /// With 0, each send waits for its receiver.
    explicit channel(std::size_t capacity = 0) {
        check(weft_chan_new(&native_, detail::item_size<T>, capacity));
    }
    explicit channel(unbounded_t) { check(weft_chan_new_unbounded(&native_, detail::item_size<T>)); }
    channel(channel &&other) noexcept : native_(std::exchange(other.native_, nullptr)) {}

    channel &operator=(channel &&other) noexcept {
        channel old(std::move(other));
        std::swap(native_, old.native_);
        return *this;
    }

    /// Destroys the items that are left. Nobody may be waiting on it.
    ~channel() {
        if constexpr (!detail::travels_as_bytes<T>)
            for (detail::incoming<T> left; receive_now(left) == 0;) left.discard();
        weft_chan_free(native_);
    }

    /// Throws closed, timed_out or cancelled.
    void send(const T &value, timeout limit = forever) { check(offer<const T &>(value, limit.nanos())); }
    void send(T &&value, timeout limit = forever) { check(offer<T &&>(std::move(value), limit.nanos())); }

    /// False if it would have to wait. Throws closed.
    bool try_send(const T &value) { return offer_now<const T &>(value); }
    bool try_send(T &&value) { return offer_now<T &&>(std::move(value)); }

    /// Empty once the channel is closed and drained. Throws timed_out or cancelled.
    std::optional<T> recv(timeout limit = forever) {
        detail::incoming<T> parcel;
        int result = weft_chan_recv(native_, parcel.item(), limit.nanos());
        if (result == 0) return parcel.open();
        if (result != -EPIPE) detail::fail(result);
        return std::nullopt;
    }

    /// Empty if no item is ready.
    std::optional<T> try_recv() {
        detail::incoming<T> parcel;
        int result = receive_now(parcel);
        if (result == -EPIPE || !detail::in_time(result)) return std::nullopt;
        return parcel.open();
    }

    /// Makes every send fail. False if it was closed already.
    bool close() noexcept { return weft_chan_close(native_) == 0; }

    std::size_t size() const { return static_cast<std::size_t>(check(weft_chan_len(native_))); }

    /// Iterating receives, until the channel is closed and drained.
    iterator begin() { return iterator(*this); }
    iterator end() noexcept { return iterator(); }

    weft_chan *native_handle() const noexcept { return native_; }

private:
    template <class Source>
    int offer(Source value, std::int64_t nanos) {
        detail::outgoing<T, Source> parcel(static_cast<Source>(value));
        int result = weft_chan_send(native_, parcel.item(), nanos);
        if (result == 0) parcel.delivered();
        return result;
    }

    template <class Source>
    bool offer_now(Source value) {
        detail::outgoing<T, Source> parcel(static_cast<Source>(value));
        bool sent = detail::in_time(
            detail::despite_cancel([&] { return weft_chan_send(native_, parcel.item(), 0); }));
        if (sent) parcel.delivered();
        return sent;
    }

    int receive_now(detail::incoming<T> &parcel) noexcept {
        return detail::despite_cancel([&] { return weft_chan_recv(native_, parcel.item(), 0); });
    }

    weft_chan *native_ = nullptr;
};

template <class T>
class channel<T>::iterator {
public:
    using iterator_category = std::input_iterator_tag;
    using value_type = T;
    using difference_type = std::ptrdiff_t;
    using pointer = T *;
    using reference = T &;

    iterator() noexcept = default;
    explicit iterator(channel &source) : source_(&source), item_(source.recv()) {}

    T &operator*() const noexcept { return *item_; }
    T *operator->() const noexcept { return std::addressof(*item_); }

    iterator &operator++() {
        item_.reset();
        if (std::optional<T> next = source_->recv()) item_.emplace(std::move(*next));
        return *this;
    }

    void operator++(int) { ++*this; }

    /// Only for comparing with the end.
    bool operator==(const iterator &other) const noexcept { return !item_ && !other.item_; }
    bool operator!=(const iterator &other) const noexcept { return !(*this == other); }

private:
    channel *source_ = nullptr;
    mutable std::optional<T> item_;
};

} // namespace weft
