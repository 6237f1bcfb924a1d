// A runtime besides the default one.
//
//     weft::runtime background(2);
//     auto job = weft::spawn(weft::options().runtime(background), compact_files);
#pragma once

#include "error.hpp"
#include "time.hpp"

#include <memory>

namespace weft {
namespace detail {

/// An options struct of the C API, with every default.
template <class Options>
constexpr Options sized() noexcept {
    Options options{};
    options.size = sizeof options;
    return options;
}

inline weft_stats stats_of(weft_runtime *runtime) {
    auto stats = sized<weft_stats>();
    check(weft_runtime_stats(runtime, &stats));
    return stats;
}

} // namespace detail

/// The counters of the caller's runtime, or else of the default one.
inline weft_stats stats() { return detail::stats_of(nullptr); }

/// Its destructor cancels its threads and waits for them.
class runtime {
public:
    /// With 0, it has a carrier for each CPU. `flags` are WEFT_RUNTIME_*.
    explicit runtime(std::uint32_t carriers = 0, std::uint32_t flags = 0) {
        auto options = detail::sized<weft_runtime_options>();
        options.carriers = carriers;
        options.flags = flags;
        *this = runtime(options);
    }

    /// `options.size` is filled in.
    explicit runtime(weft_runtime_options options) {
        options.size = sizeof options;
        weft_runtime *made = nullptr;
        check(weft_runtime_new(&made, &options));
        native_.reset(made);
    }

    weft_stats stats() const { return detail::stats_of(native_handle()); }

    /// Does the destructor's work within a time. After false the threads stay cancelled.
    bool shut_down(timeout limit = forever) {
        if (native_ && !detail::in_time(weft_runtime_free(native_.get(), limit.nanos()))) return false;
        (void)native_.release();
        return true;
    }

    /// Throws once it is shut down, since the C API would take NULL for the default runtime.
    weft_runtime *native_handle() const {
        if (!native_) detail::fail(-ESHUTDOWN);
        return native_.get();
    }

private:
    struct deleter {
        void operator()(weft_runtime *native) const { detail::must(weft_runtime_free(native, WEFT_FOREVER)); }
    };

    std::unique_ptr<weft_runtime, deleter> native_;
};

} // namespace weft
