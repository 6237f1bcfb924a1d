package dev.weft;

import java.lang.Thread.UncaughtExceptionHandler;
import java.util.concurrent.atomic.AtomicReference;

/**
 * A task's thread where there are no virtual threads: a platform thread, made to look new for the length of the
 * task.
 */
final class BorrowedThread implements TaskThread, Runnable {
    /** How many tasks may share one stack by joining each other. */
    private static final int MAX_DEPTH = 16;

    private static final ThreadLocal<BorrowedThread> CURRENT = new ThreadLocal<>();

    private final Lender lender;
    private final ThreadState state;
    /** Whoever takes it runs it: a carrier, or a joiner. */
    private final AtomicReference<Runnable> body;

    private volatile boolean started;
    private int depth;
    /** The platform thread's name from before any task renamed it. */
    private String hostName;

    // Guarded by this. While the task is not on top of a stack, its interrupt flag is kept here.
    private Thread host;
    private boolean interrupted;

    BorrowedThread(Lender lender, String name, UncaughtExceptionHandler handler, Runnable body) {
        this.lender = lender;
        this.state = ThreadState.forChild(name, handler);
        this.body = new AtomicReference<>(body);
    }

    /** The lender of the calling task, or null if the caller is not on a borrowed thread. */
    static Lender currentLender() {
        BorrowedThread current = CURRENT.get();
        return current == null ? null : current.lender;
    }

    @Override
    public void start() {
        lender.submit(this);
        started = true;
    }

    @Override
    public synchronized void interrupt() {
        if (host == null) {
            interrupted = true;
        } else {
            host.interrupt();
        }
    }

    /** Runs the task now if it is still queued and the caller is a task of the same runtime. */
    void runInJoiner() {
        BorrowedThread joiner = CURRENT.get();
        if (started && joiner != null && joiner.lender == lender && joiner.depth < MAX_DEPTH) {
            run();
        }
    }

    @Override
    public void run() {
        Runnable task = body.getAndSet(null);
        if (task == null) {
            return;
        }
        BorrowedThread joiner = CURRENT.get();
        if (joiner == null) {
            hostName = Thread.currentThread().getName();
            Thread.interrupted();
        } else {
            hostName = joiner.hostName;
            depth = joiner.depth + 1;
            joiner.unmount();
        }
        ThreadState previous = state.enter(hostName);
        try {
            CURRENT.set(this);
            mount();
            task.run();
        } finally {
            unmount();
            ThreadState.leave(previous);
            if (joiner != null) {
                joiner.mount();
            }
        }
    }

    private synchronized void mount() {
        host = Thread.currentThread();
        if (interrupted) {
            host.interrupt();
        }
    }

    private synchronized void unmount() {
        host = null;
        interrupted = Thread.interrupted();
    }
}
