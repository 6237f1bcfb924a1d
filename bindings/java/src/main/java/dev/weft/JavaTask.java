package dev.weft;

import static java.util.Objects.requireNonNull;

import java.util.concurrent.Callable;

/** A {@link Callable} on a thread of its own. */
final class JavaTask<T> extends WeftTask<T> {
    // Both are dropped at the end, so that a future that is kept holds only its result. An interrupt
    // that still finds the thread then does no harm.
    private Callable<T> body;
    private TaskThread thread;

    JavaTask(WeftBuilder builder, TaskGroup group, Container container, Callable<T> body) {
        super(group);
        this.body = requireNonNull(body, "task");
        this.thread = builder.newTaskThread(this::run, container);
    }

    private void run() {
        try {
            Callable<T> call = body;
            body = null;
            if (!isDone()) {
                succeed(call.call());
            }
        } catch (Throwable failure) {
            fail(failure);
        } finally {
            thread = null;
            ended();
        }
    }

    @Override
    void launch() {
        thread.start();
    }

    @Override
    void stop(boolean evenIfRunning) {
        if (evenIfRunning) {
            interrupt();
        }
    }

    @Override
    void interrupt() {
        TaskThread target = thread;
        if (target != null) {
            target.interrupt();
        }
    }

    @Override
    Thread virtualThread() {
        return thread instanceof TaskThread.Virtual virtual ? virtual.thread() : null;
    }

    @Override
    void help() {
        if (thread instanceof BorrowedThread target) {
            target.runInJoiner();
        }
    }
}
