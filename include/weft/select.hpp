// Waits for the first of several operations, and does that one alone.
//
//     weft::select(weft::on_recv(jobs, [&](std::optional<job> next) { /* empty: closed */ }),
//                  weft::on_send(results, std::move(last), [&] { has_result = false; }).only_if(has_result),
//                  weft::on_ready(shutdown, [&] { running = false; }),
//                  weft::on_timeout(1s, [&] { report_idle(); }));
//
// A case refers to its arguments, so make it inside the call to select.
#pragma once

#include "channel.hpp"
#include "future.hpp"

#include <array>

namespace weft {
namespace detail {

/// `Operation` has `weft_case prepare(std::int64_t &nanos)`, which may lower the timeout, and
/// `finish(int result, Handler &)`.
template <class Operation, class Handler>
class [[nodiscard]] select_case : immovable {
public:
    template <class... Args>
    explicit select_case(Handler handler, Args &&...args)
        : operation_{std::forward<Args>(args)...}, handler_(std::move(handler)) {}

    /// With false, the case is never chosen.
    select_case &&only_if(bool enabled) && noexcept { return enabled_ = enabled, std::move(*this); }

    weft_case prepare(std::int64_t &nanos) { return enabled_ ? operation_.prepare(nanos) : weft_case{}; }
    void finish(int result) { operation_.finish(result, handler_); }

    /// Undoes `prepare` in a case that was not chosen.
    void withdraw() noexcept { operation_.withdraw(); }

private:
    Operation operation_;
    Handler handler_;
    bool enabled_ = true;
};

inline weft_case make_case(std::uint32_t kind, weft_chan *chan, const void *item) noexcept {
    weft_case made{};
    made.kind = kind;
    made.chan = chan;
    made.item = const_cast<void *>(item);
    return made;
}

template <class T>
struct receiving {
    weft_chan *chan;
    incoming<T> parcel{};

    weft_case prepare(std::int64_t &) noexcept { return make_case(WEFT_CASE_RECV, chan, parcel.item()); }
    void withdraw() noexcept {}

    template <class Handler>
    void finish(int result, Handler &handler) {
        if (result != -EPIPE) check(result);
        handler(result == 0 ? parcel.open() : std::optional<T>());
    }
};

template <class T, class Source>
struct sending {
    weft_chan *chan;
    Source value;
    std::optional<outgoing<T, Source>> parcel{};

    weft_case prepare(std::int64_t &) {
        return make_case(WEFT_CASE_SEND, chan, parcel.emplace(static_cast<Source>(value)).item());
    }

    void withdraw() noexcept { parcel.reset(); }

    template <class Handler>
    void finish(int result, Handler &handler) {
        check(result);
        parcel->delivered();
        handler();
    }
};

/// For operations that carry no value.
struct signalling {
    void withdraw() noexcept {}

    template <class Handler>
    void finish(int, Handler &handler) {
        handler();
    }
};

struct awaiting : signalling {
    weft_future *future;

    weft_case prepare(std::int64_t &) const noexcept { return make_case(WEFT_CASE_FUTURE, nullptr, future); }
};

struct expiring : signalling {
    std::int64_t after;

    weft_case prepare(std::int64_t &nanos) const noexcept {
        if (after != WEFT_FOREVER && (nanos == WEFT_FOREVER || after < nanos)) nanos = after;
        return {};
    }
};

struct no_handler {
    void operator()() const noexcept {}
};

} // namespace detail

/// `handler` gets a std::optional<T>, which is empty if the channel is closed and drained.
template <class T, class Handler>
auto on_recv(channel<T> &source, Handler handler) {
    return detail::select_case<detail::receiving<T>, Handler>(std::move(handler), source.native_handle());
}

/// If this case is chosen because the channel is closed, select throws `closed`.
template <class T, class Handler = detail::no_handler>
auto on_send(channel<T> &target, const typename channel<T>::value_type &value, Handler handler = {}) {
    return detail::select_case<detail::sending<T, const T &>, Handler>(std::move(handler),
                                                                       target.native_handle(), value);
}

/// The value is given up only if it is sent, as in channel::send.
template <class T, class Handler = detail::no_handler>
auto on_send(channel<T> &target, typename channel<T>::value_type &&value, Handler handler = {}) {
    return detail::select_case<detail::sending<T, T &&>, Handler>(std::move(handler), target.native_handle(),
                                                                  std::move(value));
}

template <class Handler = detail::no_handler>
auto on_ready(const detail::future_base &future, Handler handler = {}) {
    return detail::select_case<detail::awaiting, Handler>(std::move(handler), detail::signalling{},
                                                          future.native_handle());
}

/// Chosen if no other case is ready in time. With 0s, select does not wait.
template <class Handler = detail::no_handler>
auto on_timeout(timeout limit, Handler handler = {}) {
    return detail::select_case<detail::expiring, Handler>(std::move(handler), detail::signalling{},
                                                          limit.nanos());
}

/// Calls the chosen case's handler, and returns its index. Each ready case is equally likely. Throws
/// `cancelled`.
template <class... Operations, class... Handlers>
std::size_t select(detail::select_case<Operations, Handlers> &&...cases) {
    std::array<weft_case, sizeof...(cases)> natives;
    std::int64_t nanos = WEFT_FOREVER;
    std::size_t index = 0, chosen = 0;
    auto prepare = [&](auto &next) {
        std::int64_t before = nanos;
        natives[index] = next.prepare(nanos);
        if (nanos != before) chosen = index;
        index++;
    };
    (prepare(cases), ...);
    int result = weft_select(natives.data(), natives.size(), nanos);
    if (detail::in_time(result)) chosen = static_cast<std::size_t>(result);

    // The handler must find the values of other sends back in place.
    index = 0;
    ((index++ != chosen ? cases.withdraw() : void()), ...);
    index = 0;
    ((index++ == chosen ? cases.finish(natives[chosen].result) : void()), ...);
    return chosen;
}

/// Receives from any of a range of channels, whose number need not be known when compiling. Returns the
/// channel's index, and an item that is empty if that one is closed and drained. Throws timed_out or
/// cancelled.
template <class Range>
auto recv_any(Range &channels, timeout limit = forever) {
    using T = typename std::decay_t<decltype(*std::begin(channels))>::value_type;
    detail::incoming<T> parcel;
    std::vector<weft_case> natives;
    for (auto &source : channels)
        natives.push_back(detail::make_case(WEFT_CASE_RECV, source.native_handle(), parcel.item()));
    auto chosen = static_cast<std::size_t>(check(weft_select(natives.data(), natives.size(), limit.nanos())));
    return std::pair(chosen, natives[chosen].result == 0 ? parcel.open() : std::optional<T>());
}

} // namespace weft
