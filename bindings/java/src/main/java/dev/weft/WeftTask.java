package dev.weft;

import static java.util.Objects.requireNonNull;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executor;
import java.util.concurrent.Future;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/**
 * A Java task or a native task, and its result.
 *
 * @param <T> the type of the result
 */
public abstract sealed class WeftTask<T> implements Future<T> permits JavaTask, NativeTask {
    private static final VarHandle STARTED;

    static {
        try {
            STARTED = MethodHandles.lookup().findVarHandle(WeftTask.class, "started", boolean.class);
        } catch (ReflectiveOperationException e) {
            throw new AssertionError(e);
        }
    }

    private final CompletableFuture<T> outcome = new CompletableFuture<>();
    /** Null if nobody waits for the task as one of many. */
    private final TaskGroup group;

    private TaskGroup.Member membership;
    private volatile boolean started;

    WeftTask(TaskGroup group) {
        this.group = group;
    }

    /**
     * Starts a task from {@link WeftBuilder#unstarted}.
     *
     * @return this task
     * @throws IllegalThreadStateException if it has been started
     * @throws RejectedExecutionException if its runtime is closed; the task then fails with that exception
     */
    public final WeftTask<T> start() {
        if (!STARTED.compareAndSet(this, false, true)) {
            throw new IllegalThreadStateException("the task has already been started");
        }
        return begin();
    }

    /** {@link #start} for a task that nobody else has seen, which needs no fence. */
    final WeftTask<T> startNew() {
        STARTED.set(this, true);
        return begin();
    }

    private WeftTask<T> begin() {
        try {
            membership = group == null ? null : group.enter(this);
            launch();
        } catch (RuntimeException | Error e) {
            fail(e);
            ended();
            throw e;
        }
        return this;
    }

    /**
     * Waits for the result. An interrupt does not end the wait, and stays set.
     *
     * <p>In {@link Weft.Mode#CARRIERS} mode, a task that joins a Java task that has yet to run may run it on
     * its own stack.
     *
     * @return the result
     * @throws CompletionException if the task threw; what it threw is the cause
     * @throws CancellationException if the task was cancelled
     */
    public final T join() {
        if (!isDone()) {
            help();
        }
        Lender lender = beginWait();
        try {
            return outcome.join();
        } finally {
            Lender.endWait(lender);
        }
    }

    @Override
    public final T get() throws InterruptedException, ExecutionException {
        Lender lender = beginWait();
        try {
            return outcome.get();
        } finally {
            Lender.endWait(lender);
        }
    }

    @Override
    public final T get(long timeout, TimeUnit unit)
            throws InterruptedException, ExecutionException, TimeoutException {
        requireNonNull(unit, "unit");
        Lender lender = beginWait();
        try {
            return outcome.get(timeout, unit);
        } finally {
            Lender.endWait(lender);
        }
    }

    /**
     * Cancels the task. One that has yet to run never does.
     *
     * @param mayInterruptIfRunning whether to interrupt a running Java task, or to {@code weft_cancel} a running
     *     native one
     * @return true if this call cancelled it, and false if it was already done
     */
    @Override
    public final boolean cancel(boolean mayInterruptIfRunning) {
        if (isDone() || !outcome.completeExceptionally(new CancellationException())) {
            return false;
        }
        stop(mayInterruptIfRunning);
        return true;
    }

    @Override
    public final boolean isCancelled() {
        return outcome.isCancelled();
    }

    @Override
    public final boolean isDone() {
        return outcome.isDone();
    }

    /**
     * Makes a future that completes as this task does. To cancel it is to call {@code cancel(true)} here.
     *
     * @return a new future
     */
    public final CompletableFuture<T> toCompletableFuture() {
        CompletableFuture<T> copy = new CompletableFuture<>();
        copy.whenComplete((result, failure) -> {
            if (copy.isCancelled()) {
                cancel(true);
            }
        });
        outcome.whenCompleteAsync(
                (result, failure) -> {
                    if (failure == null) {
                        copy.complete(result);
                    } else {
                        copy.completeExceptionally(failure);
                    }
                },
                isDone() ? Runnable::run : dependents());
        return copy;
    }

    private Lender beginWait() {
        return isDone() ? null : Lender.beginWait();
    }

    final void succeed(T result) {
        outcome.complete(result);
    }

    final void fail(Throwable failure) {
        // Unwrapped, a CancellationException from the task would pass for its own cancellation.
        outcome.completeExceptionally(new CompletionException("the task failed", failure));
    }

    /** Called once by a task that was started, when none of its code is left to run. */
    final void ended() {
        if (membership != null) {
            membership.leave();
        }
    }

    /** Hands the task to the scheduler. */
    abstract void launch();

    /** Passes a cancellation on to the task's thread. */
    abstract void stop(boolean evenIfRunning);

    /** Asks the task to end soon. It may come before {@link #launch}. */
    abstract void interrupt();

    /** Null if it has none, or has ended. */
    Thread virtualThread() {
        return null;
    }

    /** Lets a joiner run the task, if that is better than waiting for it. */
    void help() {}

    /** Where the user's code runs when the task completes. */
    Executor dependents() {
        return Runnable::run;
    }
}
