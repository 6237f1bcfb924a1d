package dev.weft;

import static java.util.Objects.requireNonNull;

import java.nio.ByteBuffer;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.ThreadFactory;
import java.util.function.Consumer;

/**
 * Runs tasks on the default runtime.
 *
 * <pre>{@code
 * WeftTask<String> page = Weft.spawn(() -> fetch(url));
 * System.out.println(page.join());
 * }</pre>
 *
 * <p>The first call loads the native library, and throws {@link UnsatisfiedLinkError} if it cannot. No task
 * keeps the JVM alive.
 */
public final class Weft {
    /** What a Java task runs on. */
    public enum Mode {
        /** Each task is a virtual thread of the JDK's, which gives up its carrier when it waits. */
        VIRTUAL_THREADS,
        /** Each task keeps a carrier until it ends, and a spare stands in for the carrier while it waits. */
        CARRIERS
    }

    private Weft() {}

    /**
     * Starts a Java task.
     *
     * @param <T> the type of the result
     * @param task what to run
     * @return the running task
     */
    public static <T> WeftTask<T> spawn(Callable<T> task) {
        return builder().spawn(task);
    }

    /**
     * Starts a native task, as {@link WeftBuilder#spawnNative(long, long)} does.
     *
     * @param function the address of a {@code weft_fn}
     * @param argument what the function is given
     * @return the running task, whose result is what the function returns
     */
    public static WeftTask<Long> spawnNative(long function, long argument) {
        return builder().spawnNative(function, argument);
    }

    /**
     * Starts a native task, as {@link WeftBuilder#spawnNative(long, ByteBuffer)} does.
     *
     * @param function the address of a {@code weft_fn}
     * @param buffer a direct buffer; the function is given the address of its position
     * @return the running task, whose result is what the function returns
     */
    public static WeftTask<Long> spawnNative(long function, ByteBuffer buffer) {
        return builder().spawnNative(function, buffer);
    }

    /**
     * Makes a replacement for {@code Executors.newVirtualThreadPerTaskExecutor()}.
     *
     * @return an executor as {@link WeftBuilder#newThreadPerTaskExecutor()} describes
     */
    public static ExecutorService newThreadPerTaskExecutor() {
        return builder().newThreadPerTaskExecutor();
    }

    /**
     * Makes a replacement for {@code Thread.ofVirtual().factory()}.
     *
     * @return a factory of virtual threads that run on weft's carriers
     * @throws UnsupportedOperationException unless the mode is {@link Mode#VIRTUAL_THREADS}
     */
    public static ThreadFactory threadFactory() {
        return builder().threadFactory();
    }

    /**
     * Gives access to names, handlers and unstarted tasks.
     *
     * @return a builder for the default runtime
     */
    public static WeftBuilder builder() {
        return WeftRuntime.getDefault().builder();
    }

    /**
     * Has a listener told of each pin, in every runtime. The calls come one at a time, on a platform thread, and
     * hold up no carrier. While a listener lags by 1024 pins, further ones are only counted.
     *
     * @param listener what to call
     */
    public static void addPinListener(Consumer<Pin> listener) {
        requireNonNull(listener, "listener");
        Loader.load();
        Pins.add(listener);
    }

    /**
     * Undoes {@link #addPinListener}, without waiting for a call in progress.
     *
     * @param listener what was added; any other is ignored
     */
    public static void removePinListener(Consumer<Pin> listener) {
        Pins.remove(requireNonNull(listener, "listener"));
    }

    /**
     * Tells what Java tasks run on. It does not change while the JVM runs.
     *
     * @return {@link Mode#VIRTUAL_THREADS} if the JVM has virtual threads and lets weft schedule them
     */
    public static Mode mode() {
        Loader.load();
        return VirtualThreads.AVAILABLE ? Mode.VIRTUAL_THREADS : Mode.CARRIERS;
    }
}
