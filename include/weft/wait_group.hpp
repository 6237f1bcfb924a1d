// Counts work that is not done. It also serves as a latch.
//
//     weft::wait_group loading(files.size());
//     for (auto &file : files) start_loading(file, [&] { loading.done(); });
//     loading.wait();
#pragma once

#include "detail/waitable.hpp"

namespace weft {

/// wait, wait_for and wait_until wait for the count to be 0.
class wait_group : public detail::waitable<weft_waitgroup, weft_waitgroup_wait> {
public:
    constexpr wait_group() noexcept = default;
    explicit wait_group(std::size_t count) { add(count); }

    void add(std::size_t count = 1) {
        if (count > UINT32_MAX) detail::fail(-EOVERFLOW);
        check(weft_waitgroup_add(native_handle(), static_cast<std::uint32_t>(count)));
    }

    void done() { check(weft_waitgroup_done(native_handle())); }
};

} // namespace weft
