// A runtime that the program's own loop drives. docs/embedding.md is the guide.
//
//     weft::hosted_runtime game;
//     auto guard = weft::spawn(weft::options().runtime(game), [] {
//         while (patrol()) weft::next_frame();
//     });
//     while (game.run(2ms) > 0) draw();
#pragma once

#include "thread.hpp"

#include <functional>
#include <optional>

namespace weft {

enum class time_source : std::uint32_t {
    real = 0,
    /// Virtual time that jumps to the next timer when no thread is ready.
    jumping = WEFT_RUNTIME_VIRTUAL_TIME,
    /// Virtual time that only `advance` moves, in a run with a budget.
    manual = WEFT_RUNTIME_MANUAL_TIME,
};

namespace detail {

/// A base before `runtime`, so that these outlive the threads that its destructor runs.
struct host_callbacks {
    std::unique_ptr<std::function<void()>> wake_;
    std::unique_ptr<std::function<void(const weft_overrun &)>> overrun_;
};

} // namespace detail

/// Its threads run only inside `run` and `join`, and in the destructor, which cancels them.
///
/// On the host, a `thread` of it that is destroyed while joinable is cancelled and detached. Before the first
/// run that destructor waits instead, for another OS thread to run it.
class hosted_runtime : private detail::host_callbacks, public runtime, private detail::immovable {
public:
    /// With a seed other than 0, the order of threads is drawn from it.
    explicit hosted_runtime(time_source time = time_source::real, std::uint64_t seed = 0)
        : runtime(options_for(time, seed)) {}

    /// Runs one frame, or without a budget until all threads have ended. Returns how many still live.
    int run(timeout budget = forever) { return check(weft_runtime_run(native_handle(), budget.nanos())); }

    /// thread::join that runs this runtime meanwhile.
    template <class T>
    T join(thread<T> &target, timeout limit = forever) {
        check(weft_runtime_join(native_handle(), target.get_id(), nullptr, limit.nanos()));
        return target.take_result();
    }

    /// How long the host may wait before the next run, unless there is no limit.
    std::optional<clock::duration> due() const {
        std::int64_t nanos;
        check(weft_runtime_due(native_handle(), &nanos));
        return nanos == WEFT_FOREVER ? std::nullopt : std::optional(clock::duration(nanos));
    }

    /// Readable whenever a run is needed.
    int descriptor() const { return check(weft_runtime_fd(native_handle())); }

    /// What clock::now gives in its threads.
    clock::time_point now() const {
        return clock::time_point(clock::duration(check(weft_runtime_now(native_handle()))));
    }

    void advance(clock::duration span) { check(weft_runtime_advance(native_handle(), span.count())); }

    /// See weft_runtime_on_wake. An exception from `wake` ends the program.
    void on_wake(std::function<void()> wake) {
        install(weft_runtime_on_wake, wake_, std::move(wake), call_wake);
    }

    /// See weft_runtime_on_overrun. Call it between runs. An exception from `report` ends the program.
    void on_overrun(std::function<void(const weft_overrun &)> report) {
        // This refuses during a run, which may still owe a call to the old function.
        (void)due();
        install(weft_runtime_on_overrun, overrun_, std::move(report), call_overrun);
    }

private:
    static weft_runtime_options options_for(time_source time, std::uint64_t seed) {
        weft_runtime_options options{};
        options.flags = WEFT_RUNTIME_HOSTED | static_cast<std::uint32_t>(time);
        options.seed = seed;
        return options;
    }

    static void call_wake(void *wake) noexcept { (*static_cast<std::function<void()> *>(wake))(); }

    static void call_overrun(void *report, const weft_overrun *overrun) noexcept {
        // A copy, since the function may replace itself.
        auto copy = *static_cast<std::function<void(const weft_overrun &)> *>(report);
        copy(*overrun);
    }

    template <class Set, class Function, class Relay>
    void install(Set set, std::unique_ptr<Function> &place, Function function, Relay relay) {
        auto held = function ? std::make_unique<Function>(std::move(function)) : nullptr;
        check(set(native_handle(), held ? relay : nullptr, held.get()));
        place = std::move(held);
    }
};

/// Parks a thread of a hosted runtime until its next frame.
inline void next_frame() { check(weft_next_frame()); }

/// For as long as it lives, the calling thread is in another runtime.
///
///     { weft::visit on_main(game); upload(texture); }
class visit : detail::immovable {
public:
    /// Goes to the default runtime.
    visit() { check(weft_hop(nullptr, &from_)); }
    explicit visit(const runtime &where) { check(weft_hop(where.native_handle(), &from_)); }

    /// The thread stays where it is if it was only visiting the runtime that it left, and that is being
    /// freed.
    ~visit() {
        int result = weft_hop(from_, nullptr);
        if (result != -ESHUTDOWN) detail::must(result);
    }

private:
    weft_runtime *from_ = nullptr;
};

} // namespace weft
