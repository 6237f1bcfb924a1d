package dev.weft.test;

import dev.weft.NativeLibrary;
import dev.weft.Weft;
import java.lang.ref.Reference;
import java.nio.file.Path;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;

/** What the tests share. The suite's timeout bounds every wait here. */
final class Support {
    static final boolean HAS_VIRTUAL_THREADS = Runtime.version().feature() >= 21;

    private Support() {}

    static int carriers() {
        return Integer.parseInt(System.getenv("WEFT_CARRIERS"));
    }

    static long function(String symbol) {
        return NativeLibrary.open(Path.of(System.getProperty("test.tasks"))).find(symbol);
    }

    static ExecutorService jdkExecutor() throws ReflectiveOperationException {
        return (ExecutorService) Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
    }

    static boolean isVirtual(Thread thread) throws ReflectiveOperationException {
        return HAS_VIRTUAL_THREADS && (Boolean) Thread.class.getMethod("isVirtual").invoke(thread);
    }

    /** A virtual thread's description names its carrier, and a carrier's names itself. */
    static boolean onWeftCarrier() {
        return Thread.currentThread().toString().contains("weft-carrier-");
    }

    static void close(ExecutorService executor) throws Exception {
        ((AutoCloseable) executor).close();
    }

    static int fibonacci(int n) {
        if (n < 2) {
            return n;
        }
        var first = Weft.spawn(() -> fibonacci(n - 1));
        var second = Weft.spawn(() -> fibonacci(n - 2));
        return first.join() + second.join();
    }

    static <T> T blockForever() throws InterruptedException {
        new CountDownLatch(1).await();
        return null;
    }

    /** Runs it under a native frame, where no JDK can unmount a thread. */
    static <T> T pinned(Supplier<T> body) {
        return StackWalker.getInstance().walk(frames -> body.get());
    }

    /** For what has no event to wait on. */
    static void await(BooleanSupplier condition) {
        while (!condition.getAsBoolean()) {
            LockSupport.parkNanos(1_000_000);
        }
    }

    static void awaitCollected(Reference<?> reference) {
        await(() -> {
            System.gc();
            return reference.get() == null;
        });
    }
}
