package dev.weft;

import java.util.concurrent.Executor;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.ReentrantLock;
import javax.management.ObjectName;

/**
 * A set of carriers, and the tasks that run on them.
 *
 * <pre>{@code
 * try (WeftRuntime runtime = WeftRuntime.create(2)) {
 *     runtime.builder().spawn(() -> index(files));
 * }
 * }</pre>
 */
public final class WeftRuntime implements AutoCloseable {
    private static final AtomicLong CREATED = new AtomicLong();
    private static volatile WeftRuntime defaultRuntime;

    private final JobQueue jobs;
    /** Null in the default runtime, which never waits for its tasks. */
    private final TaskGroup tasks;
    // The mode decides which of these two is null.
    private final ThreadFactory virtualThreads;
    private final Lender lender;

    private final WeftRuntimeMXBean counters;
    private final Registration registration;
    private final WeftBuilder builder = new WeftBuilder(this);
    private final ReentrantLock closing = new ReentrantLock();
    private boolean freed;

    private WeftRuntime(long runtime, String label, boolean closeable) {
        jobs = new JobQueue(runtime, closeable);
        tasks = closeable ? new TaskGroup(null) : null;
        counters = new Counters(jobs);
        Executor scheduler = closeable ? jobs : TimedScheduler.orPlain(jobs);
        virtualThreads = VirtualThreads.AVAILABLE ? VirtualThreads.factory(scheduler) : null;
        if (!closeable) {
            SocketPoller.install(jobs, scheduler);
        }
        lender = VirtualThreads.AVAILABLE ? null : new Lender(jobs, counters.getCarrierLimit());
        registration = new Registration(label, counters);
    }

    /**
     * Gives the runtime that {@link Weft} and the C API use. It starts at first use, with one carrier for each
     * CPU or as many as {@code WEFT_CARRIERS} says, and lasts as long as the process.
     *
     * @return the default runtime
     * @throws IllegalStateException if a setting has a bad value
     */
    public static WeftRuntime getDefault() {
        WeftRuntime runtime = defaultRuntime;
        return runtime == null ? startDefault() : runtime;
    }

    private static synchronized WeftRuntime startDefault() {
        if (defaultRuntime == null) {
            prepare();
            defaultRuntime = new WeftRuntime(Native.defaultRuntime(), "default", false);
        }
        return defaultRuntime;
    }

    /**
     * Starts a runtime with carriers of its own, which last until it is closed.
     *
     * @param carriers how many, from 1 to 1024
     * @return the runtime
     * @throws IllegalArgumentException if {@code carriers} is out of range
     * @throws IllegalStateException if a setting has a bad value
     */
    public static WeftRuntime create(int carriers) {
        prepare();
        return new WeftRuntime(Native.newRuntime(carriers), "runtime-" + CREATED.incrementAndGet(), true);
    }

    private static void prepare() {
        Registration.isWanted();
        Loader.load();
    }

    /**
     * Gives the way to run tasks here.
     *
     * @return a builder with no settings
     */
    public WeftBuilder builder() {
        return builder;
    }

    /**
     * Gives the counters, without JMX.
     *
     * @return a view that stays up to date
     */
    public WeftRuntimeMXBean counters() {
        return counters;
    }

    /**
     * Waits until the counters are in the platform's MBean server, where they stay while the runtime is open.
     *
     * @return their name, such as {@code dev.weft:type=Runtime,name=default}
     * @throws IllegalStateException if the property {@code weft.jmx} is false
     */
    public ObjectName objectName() {
        return registration.name();
    }

    /**
     * Refuses new tasks, waits for the running ones, and ends the carriers. If the caller is interrupted, Java
     * tasks are interrupted and native ones cancelled, the wait goes on, and the interrupt stays set.
     *
     * <p>Threads that C code spawned are cancelled once the tasks have ended, and waited for. Virtual threads
     * that are not tasks move to the default runtime when they next wake. A second call does nothing.
     *
     * @throws UnsupportedOperationException if this is the default runtime
     * @throws IllegalStateException if the caller runs on this runtime, and would wait for itself
     */
    @Override
    public void close() {
        if (tasks == null) {
            throw new UnsupportedOperationException(
                    "the default runtime cannot be closed: make one that can with WeftRuntime.create");
        }
        if (jobs.isCallerInside() || lender != null && lender == BorrowedThread.currentLender()) {
            throw new IllegalStateException("a task cannot close its own runtime: close it from outside");
        }
        tasks.close();
        closing.lock();
        try {
            if (!freed) {
                freed = true;
                registration.remove();
                jobs.close();
            }
        } finally {
            closing.unlock();
        }
    }

    void requireOpen() {
        if (tasks != null && tasks.isShutdown()) {
            throw new RejectedExecutionException("the runtime has been closed: use an open one");
        }
    }

    JobQueue jobs() {
        return jobs;
    }

    TaskGroup tasks() {
        return tasks;
    }

    ThreadFactory virtualThreads() {
        return virtualThreads;
    }

    Lender lender() {
        return lender;
    }
}
