// Many threads at a time. docs/jobs.md is the guide.
//
//     weft::parallel_for(0, bodies.size(), [&](std::size_t i) { bodies[i].step(); });
//
//     auto tiles = weft::spawn_batch(weft::options().priority(weft::priority::high), 64, render_tile);
//     for (auto &tile : tiles) show(tile.join());
#pragma once

#include "scope.hpp"

#include <vector>

namespace weft {
namespace detail {

template <class Body>
struct loop : verdict {
    explicit loop(Body body) : body(std::move(body)) {}

    static int piece(void *argument, std::size_t begin, std::size_t end) noexcept {
        auto *own = static_cast<loop *>(argument);
        try {
            for (std::size_t index = begin; index < end; index++) std::as_const(own->body)(index);
            return 0;
        } catch (...) {
            return own->fail(std::current_exception(), {});
        }
    }

    Body body;
};

} // namespace detail

/// Calls `body(i)` for each i from `begin` up to `end`, on threads like `how`, and waits for all. `body` may
/// wait. A thread takes `grain` indexes at a time, or with 0 as many as suits. The first exception cancels
/// the rest, and is rethrown.
template <class Body>
void parallel_for(const options &how, std::size_t begin, std::size_t end, std::size_t grain, Body body) {
    // On the heap, since the caller may be compact.
    auto shared = std::make_unique<detail::loop<Body>>(std::move(body));
    weft_spawn_options native = how.native();
    int result = weft_parallel_for_with(begin, end, grain, shared->piece, shared.get(), &native);
    if (result == detail::child_failed) std::rethrow_exception(shared->exception);
    check(result);
}

template <class Body>
void parallel_for(std::size_t begin, std::size_t end, Body body) {
    parallel_for(options(), begin, end, 0, std::move(body));
}

/// Starts `count` threads, or on failure none. Thread i runs a copy of `body` with i.
template <class Body>
auto spawn_batch(const options &how, std::size_t count, const Body &body) {
    using Call = detail::call_of<Body, std::size_t>;
    std::vector<thread<detail::result_of<Body, std::size_t>>> threads;
    std::vector<std::unique_ptr<Call>> calls;
    std::vector<weft_thread> ids(count);
    threads.reserve(count);
    calls.reserve(count);
    for (std::size_t i = 0; i < count; i++) calls.push_back(std::make_unique<Call>(std::in_place, body, i));

    // Each thread finds its call in a table, which the last to have looked deletes.
    struct table {
        struct row {
            Call *call;
            table *whole;
        };
        std::vector<row> rows;
        std::atomic<std::size_t> unread;
    };
    auto made = std::make_unique<table>();
    made->unread = count;
    for (auto &call : calls) made->rows.push_back({call.get(), made.get()});
    weft_fn entry = [](void *argument) noexcept {
        auto row = *static_cast<typename table::row *>(argument);
        if (--row.whole->unread == 0) delete row.whole;
        return detail::spawner::enter<Call>(row.call);
    };
    weft_spawn_options native = how.native();
    check(weft_spawn_batch(ids.data(), count, entry, made->rows.data(), sizeof made->rows[0], &native));
    if (count > 0) (void)made.release();
    for (std::size_t i = 0; i < count; i++)
        threads.push_back(detail::spawner::adopt(ids[i], calls[i].release()));
    return threads;
}

template <class Body>
auto spawn_batch(std::size_t count, const Body &body) {
    return spawn_batch(options(), count, body);
}

} // namespace weft
