package dev.weft;

import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * Lends a runtime's carriers to Java tasks where there are no virtual threads, so that no join can deadlock on
 * the cap for spares.
 *
 * <p>The last carrier is never lent, so native tasks and timers always have one. A task that finds the rest
 * taken goes to an overflow pool, which has one thread and one more for each task that waits for another. So
 * however many tasks wait, the ones that they wait for get a thread.
 */
final class Lender {
    private final JobQueue jobs;
    private final AtomicInteger unlent;
    private final ThreadPoolExecutor overflow = new ThreadPoolExecutor(
            1,
            Integer.MAX_VALUE,
            1,
            TimeUnit.SECONDS,
            new LinkedBlockingQueue<>(),
            work -> Daemons.newThread("weft-overflow", work));

    Lender(JobQueue jobs, int maxCarriers) {
        this.jobs = jobs;
        this.unlent = new AtomicInteger(maxCarriers - 1);
        overflow.allowCoreThreadTimeOut(true);
    }

    /** Says that the caller is about to wait for a task. The result goes to {@link #endWait}. */
    static Lender beginWait() {
        Lender lender = VirtualThreads.AVAILABLE ? null : BorrowedThread.currentLender();
        if (lender != null) {
            lender.resizeOverflow(1);
        }
        return lender;
    }

    static void endWait(Lender lender) {
        if (lender != null) {
            lender.resizeOverflow(-1);
        }
    }

    void submit(BorrowedThread task) {
        jobs.execute(() -> lend(task));
    }

    private void lend(Runnable task) {
        try {
            if (unlent.getAndDecrement() <= 0) {
                overflow.execute(task);
                return;
            }
            // What overflowed is older than anything in the run queues.
            for (Runnable next = task; next != null; next = overflow.getQueue().poll()) {
                next.run();
            }
        } finally {
            unlent.incrementAndGet();
        }
    }

    private synchronized void resizeOverflow(int change) {
        overflow.setCorePoolSize(overflow.getCorePoolSize() + change);
    }
}
