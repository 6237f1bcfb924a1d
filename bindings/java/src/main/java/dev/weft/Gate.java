package dev.weft;

import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;

/** Counts who is inside. Once closed it lets nobody in, and tells when the last has left. */
final class Gate {
    private static final long CLOSED = Long.MIN_VALUE;

    /** The count, and {@link #CLOSED} as its sign. */
    private final AtomicLong state = new AtomicLong();

    private final CountDownLatch drained = new CountDownLatch(1);

    boolean enter() {
        return state.getAndUpdate(now -> now < 0 ? now : now + 1) >= 0;
    }

    void leave() {
        if (state.decrementAndGet() == CLOSED) {
            drained.countDown();
        }
    }

    void close() {
        if (state.getAndUpdate(now -> now | CLOSED) == 0) {
            drained.countDown();
        }
    }

    boolean isClosed() {
        return state.get() < 0;
    }

    boolean isDrained() {
        return state.get() == CLOSED;
    }

    boolean awaitDrained(long timeout, TimeUnit unit) throws InterruptedException {
        if (isDrained()) {
            return true;
        }
        Lender lender = Lender.beginWait();
        try {
            return drained.await(timeout, unit);
        } finally {
            Lender.endWait(lender);
        }
    }

    /** Waits however long it takes. An interrupt runs {@code onInterrupt}, and is set again at the end. */
    void closeAndDrain(Runnable onInterrupt) {
        close();
        boolean interrupted = false;
        while (!isDrained()) {
            try {
                awaitDrained(Long.MAX_VALUE, TimeUnit.NANOSECONDS);
            } catch (InterruptedException e) {
                if (!interrupted) {
                    onInterrupt.run();
                }
                interrupted = true;
            }
        }
        if (interrupted) {
            Thread.currentThread().interrupt();
        }
    }
}
