// Threads that cannot outlive the block that started them. docs/scopes.md has the rules.
//
//     weft::scope scope(weft::scope_options().fail_fast().deadline(200ms));
//     auto user = scope.fork(find_user, id);
//     auto orders = scope.fork(find_orders, id);
//     scope.join();  // rethrows the first failure, or throws timed_out
//     render(user.get(), orders.get());
//
//     weft::race<std::string> mirrors;
//     for (auto &host : hosts) mirrors.fork(download, host);
//     std::string file = mirrors.join();  // the first success
#pragma once

#include "thread.hpp"

#include <climits>

namespace weft {

/// How to open a scope. weft_scope_options has the details.
class scope_options {
public:
    /// The first failure cancels the other children. Otherwise they all run to their end.
    scope_options &fail_fast() { return native_.policy = WEFT_SCOPE_FAIL_FAST, *this; }

    /// A span counts from this call.
    scope_options &deadline(timeout time) {
        // The C API takes 0 for none, and a clock can start there.
        std::int64_t nanos = time.deadline().time_since_epoch().count();
        return native_.deadline = nanos > 0 ? nanos : 1, *this;
    }

    /// A fork waits while there are this many children.
    scope_options &limit(std::size_t children) { return native_.limit = children, *this; }
    scope_options &name(std::string text) { return name_ = std::move(text), *this; }
    scope_options &runtime(const weft::runtime &where) {
        return native_.runtime = where.native_handle(), *this;
    }

    /// It points into this object.
    weft_scope_options native() const noexcept {
        weft_scope_options native = native_;
        if (!name_.empty()) native.name = name_.c_str();
        return native;
    }

private:
    weft_scope_options native_ = detail::sized<weft_scope_options>();
    std::string name_;
};

namespace detail {

/// What a child returns to the C API if it has failed. No errno value is like it.
inline constexpr int child_failed = INT_MIN;

/// Where children leave the first failure.
struct verdict : pooled {
    virtual ~verdict() = default;

    int fail(std::exception_ptr thrown, std::error_code returned) noexcept {
        if (!has_failed.exchange(true)) exception = std::move(thrown), code = returned;
        return child_failed;
    }

    template <class T>
    int judge(outcome<T> &child) noexcept {
        if (!child.value) return fail(child.exception, {});
        if constexpr (std::is_same_v<T, std::error_code>)
            if (*child.value) return fail(nullptr, *child.value);
        return 0;
    }

    std::atomic<bool> has_failed{false};
    std::exception_ptr exception;
    std::error_code code;
};

/// What a scope and a race have in common.
template <class Verdict>
class scope_base : immovable {
public:
    /// Cancels the children, present and future. Any thread may call it.
    void cancel() noexcept { weft_scope_cancel(native_); }

    /// Whether the children have been cancelled, for whatever reason.
    bool is_cancelled() const noexcept { return weft_scope_cancelled(native_) == 1; }

    /// Waits for the children, for a time. After true, join does not wait, and forks are refused.
    bool wait_for(timeout span) {
        return joined_ = joined_ || in_time(weft_scope_join(native_, &result_, span.nanos()));
    }

    bool wait_until(timeout time) { return wait_for(time); }
    weft_scope *native_handle() const noexcept { return native_; }

protected:
    explicit scope_base(const weft_scope_options &options) { check(weft_scope_open(&native_, &options)); }

    ~scope_base() {
        if (!joined_) {
            cancel();
            must(weft_scope_join(native_, nullptr, WEFT_FOREVER));
        }
        weft_scope_close(native_);
    }

    /// `Shared` says whether the caller keeps a share in the result.
    template <bool Shared, class F, class... Args>
    auto *start(const options *how, timeout limit, F &&body, Args &&...args) {
        using Child = child<call_of<F, Args...>>;
        auto made = std::make_unique<Child>(*verdict_, std::forward<F>(body), std::forward<Args>(args)...);
        if (how) {
            weft_spawn_options native = how->native();
            check(weft_scope_fork_with(native_, nullptr, enter<Child, Shared>, made.get(), &native,
                                       limit.nanos()));
        } else {
            check(weft_scope_fork(native_, enter<Child, Shared>, made.get()));
        }
        return made.release();
    }

    /// Joins, and rethrows a child's exception. Any other failure is returned.
    std::error_code conclude() {
        wait_for(forever);
        if (result_ >= 0) return {};
        if (result_ != child_failed) return {-result_, category()};
        if (verdict_->exception) std::rethrow_exception(verdict_->exception);
        return verdict_->code;
    }

    void conclude_or_throw() {
        std::error_code code = conclude();
        if (code && code.category() == category()) fail(-code.value());
        if (code) throw std::system_error(code);
    }

    std::unique_ptr<Verdict> verdict_ = std::make_unique<Verdict>();

private:
    template <class Call>
    struct child final : Call {
        template <class... Parts>
        explicit child(Verdict &verdict, Parts &&...parts)
            : Call(std::in_place, std::forward<Parts>(parts)...), verdict(verdict) {}

        Verdict &verdict;
    };

    template <class Child, bool Shared>
    static int enter(void *argument) noexcept {
        auto *own = static_cast<Child *>(argument);
        own->run();
        int result = own->verdict.judge(*own);
        if (!Shared || own->let_go()) delete own;
        return result;
    }

    weft_scope *native_ = nullptr;
    int result_ = 0;
    bool joined_ = false;
};

template <class T>
struct race_verdict : verdict {
    template <class U>
    int judge(outcome<U> &child) noexcept {
        if (!child.value) return fail(child.exception, {});
        if (!has_winner.exchange(true)) winner.capture([&]() -> T { return child.take(); });
        return 0;
    }

    std::atomic<bool> has_winner{false};
    outcome<T> winner;
};

} // namespace detail

/// The result of a scope's child. Dropping it does not affect the child.
template <class T = void>
class subtask {
public:
    subtask() noexcept = default;

    /// Whether the child has returned or thrown, as it has once the scope is joined.
    bool is_ready() const noexcept { return outcome_ && outcome_->other_has_let_go(); }

    /// The child's result. Rethrows its exception, or throws an error with EAGAIN if it is not ready.
    typename detail::outcome<T>::reference get() const {
        if (!is_ready()) detail::fail(-EAGAIN);
        return outcome_->get();
    }

private:
    friend class scope;

    struct release {
        void operator()(detail::shared_outcome<T> *outcome) const noexcept {
            if (outcome->let_go()) delete outcome;
        }
    };

    explicit subtask(detail::shared_outcome<T> *outcome) noexcept : outcome_(outcome) {}

    std::unique_ptr<detail::shared_outcome<T>, release> outcome_;
};

/// A child fails by throwing, or more cheaply by returning a std::error_code that is set. The thread that
/// made the scope must be the one to join and destroy it. If it has not been joined, the destructor cancels
/// the children and waits for them.
class scope : public detail::scope_base<detail::verdict> {
public:
    explicit scope(const scope_options &how = {}) : scope_base(how.native()) {}

    /// Runs `body(args...)` on a new child, as weft::spawn would. Any thread may call it.
    template <class F, class... Args>
    subtask<detail::result_of<F, Args...>> fork(F &&body, Args &&...args) {
        return subtask<detail::result_of<F, Args...>>(
            start<true>(nullptr, forever, std::forward<F>(body), std::forward<Args>(args)...));
    }

    template <class F, class... Args>
    subtask<detail::result_of<F, Args...>> fork(const options &how, F &&body, Args &&...args) {
        return fork_within(forever, how, std::forward<F>(body), std::forward<Args>(args)...);
    }

    /// Throws timed_out if the scope stays at its limit for that long.
    template <class F, class... Args>
    subtask<detail::result_of<F, Args...>> fork_within(timeout limit, const options &how, F &&body,
                                                       Args &&...args) {
        return subtask<detail::result_of<F, Args...>>(
            start<true>(&how, limit, std::forward<F>(body), std::forward<Args>(args)...));
    }

    /// Waits for every child. Throws the first failure, or timed_out or cancelled if that came first.
    void join() { conclude_or_throw(); }

    /// Throws only what a child has thrown.
    void join(std::error_code &failure) { failure = conclude(); }
};

/// A scope in which the first child to return cancels the others.
template <class T = void>
class race : public detail::scope_base<detail::race_verdict<T>> {
public:
    explicit race(const scope_options &how = {}) : race::scope_base(first_success(how.native())) {}

    template <class F, class... Args, class = detail::result_of<F, Args...>>
    void fork(F &&body, Args &&...args) {
        this->template start<false>(nullptr, forever, std::forward<F>(body), std::forward<Args>(args)...);
    }

    template <class F, class... Args>
    void fork(const options &how, F &&body, Args &&...args) {
        this->template start<false>(&how, forever, std::forward<F>(body), std::forward<Args>(args)...);
    }

    /// Waits for every child, and gives up the winner's result. Without one it throws as scope::join does.
    T join() {
        this->conclude_or_throw();
        return this->verdict_->winner.take();
    }

private:
    static weft_scope_options first_success(weft_scope_options native) noexcept {
        native.policy = WEFT_SCOPE_FIRST_SUCCESS;
        return native;
    }
};

} // namespace weft
