package dev.weft;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.Callable;
import java.util.concurrent.CancellationException;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/** An executor that starts a task for each submission. */
final class TaskExecutor implements ExecutorService, AutoCloseable {
    private static final long FOREVER = Long.MAX_VALUE;

    private final WeftBuilder builder;
    private final TaskGroup tasks;
    private final Container container;

    TaskExecutor(WeftBuilder builder, TaskGroup tasks) {
        this.builder = builder;
        this.tasks = tasks;
        this.container = Container.listing(tasks);
    }

    @Override
    public void execute(Runnable task) {
        requireNonNull(task, "task");
        submit(() -> {
            try {
                task.run();
            } catch (Throwable failure) {
                Failures.reportUncaught(failure);
            }
            return null;
        });
    }

    @Override
    public <T> WeftTask<T> submit(Callable<T> task) {
        return new JavaTask<>(builder, tasks, container, task).startNew();
    }

    @Override
    public <T> WeftTask<T> submit(Runnable task, T result) {
        return submit(Executors.callable(requireNonNull(task, "task"), result));
    }

    @Override
    public WeftTask<?> submit(Runnable task) {
        return submit(task, null);
    }

    @Override
    public <T> List<Future<T>> invokeAll(Collection<? extends Callable<T>> calls) throws InterruptedException {
        return invokeAll(calls, FOREVER, NANOSECONDS);
    }

    @Override
    public <T> List<Future<T>> invokeAll(Collection<? extends Callable<T>> calls, long timeout, TimeUnit unit)
            throws InterruptedException {
        long deadline = deadline(timeout, unit);
        List<Future<T>> futures = new ArrayList<>(calls.size());
        try {
            calls.forEach(call -> futures.add(submit(call)));
            for (Future<T> future : futures) {
                try {
                    if (timeout == FOREVER) {
                        future.get();
                    } else {
                        future.get(deadline - System.nanoTime(), NANOSECONDS);
                    }
                } catch (ExecutionException | CancellationException e) {
                    // The caller finds it in the future.
                } catch (TimeoutException e) {
                    break;
                }
            }
            return futures;
        } finally {
            futures.forEach(future -> future.cancel(true));
        }
    }

    @Override
    public <T> T invokeAny(Collection<? extends Callable<T>> calls)
            throws InterruptedException, ExecutionException {
        try {
            return invokeAny(calls, FOREVER, NANOSECONDS);
        } catch (TimeoutException e) {
            throw new AssertionError("a wait without end has ended", e);
        }
    }

    @Override
    public <T> T invokeAny(Collection<? extends Callable<T>> calls, long timeout, TimeUnit unit)
            throws InterruptedException, ExecutionException, TimeoutException {
        long deadline = deadline(timeout, unit);
        List<Future<T>> futures = new ArrayList<>(calls.size());
        BlockingQueue<Future<T>> done = new LinkedBlockingQueue<>();
        Lender lender = Lender.beginWait();
        try {
            for (Callable<T> call : calls) {
                WeftTask<T> task = submit(call);
                futures.add(task);
                task.toCompletableFuture().whenComplete((result, failure) -> done.add(task));
            }
            if (futures.isEmpty()) {
                throw new IllegalArgumentException("invokeAny needs at least one task");
            }
            for (int left = futures.size(); ; left--) {
                Future<T> next = done.poll(deadline - System.nanoTime(), NANOSECONDS);
                if (next == null) {
                    throw new TimeoutException();
                }
                try {
                    return next.get();
                } catch (ExecutionException e) {
                    if (left == 1) {
                        throw e;
                    }
                }
            }
        } finally {
            Lender.endWait(lender);
            futures.forEach(future -> future.cancel(true));
        }
    }

    @Override
    public void shutdown() {
        tasks.shutdown();
    }

    @Override
    public List<Runnable> shutdownNow() {
        tasks.shutdownNow();
        return List.of();
    }

    @Override
    public boolean isShutdown() {
        return tasks.isShutdown();
    }

    @Override
    public boolean isTerminated() {
        return tasks.isTerminated();
    }

    @Override
    public boolean awaitTermination(long timeout, TimeUnit unit) throws InterruptedException {
        return tasks.awaitTermination(timeout, requireNonNull(unit, "unit"));
    }

    @Override
    public void close() {
        tasks.close();
    }

    /** It may wrap around, which the subtraction of a later time undoes. */
    private static long deadline(long timeout, TimeUnit unit) {
        return System.nanoTime() + Math.max(0, requireNonNull(unit, "unit").toNanos(timeout));
    }
}
