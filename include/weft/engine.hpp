// What an engine sets for its memory and its OS threads, and learns of stacks. docs/jobs.md is the guide.
//
//     weft::set_allocator(arena);
//     weft::set_limits(4096, 256 << 20);
//     weft::runtime jobs = weft::carriers().name("job").cpus({2, 3}).start();
//     weft::reserve(jobs, 1000);
#pragma once

#include "runtime.hpp"

#include <cstddef>
#include <string>
#include <vector>

namespace weft {

/// How to start a runtime's OS threads. weft_carrier_options has the details.
class carriers {
public:
    /// With 0, there is one for each CPU.
    explicit carriers(std::uint32_t count = 0) : count_(count) {}

    carriers &name(std::string text) { return name_ = std::move(text), *this; }
    carriers &cpus(std::vector<std::uint32_t> numbers) { return cpus_ = std::move(numbers), *this; }

    /// How long an idle carrier looks for work before it sleeps.
    carriers &spin(clock::duration span) {
        if (span.count() < 0) detail::fail(-EINVAL);
        return native_.spin_ns = span.count() == 0 ? WEFT_NO_SPIN : span.count(), *this;
    }

    /// Each carrier calls `observer.on_start(index)` and `observer.on_stop(index)`. It must outlive the
    /// runtime, and an exception from it ends the program.
    template <class Observer>
    carriers &observed_by(Observer &observer) {
        native_.context = std::addressof(observer);
        native_.on_start = [](void *own, int index) noexcept {
            static_cast<Observer *>(own)->on_start(index);
        };
        native_.on_stop = [](void *own, int index) noexcept { static_cast<Observer *>(own)->on_stop(index); };
        return *this;
    }

    /// `flags` are WEFT_RUNTIME_*.
    runtime start(std::uint32_t flags = 0) const {
        weft_carrier_options native = native_;
        native.name = name_.c_str();
        native.cpus = cpus_.data();
        native.cpu_count = static_cast<std::uint32_t>(cpus_.size());
        weft_runtime_options options{};
        options.flags = flags;
        options.carriers = count_;
        options.carrier_options = &native;
        return runtime(options);
    }

private:
    weft_carrier_options native_ = detail::sized<weft_carrier_options>();
    std::uint32_t count_;
    std::string name_;
    std::vector<std::uint32_t> cpus_;
};

/// See weft_set_allocator. `heap` is like a std::pmr::memory_resource, and is never destroyed. It does not
/// serve weft.hpp's own objects, which come from operator new.
template <class Heap>
void set_allocator(Heap &heap) {
    weft_alloc_fn allocate = [](void *own, std::size_t size, std::size_t alignment) noexcept -> void * {
        try {
            return static_cast<Heap *>(own)->allocate(size, alignment);
        } catch (...) {
            return nullptr;
        }
    };
    weft_free_fn release = [](void *own, void *block, std::size_t size, std::size_t alignment) noexcept {
        static_cast<Heap *>(own)->deallocate(block, size, alignment);
    };
    check(weft_set_allocator(allocate, release, std::addressof(heap)));
}

/// See weft_set_limits.
inline void set_limits(std::size_t threads, std::size_t stack_bytes = 0) {
    check(weft_set_limits(threads, stack_bytes));
}

/// See weft_reserve.
inline void reserve(std::size_t threads, std::size_t stack_size = 0) {
    check(weft_reserve(nullptr, threads, stack_size));
}

inline void reserve(const runtime &where, std::size_t threads, std::size_t stack_size = 0) {
    check(weft_reserve(where.native_handle(), threads, stack_size));
}

struct memory_range {
    void *low, *high;
};

/// The stack that the caller runs on.
inline memory_range stack_bounds() {
    memory_range range{};
    check(weft_stack_bounds(&range.low, &range.high));
    return range;
}

/// Calls `visit(weft_thread, memory_range)` as weft_walk_stacks says. An exception from it ends the program.
template <class Visit>
void walk_stacks(Visit visit) {
    weft_stack_fn relay = [](void *own, weft_thread thread, void *low, void *high) noexcept {
        (*static_cast<Visit *>(own))(thread, memory_range{low, high});
    };
    check(weft_walk_stacks(relay, &visit));
}

/// Calls `observer.on_enter` and `observer.on_leave` with a weft_thread and a memory_range, as weft_on_switch
/// says. It is never destroyed, and an exception from it ends the program.
template <class Observer>
void on_switch(Observer &observer) {
    weft_stack_fn enter = [](void *own, weft_thread thread, void *low, void *high) noexcept {
        static_cast<Observer *>(own)->on_enter(thread, memory_range{low, high});
    };
    weft_stack_fn leave = [](void *own, weft_thread thread, void *low, void *high) noexcept {
        static_cast<Observer *>(own)->on_leave(thread, memory_range{low, high});
    };
    check(weft_on_switch(enter, leave, std::addressof(observer)));
}

} // namespace weft
