package dev.weft;

import static java.util.Objects.requireNonNull;

import java.lang.Thread.UncaughtExceptionHandler;
import java.nio.ByteBuffer;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Supplier;

/**
 * Makes tasks, executors and thread factories with the same settings. A builder does not change: each setting
 * returns a new one.
 *
 * <pre>{@code
 * ExecutorService workers = Weft.builder().name("worker-", 1).newThreadPerTaskExecutor();
 * }</pre>
 *
 * <p>Once its runtime is closed, whatever would start a task throws {@link RejectedExecutionException}.
 */
public final class WeftBuilder {
    private final WeftRuntime runtime;
    private final Supplier<String> names;
    private final UncaughtExceptionHandler handler;

    WeftBuilder(WeftRuntime runtime) {
        this(runtime, () -> null, null);
    }

    private WeftBuilder(WeftRuntime runtime, Supplier<String> names, UncaughtExceptionHandler handler) {
        this.runtime = runtime;
        this.names = names;
        this.handler = handler;
    }

    /**
     * Gives every thread the same name.
     *
     * @param name the name
     * @return a builder with that setting
     */
    public WeftBuilder name(String name) {
        requireNonNull(name, "name");
        return new WeftBuilder(runtime, () -> name, handler);
    }

    /**
     * Names each thread with a prefix and a counter.
     *
     * @param prefix what each name begins with
     * @param start the first thread's number
     * @return a builder with that setting
     * @throws IllegalArgumentException if {@code start} is negative
     */
    public WeftBuilder name(String prefix, long start) {
        requireNonNull(prefix, "prefix");
        if (start < 0) {
            throw new IllegalArgumentException("start must not be negative, but is " + start);
        }
        AtomicLong counter = new AtomicLong(start);
        return new WeftBuilder(runtime, () -> prefix + counter.getAndIncrement(), handler);
    }

    /**
     * Says who hears of an exception that has no {@code Future} to go to: one from an executor's {@code
     * execute}, or from a factory's thread.
     *
     * @param handler the handler
     * @return a builder with that setting
     */
    public WeftBuilder uncaughtExceptionHandler(UncaughtExceptionHandler handler) {
        return new WeftBuilder(runtime, names, requireNonNull(handler, "handler"));
    }

    /**
     * Starts a Java task.
     *
     * @param <T> the type of the result
     * @param task what to run
     * @return the running task
     */
    public <T> WeftTask<T> spawn(Callable<T> task) {
        return unstarted(task).startNew();
    }

    /**
     * Makes a Java task that waits for {@link WeftTask#start()}.
     *
     * @param <T> the type of the result
     * @param task what to run
     * @return the unstarted task
     */
    public <T> WeftTask<T> unstarted(Callable<T> task) {
        return new JavaTask<>(this, runtime.tasks(), Container.ROOT, task);
    }

    /**
     * Starts a native task: a C function on a weft thread, which may use the whole C API. As with any native
     * code, a wrong address ends the process.
     *
     * @param function the address of a {@code void *function(void *)}, as {@link NativeLibrary#find} gives
     * @param argument what the function is given
     * @return the running task, whose result is what the function returns
     * @throws IllegalArgumentException if {@code function} is 0, or the name is one that C cannot hold
     */
    public WeftTask<Long> spawnNative(long function, long argument) {
        return new NativeTask(runtime, names.get(), function, argument, null).startNew();
    }

    /**
     * Starts a native task that works on a buffer. The buffer is not collected until the function has
     * returned, even if the task is cancelled.
     *
     * @param function as for {@link #spawnNative(long, long)}
     * @param buffer a direct buffer; the function is given the address of its position
     * @return the running task, whose result is what the function returns
     * @throws IllegalArgumentException as for {@link #spawnNative(long, long)}, or if the buffer is not direct
     */
    public WeftTask<Long> spawnNative(long function, ByteBuffer buffer) {
        if (!requireNonNull(buffer, "buffer").isDirect()) {
            throw new IllegalArgumentException("the buffer must be direct: use ByteBuffer.allocateDirect");
        }
        long address = Native.addressOf(buffer) + buffer.position();
        return new NativeTask(runtime, names.get(), function, address, buffer).startNew();
    }

    /**
     * Makes an executor that starts a task for each submission. Its futures are {@link WeftTask}s. It is {@link
     * AutoCloseable} on JDK 17 too, and {@code close} waits for its tasks.
     *
     * @return the executor
     */
    public ExecutorService newThreadPerTaskExecutor() {
        runtime.requireOpen();
        return new TaskExecutor(this, new TaskGroup(runtime.tasks()));
    }

    /**
     * Makes a factory of virtual threads that run on the runtime's carriers, as do the virtual threads that
     * they create.
     *
     * @return the factory
     * @throws UnsupportedOperationException unless the mode is {@link Weft.Mode#VIRTUAL_THREADS}
     */
    public ThreadFactory threadFactory() {
        if (!VirtualThreads.AVAILABLE) {
            throw new UnsupportedOperationException(
                    "a thread factory needs the virtual threads of JDK 21 or later:"
                            + " use newThreadPerTaskExecutor()");
        }
        runtime.requireOpen();
        return body -> {
            runtime.requireOpen();
            return newVirtualThread(requireNonNull(body, "task"));
        };
    }

    TaskThread newTaskThread(Runnable body, Container container) {
        return VirtualThreads.AVAILABLE
                ? new TaskThread.Virtual(newVirtualThread(body), container)
                : new BorrowedThread(runtime.lender(), names.get(), handler, body);
    }

    private Thread newVirtualThread(Runnable body) {
        Thread thread = runtime.virtualThreads().newThread(body);
        String name = names.get();
        if (name != null) {
            thread.setName(name);
        }
        if (handler != null) {
            thread.setUncaughtExceptionHandler(handler);
        }
        return thread;
    }
}
