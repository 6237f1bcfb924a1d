// Allocation for the small objects that come and go with each thread. malloc would cost as much as the spawn.
#pragma once

#include <cstddef>
#include <new>

namespace weft::detail {

/// A base class whose objects come from a cache on each OS thread, if they are small.
class pooled {
public:
    static void *operator new(std::size_t size) {
        return size <= block_size ? take_block() : ::operator new(size);
    }
    static void operator delete(void *memory, std::size_t size) noexcept {
        size <= block_size ? give_block(memory) : ::operator delete(memory);
    }

    static void *operator new(std::size_t size, std::align_val_t alignment) {
        return ::operator new(size, alignment);
    }
    static void operator delete(void *memory, std::align_val_t alignment) noexcept {
        ::operator delete(memory, alignment);
    }

private:
    static constexpr std::size_t block_size = 88, most_blocks = 2048;

    struct block {
        block *next;
    };

    /// It has no destructor, so that using it needs no guard and is safe until the OS thread is gone.
    struct cache {
        block *first;
        std::size_t room;
        bool opened;
    };

    static inline thread_local cache own{};

    struct closer {
        ~closer() {
            while (own.first) ::operator delete(take_block());
            own.room = 0;
        }
    };

    // These two are never inlined, or a compiler could keep the cache's address across a switch.
    [[gnu::noinline]] static void *take_block() {
        block *taken = own.first;
        if (!taken) return ::operator new(block_size);
        own.first = taken->next;
        own.room++;
        return taken;
    }

    [[gnu::noinline]] static void give_block(void *memory) noexcept {
        if (own.room == 0) return overflow(memory);
        own.first = ::new (memory) block{own.first};
        own.room--;
    }

    [[gnu::cold, gnu::noinline]] static void overflow(void *memory) noexcept {
        ::operator delete(memory);
        if (own.opened) return;
        static thread_local closer at_exit;
        own.opened = true;
        own.room = most_blocks;
    }
};

} // namespace weft::detail
