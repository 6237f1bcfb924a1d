package dev.weft;

import java.util.concurrent.atomic.AtomicReferenceArray;

/**
 * Holds each queued job in a numbered slot, so that the native scheduler can queue the number and needs no
 * reference into the heap. The native side hands out the numbers, and its queues order the accesses to a slot.
 *
 * <p>Nothing here may wait: the JDK calls in while a virtual thread is between states.
 */
final class JobTable {
    private static final int CHUNK_SLOTS = 1 << 12;
    private static final AtomicReferenceArray<Runnable[]> CHUNKS =
            new AtomicReferenceArray<>(Native.SLOT_COUNT / CHUNK_SLOTS);

    private JobTable() {}

    static void put(int slot, Runnable job) {
        if (chunk(slot) == null) {
            CHUNKS.compareAndSet(slot / CHUNK_SLOTS, null, new Runnable[CHUNK_SLOTS]);
        }
        chunk(slot)[slot % CHUNK_SLOTS] = job;
    }

    static Runnable job(int slot) {
        return chunk(slot)[slot % CHUNK_SLOTS];
    }

    static void clear(int slot) {
        if (chunk(slot) != null) {
            chunk(slot)[slot % CHUNK_SLOTS] = null;
        }
    }

    private static Runnable[] chunk(int slot) {
        return CHUNKS.get(slot / CHUNK_SLOTS);
    }
}
