// Threads with typed results.
//
//     auto page = weft::spawn(fetch, std::move(request));
//     auto timer = weft::spawn(weft::options().name("timer"), [] { weft::this_thread::sleep_for(1h); });
//     show(page.join());  // rethrows what fetch threw
//     // Here `timer` is cancelled and joined.
#pragma once

#include "detail/call.hpp"
#include "runtime.hpp"
#include "this_thread.hpp"

#include <memory>
#include <string>

namespace weft {

/// How to start a thread. weft_spawn_options has the details.
class options {
public:
    options &name(std::string text) { return name_ = std::move(text), *this; }

    /// Appends the counter's value to the name, and increments it atomically.
    options &numbered(std::uint64_t &counter) { return native_.name_counter = &counter, *this; }
    options &stack_size(std::size_t bytes) { return native_.stack_size = bytes, *this; }
    options &runtime(const weft::runtime &where) { return native_.runtime = where.native_handle(), *this; }
    options &priority(weft::priority level) { return native_.priority = static_cast<int>(level), *this; }

    /// No other thread may use the new thread's locals, so its lambdas for others must capture by value.
    options &compact() { return flags(WEFT_SPAWN_COMPACT); }
    options &stay() { return flags(WEFT_SPAWN_STAY); }
    options &unstarted() { return flags(WEFT_SPAWN_UNSTARTED); }

    /// Adds WEFT_SPAWN_* flags.
    options &flags(std::uint32_t more) { return native_.flags |= more, *this; }

    /// It points into this object.
    weft_spawn_options native() const noexcept {
        weft_spawn_options native = native_;
        if (!name_.empty()) native.name = name_.c_str();
        return native;
    }

private:
    weft_spawn_options native_ = detail::sized<weft_spawn_options>();
    std::string name_;
};

namespace detail {

/// Calls a function that fills a buffer as snprintf does.
template <class Fill>
std::string text_from(Fill fill) {
    std::string text;
    for (;;) {
        auto length = static_cast<std::size_t>(check(fill(text.data(), text.size() + 1)));
        bool fitted = length <= text.size();
        text.resize(length);
        if (fitted) return text;
    }
}

/// Nobody is left to be told of an exception, so any but a cancel ends the program, as in a std::thread.
template <class T>
void discard_detached(shared_outcome<T> *outcome) noexcept {
    try {
        if (outcome->exception) std::rethrow_exception(outcome->exception);
    } catch (const cancelled &) {
    } catch (...) {
        std::terminate();
    }
    delete outcome;
}

struct spawner;

} // namespace detail

inline std::string name_of(weft_thread id) {
    return detail::text_from([id](char *buffer, std::size_t size) { return weft_name(id, buffer, size); });
}

/// One line about a thread, for people.
inline std::string describe(weft_thread id) {
    return detail::text_from(
        [id](char *buffer, std::size_t size) { return weft_describe(id, buffer, size); });
}

/// The right to a thread's result. If it is destroyed or assigned to while joinable, the thread is cancelled
/// and joined, and its result or exception is dropped.
template <class T = void>
class [[nodiscard]] thread {
public:
    thread() noexcept = default;
    thread(thread &&other) noexcept : id_(std::exchange(other.id_, 0)), outcome_(other.outcome_) {}

    thread &operator=(thread &&other) noexcept {
        thread old(std::move(other));
        std::swap(id_, old.id_);
        std::swap(outcome_, old.outcome_);
        return *this;
    }

    ~thread() {
        if (id_) abandon(id_, outcome_);
    }

    bool joinable() const noexcept { return id_ != 0; }

    /// 0 unless it is joinable.
    weft_thread get_id() const noexcept { return id_; }

    /// Returns the thread's result, or rethrows its exception. A cancel does not interrupt it. If the time
    /// runs out, it throws timed_out and the thread stays joinable.
    T join(timeout limit = forever) {
        check(weft_join(id_, nullptr, limit.nanos()));
        return take_result();
    }

    /// From now on, an exception other than `cancelled` that leaves the thread calls std::terminate.
    void detach() {
        check(weft_detach(id_));
        weft_start(std::exchange(id_, 0));
        if (outcome_->let_go()) detail::discard_detached(outcome_);
    }

    void cancel() const { check(weft_cancel(id_)); }

    /// For a thread that was made with options::unstarted.
    void start() const { check(weft_start(id_)); }

private:
    friend detail::spawner;
    friend class hosted_runtime;

    thread(weft_thread id, detail::shared_outcome<T> *outcome) noexcept : id_(id), outcome_(outcome) {}

    T take_result() {
        id_ = 0;
        return std::unique_ptr<detail::shared_outcome<T>>(outcome_)->take();
    }

    static void abandon(weft_thread id, detail::shared_outcome<T> *outcome) noexcept {
        weft_cancel(id);
        weft_start(id);
        int joined = weft_join(id, nullptr, WEFT_FOREVER);
        // A thread can be left holding the last reference to its own handle, and a host cannot wait for its
        // threads.
        if (joined == -EDEADLK) weft_detach(id);
        if (joined == 0 || outcome->let_go()) delete outcome;
    }

    weft_thread id_ = 0;
    detail::shared_outcome<T> *outcome_ = nullptr;
};

namespace detail {

struct spawner {
    template <class Call>
    static void *enter(void *argument) noexcept {
        auto *call = static_cast<Call *>(argument);
        call->run();
        if (call->let_go()) discard_detached(call);
        return nullptr;
    }

    template <class F, class... Args>
    static auto spawn(const weft_spawn_options *options, F &&body, Args &&...args) {
        using Call = call_of<F, Args...>;
        auto call = std::make_unique<Call>(std::in_place, std::forward<F>(body), std::forward<Args>(args)...);
        weft_thread id;
        check(options ? weft_spawn_with(&id, enter<Call>, call.get(), options)
                      : weft_spawn(&id, enter<Call>, call.get()));
        return adopt(id, call.release());
    }

    template <class T>
    static thread<T> adopt(weft_thread id, shared_outcome<T> *outcome) noexcept {
        return {id, outcome};
    }
};

} // namespace detail

/// Runs `body(args...)` on a new thread. All are moved or copied to it, as for a std::thread.
template <class F, class... Args>
thread<detail::result_of<F, Args...>> spawn(F &&body, Args &&...args) {
    return detail::spawner::spawn(nullptr, std::forward<F>(body), std::forward<Args>(args)...);
}

template <class F, class... Args>
thread<detail::result_of<F, Args...>> spawn(const options &how, F &&body, Args &&...args) {
    weft_spawn_options native = how.native();
    return detail::spawner::spawn(&native, std::forward<F>(body), std::forward<Args>(args)...);
}

} // namespace weft
