package dev.weft;

import static dev.weft.JdkPollers.ACCESS;

import java.io.IOException;
import java.lang.invoke.MethodHandles;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Supplier;

/**
 * Has a runtime's own carriers poll the sockets that its virtual threads wait on.
 *
 * <p>JDK 25 polls on its own scheduler. Each wake-up would then come from another OS thread, and none would come
 * while that scheduler is pinned. So each of the JDK's pollers is replaced by a switch, between it and a twin for
 * weft's threads. All three share the table of waiting threads, where a close finds them.
 */
final class SocketPoller implements Runnable {
    private final JobQueue jobs;
    private final Executor scheduler;
    private final Object original;
    private final Object twin;
    private final int descriptor;
    private final AtomicBoolean started = new AtomicBoolean();
    /** The twin has one buffer for its events. */
    private final AtomicBoolean polling = new AtomicBoolean();

    private SocketPoller(JobQueue jobs, Executor scheduler, Object original, boolean reads) throws Throwable {
        this.jobs = jobs;
        this.scheduler = scheduler;
        this.original = original;
        this.twin = ACCESS.beside(original, ACCESS.newPoller().invoke(false, reads));
        this.descriptor = (int) ACCESS.descriptor().invoke(twin);
    }

    /** Takes over the sockets of the virtual threads of {@code scheduler}. {@code jobs} must never close. */
    static void install(JobQueue jobs, Executor scheduler) {
        if (ACCESS == null) {
            return;
        }
        try {
            replace(ACCESS.readers(), true, jobs, scheduler);
            replace(ACCESS.writers(), false, jobs, scheduler);
        } catch (IOException noDescriptor) {
            // The JDK's pollers go on serving the sockets that are left.
        } catch (Throwable e) {
            throw Failures.unchecked(e);
        }
    }

    private static void replace(Object[] pollers, boolean reads, JobQueue jobs, Executor scheduler) throws Throwable {
        // Another class loader's weft may be doing the same.
        synchronized (pollers) {
            for (int i = 0; i < pollers.length; i++) {
                Supplier<Object> choice = new SocketPoller(jobs, scheduler, pollers[i], reads)::choose;
                Object replacement = ACCESS.beside(pollers[i], ACCESS.newSwitch().invoke(choice));
                MethodHandles.arrayElementVarHandle(Object[].class).setRelease(pollers, i, replacement);
            }
        }
    }

    /** The poller for the calling thread. */
    private Object choose() {
        Thread caller = Thread.currentThread();
        try {
            if (!ACCESS.virtualThread().isInstance(caller) || ACCESS.schedulerOf().invokeExact(caller) != scheduler) {
                return original;
            }
        } catch (Throwable e) {
            throw Failures.unchecked(e);
        }
        if (!started.get() && started.compareAndSet(false, true)) {
            try {
                jobs.startService(this);
            } catch (RuntimeException | Error e) {
                started.set(false);
                throw e;
            }
            JobLoop.STANDING_BY.add(this::poll);
        }
        return twin;
    }

    /** A job that wakes the threads whose sockets are ready, and has itself run again when there may be more. */
    @Override
    public void run() {
        if (poll()) {
            try {
                jobs.whenReadable(descriptor, this);
                return;
            } catch (RuntimeException | Error lackOfMemory) {
                // Threads wait for this job, so it must go on.
            }
        }
        jobs.execute(this);
    }

    /** Returns true if it has found that no socket is ready. */
    private boolean poll() {
        if (!polling.compareAndSet(false, true)) {
            return false;
        }
        try {
            return (int) ACCESS.poll().invokeExact(twin, 0) == 0;
        } catch (Throwable lackOfMemory) {
            return false;
        } finally {
            polling.set(false);
        }
    }
}
