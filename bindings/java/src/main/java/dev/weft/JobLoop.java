package dev.weft;

import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;

/** A carrier's stay in Java, which lasts for as long as there are jobs for it. */
final class JobLoop {
    /** What can end pins without a carrier. None of it waits. */
    static final List<Runnable> STANDING_BY = new CopyOnWriteArrayList<>();

    private static final ThreadLocal<JobLoop> CURRENT = new ThreadLocal<>();

    /** The slot of the job that is running. A callback that runs between two jobs must find none. */
    private int running = Native.NO_SLOT;
    /** The runtime in which that job is to run again, or 0. */
    private long again;
    /** Whether it has left another job in its slot, to run at once. */
    private boolean replaced;

    /** A job that wakes at most one virtual thread, of its own runtime. */
    interface Timeout extends Runnable {}

    private JobLoop() {}

    /** A carrier calls this from native code. False means that it has run nothing, and must try again. */
    static boolean serve(int first, int osThread) {
        JobLoop loop;
        try {
            loop = CURRENT.get();
            if (loop == null) {
                Pins.enrolCarrier(osThread);
                loop = new JobLoop();
                CURRENT.set(loop);
            }
        } catch (OutOfMemoryError e) {
            return false;
        }
        for (int slot = first; slot != Native.NO_SLOT; ) {
            slot = loop.run(slot);
        }
        return true;
    }

    /**
     * Takes {@code job} without a slot of its own, if the job under the caller submits it as its last act. A virtual
     * thread that yields is submitted like that, and so is one whose timeout has come.
     */
    static boolean follows(long runtime, Runnable job) {
        if (!VirtualThreads.AVAILABLE || Thread.currentThread().getClass() != Thread.class) {
            return false;
        }
        JobLoop loop = CURRENT.get();
        if (loop == null || loop.running == Native.NO_SLOT) {
            return false;
        }
        Runnable current = JobTable.job(loop.running);
        if (current == job) {
            loop.again = runtime;
            return true;
        }
        // The timeout has waited for its turn, and has just brought its thread into the cache.
        if (current instanceof Timeout) {
            JobTable.put(loop.running, job);
            loop.replaced = true;
            return true;
        }
        return false;
    }

    /** The watchdog calls this while every carrier is pinned. */
    static void relieve() {
        STANDING_BY.forEach(Runnable::run);
    }

    /** Returns the slot of the next job. */
    private int run(int slot) {
        running = slot;
        again = 0;
        do {
            replaced = false;
            runJob(slot);
        } while (replaced);
        running = Native.NO_SLOT;
        if (again != 0) {
            return Native.again(again, slot);
        }
        JobTable.clear(slot);
        return Native.next(slot);
    }

    /** Apart from {@link #run}, so that no frame of an idle carrier refers to its last job. */
    private static void runJob(int slot) {
        try {
            JobTable.job(slot).run();
        } catch (Throwable failure) {
            Failures.reportUncaught(failure);
        }
    }
}
