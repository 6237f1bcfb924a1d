package dev.weft;

import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicInteger;

/** Java's hold on a native runtime, and the way into its run queues. It is the scheduler of virtual threads. */
final class JobQueue implements Executor {
    private final long runtime;
    /** Keeps the runtime from being freed while it is in use. Null if it is never freed. */
    private final Gate gate;

    private final AtomicInteger services = new AtomicInteger();

    JobQueue(long runtime, boolean closeable) {
        this.runtime = runtime;
        this.gate = closeable ? new Gate() : null;
    }

    @Override
    public void execute(Runnable job) {
        if (gate == null && JobLoop.follows(runtime, job)) {
            return;
        }
        if (!enter()) {
            // A virtual thread that was no task can outlive its runtime. To refuse it would lose a wake-up.
            WeftRuntime.getDefault().jobs().execute(job);
            return;
        }
        int slot = Native.NO_SLOT;
        try {
            slot = Native.reserve();
            JobTable.put(slot, job);
            Native.submit(runtime, slot, gate != null);
        } catch (RuntimeException | Error e) {
            abandon(slot);
            throw e;
        } finally {
            leave();
        }
    }

    /**
     * Spawns a native thread, which queues {@code then} in a reserved slot as it ends, and returns its handle. The
     * caller is one of the runtime's tasks, and so keeps it open.
     */
    long spawn(int slot, String name, long function, long argument, Runnable then) {
        try {
            JobTable.put(slot, then);
            return Native.spawn(runtime, slot, name == null ? 0 : Native.newName(name), function, argument);
        } catch (RuntimeException | Error e) {
            abandon(slot);
            throw e;
        }
    }

    /** Queues a job of weft's own that always has itself run again, and so is left out of the count of the live. */
    void startService(Runnable job) {
        execute(job);
        services.incrementAndGet();
    }

    int services() {
        return services.get();
    }

    /** Queues {@code job} once a descriptor may be readable. The runtime must never close. */
    void whenReadable(int descriptor, Runnable job) {
        spawn(Native.reserve(), null, Native.readabilityWaiter(), descriptor, job);
    }

    /** Queues {@code job} after some time, in a reserved slot, and returns a handle. The runtime must never close. */
    long setAlarm(int slot, Runnable job, long nanos) {
        try {
            JobTable.put(slot, job);
            return Native.setAlarm(runtime, slot, nanos);
        } catch (RuntimeException | Error e) {
            abandon(slot);
            throw e;
        }
    }

    /** Returns false if it is too late. */
    boolean cancelAlarm(int slot, long handle) {
        boolean cancelled = Native.cancelAlarm(runtime, handle);
        if (cancelled) {
            abandon(slot);
        }
        return cancelled;
    }

    /** One of {@link Native#stats}, or 0 once the runtime is closed. */
    long stat(int index) {
        if (!enter()) {
            return 0;
        }
        try {
            return Native.stats(runtime)[index];
        } finally {
            leave();
        }
    }

    boolean isCallerInside() {
        // A later runtime may have the address of one that was freed.
        return (gate == null || !gate.isClosed()) && Native.isInside(runtime);
    }

    /** Waits for the queued jobs, and frees the native runtime. Called at most once. */
    void close() {
        gate.closeAndDrain(() -> {});
        Native.freeRuntime(runtime);
    }

    private boolean enter() {
        return gate == null || gate.enter();
    }

    private void leave() {
        if (gate != null) {
            gate.leave();
        }
    }

    private static void abandon(int slot) {
        if (slot != Native.NO_SLOT) {
            JobTable.clear(slot);
            Native.unreserve(slot);
        }
    }
}
