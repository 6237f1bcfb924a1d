package dev.weft;

import static java.util.Objects.requireNonNull;

import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.LongUnaryOperator;

/**
 * Java code that native code can call with {@code weft_java_call}, until it is closed.
 *
 * <pre>{@code
 * try (NativeCallback twice = NativeCallback.of(n -> 2 * n)) {
 *     Weft.spawnNative(function, twice.handle()).join();
 * }
 * }</pre>
 *
 * <p>The code runs on the carrier's own stack, and pins the carrier until it returns.
 */
public final class NativeCallback implements AutoCloseable {
    private static final AtomicLong LAST_HANDLE = new AtomicLong();
    private static final Map<Long, NativeCallback> OPEN = new ConcurrentHashMap<>();

    private final long handle = LAST_HANDLE.incrementAndGet();
    private final LongUnaryOperator function;
    private volatile Throwable failure;

    private NativeCallback(LongUnaryOperator function) {
        this.function = function;
    }

    /**
     * Makes a function callable from native code.
     *
     * @param function what {@code weft_java_call} runs
     * @return the open callback
     */
    public static NativeCallback of(LongUnaryOperator function) {
        NativeCallback callback = new NativeCallback(requireNonNull(function, "function"));
        Loader.load();
        OPEN.put(callback.handle, callback);
        return callback;
    }

    /**
     * Tells what native code calls it by.
     *
     * @return the first argument of {@code weft_java_call}
     */
    public long handle() {
        return handle;
    }

    /**
     * Tells why a call gave {@code -EIO}.
     *
     * @return what the function last threw, if it ever did
     */
    public Optional<Throwable> lastFailure() {
        return Optional.ofNullable(failure);
    }

    /** Makes later calls give {@code -ESRCH}. It does not wait for those in progress. */
    @Override
    public void close() {
        OPEN.remove(handle);
    }

    /** Native code calls this. It returns null if the handle is not that of an open callback. */
    static long[] call(long handle, long argument) {
        NativeCallback callback = OPEN.get(handle);
        if (callback == null) {
            return null;
        }
        try {
            return new long[] {callback.function.applyAsLong(argument)};
        } catch (Throwable e) {
            callback.failure = e;
            throw e;
        }
    }
}
