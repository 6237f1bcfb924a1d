package dev.weft;

import java.util.concurrent.Delayed;
import java.util.concurrent.Executor;
import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.ScheduledFuture;
import java.util.concurrent.TimeUnit;

/**
 * A scheduler of virtual threads that also keeps their timeouts, in the carriers' own timer wheels.
 *
 * <p>JDK 25 leaves timeouts to a scheduler that is a {@link ForkJoinPool}, and otherwise puts them all under one
 * lock. So this is such a pool in name only: it never starts a worker, and nobody but the JDK sees it.
 */
final class TimedScheduler extends ForkJoinPool {
    private final JobQueue jobs;

    private TimedScheduler(JobQueue jobs) {
        super(1);
        this.jobs = jobs;
    }

    /** {@code jobs} must never close, since that would wait for every timeout. */
    static Executor orPlain(JobQueue jobs) {
        return ScheduledExecutorService.class.isAssignableFrom(ForkJoinPool.class) ? new TimedScheduler(jobs) : jobs;
    }

    @Override
    public void execute(Runnable job) {
        jobs.execute(job);
    }

    /**
     * Overrides a method that JDK 17 lacks.
     *
     * @param command what to run
     * @param delay how long to wait first
     * @param unit the unit of {@code delay}
     * @return something to cancel
     */
    public ScheduledFuture<?> schedule(Runnable command, long delay, TimeUnit unit) {
        Alarm alarm = new Alarm(command);
        alarm.slot = Native.reserve();
        alarm.handle = jobs.setAlarm(alarm.slot, alarm, unit.toNanos(delay));
        return alarm;
    }

    /** The JDK only ever cancels it. */
    private final class Alarm implements JobLoop.Timeout, ScheduledFuture<Void> {
        private final Runnable command;
        private int slot;
        private long handle;
        // A stale false costs only a call that finds the handle stale.
        private boolean fired;
        private boolean cancelled;

        Alarm(Runnable command) {
            this.command = command;
        }

        @Override
        public void run() {
            fired = true;
            command.run();
        }

        @Override
        public boolean cancel(boolean mayInterruptIfRunning) {
            if (isDone() || !jobs.cancelAlarm(slot, handle)) {
                return false;
            }
            cancelled = true;
            return true;
        }

        @Override
        public boolean isCancelled() {
            return cancelled;
        }

        @Override
        public boolean isDone() {
            return fired || cancelled;
        }

        @Override
        public Void get() {
            throw new UnsupportedOperationException();
        }

        @Override
        public Void get(long timeout, TimeUnit unit) {
            throw new UnsupportedOperationException();
        }

        @Override
        public long getDelay(TimeUnit unit) {
            throw new UnsupportedOperationException();
        }

        @Override
        public int compareTo(Delayed other) {
            throw new UnsupportedOperationException();
        }
    }
}
