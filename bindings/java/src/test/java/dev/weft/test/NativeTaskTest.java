package dev.weft.test;

import static dev.weft.test.Support.await;
import static dev.weft.test.Support.awaitCollected;
import static dev.weft.test.Support.function;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertNotNull;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.weft.NativeCallback;
import dev.weft.NativeLibrary;
import dev.weft.Weft;
import dev.weft.WeftRuntime;
import dev.weft.WeftTask;
import java.lang.ref.WeakReference;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CancellationException;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;

class NativeTaskTest {
    // The offsets in `struct shared`.
    private static final int STARTED = 0;
    private static final int INPUT = 8;
    private static final int OUTPUT = 16;
    private static final int ENDED = 24;

    private static final long ESRCH = 3;
    private static final long EIO = 5;
    private static final long ECANCELED = 125;

    private final ByteBuffer shared = ByteBuffer.allocateDirect(32).order(ByteOrder.nativeOrder());

    private void awaitFlag(int offset) {
        await(() -> shared.getLong(offset) != 0);
    }

    private static void assertRefused(String advice, Executable call) {
        String message = assertThrows(IllegalArgumentException.class, call).getMessage();
        assertTrue(message.contains(advice), message);
    }

    @Test
    void allSixtyFourBitsGoInAndComeOut() {
        assertEquals(-2L << 40, Weft.spawnNative(function("twice"), -1L << 40).join());
    }

    @Test
    void aUsersLibrarySharesTheJarsRuntime() {
        assertNotEquals(0, Weft.spawnNative(function("self"), 0).join());
        assertEquals(610, Weft.spawnNative(function("fibonacci"), 15).join());
    }

    @Test
    void aTaskCanEndInAnotherRuntime() {
        assertEquals(7, Weft.spawnNative(function("end_elsewhere"), 7).join());
    }

    @Test
    void eachOfManyTasksGetsItsOwnResult() {
        long twice = function("twice");
        List<WeftTask<Long>> tasks = LongStream.range(0, 50_000).mapToObj(n -> Weft.spawnNative(twice, n)).toList();
        for (int i = 0; i < tasks.size(); i++) {
            assertEquals(2L * i, tasks.get(i).join());
        }
    }

    @Test
    void aJavaTaskJoinsANativeOneThatSleeps() {
        long nap = function("nap");
        assertEquals(0, Weft.spawn(() -> Weft.spawnNative(nap, 1_000_000).join()).join());
    }

    @Test
    void whatDependsOnANativeTaskRunsAsATask() {
        var sum = Weft.spawnNative(function("await_input"), shared)
                .toCompletableFuture()
                .thenApply(n -> n + Weft.spawn(() -> 1).join());
        shared.putLong(INPUT, 4);
        assertEquals(5, sum.join());
    }

    @Test
    void aBufferIsPassedFromItsPosition() {
        shared.put(5, (byte) 41).position(5);
        assertEquals(41, Weft.spawnNative(function("first_byte"), shared).join());
        assertEquals(42, shared.get(5));
    }

    @Test
    void aBufferLivesUntilItsCancelledTaskEndsAndNoLonger() {
        ByteBuffer view = shared.duplicate();
        WeakReference<ByteBuffer> reference = new WeakReference<>(view);
        WeftTask<Long> task = Weft.spawnNative(function("await_input"), view);
        view = null;
        awaitFlag(STARTED);
        task.cancel(true);
        task = null;
        System.gc();
        assertNotNull(reference.get());
        shared.putLong(INPUT, 1);
        awaitCollected(reference);
    }

    @Test
    void cancelEndsANativeWait() {
        WeftTask<Long> task = Weft.spawnNative(function("sleep_until_cancelled"), shared);
        awaitFlag(STARTED);
        assertTrue(task.cancel(true));
        assertThrows(CancellationException.class, task::join);
        awaitFlag(ENDED);
        assertEquals(-ECANCELED, shared.getLong(OUTPUT));
    }

    @Test
    void cancelWithoutInterruptLeavesARunningTaskAlone() {
        WeftTask<Long> task = Weft.spawnNative(function("await_input"), shared);
        awaitFlag(STARTED);
        assertTrue(task.cancel(false));
        shared.putLong(INPUT, 1);
        awaitFlag(ENDED);
        assertEquals(0, shared.getLong(OUTPUT));
    }

    @Test
    void anInterruptedCloseCancelsNativeTasks() {
        WeftTask<Long> task;
        try (WeftRuntime runtime = WeftRuntime.create(1)) {
            task = runtime.builder().spawnNative(function("sleep_until_cancelled"), shared);
            awaitFlag(STARTED);
            Thread.currentThread().interrupt();
        }
        assertTrue(Thread.interrupted());
        assertTrue(task.isCancelled());
        assertEquals(1, shared.getLong(ENDED));
    }

    @Test
    void aNativeTaskCallsBackIntoJava() {
        try (NativeCallback square = NativeCallback.of(n -> {
            assertTrue(Support.onWeftCarrier());
            if (n == 5) {
                System.gc();
            }
            return Weft.spawn(() -> n * n).join();
        })) {
            assertEquals(385, Weft.spawnNative(function("sum_of_callback"), square.handle()).join());
            assertFalse(square.lastFailure().isPresent());
        }
    }

    @Test
    void aCallbacksExceptionIsAnErrorCode() {
        RuntimeException failure = new RuntimeException();
        long handle;
        try (NativeCallback failing = NativeCallback.of(n -> {
            throw failure;
        })) {
            handle = failing.handle();
            assertEquals(-EIO, Weft.spawnNative(function("sum_of_callback"), handle).join());
            assertSame(failure, failing.lastFailure().orElseThrow());
        }
        assertEquals(-ESRCH, Weft.spawnNative(function("sum_of_callback"), handle).join());
    }

    @Test
    void aCallbackHasAStackThatTheJvmKnows() {
        try (NativeCallback deep = NativeCallback.of(n -> depth(3000));
                NativeCallback endless = NativeCallback.of(n -> depth(-1))) {
            assertEquals(30_000, Weft.spawnNative(function("sum_of_callback"), deep.handle()).join());
            assertEquals(30_000, Weft.spawnNative(function("sum_two_hosts_deep"), deep.handle()).join());
            assertEquals(-EIO, Weft.spawnNative(function("sum_two_hosts_deep"), endless.handle()).join());
            assertEquals(-EIO, Weft.spawnNative(function("sum_of_callback"), endless.handle()).join());
            assertInstanceOf(StackOverflowError.class, endless.lastFailure().orElseThrow());
        }
    }

    private static long depth(long frames) {
        return frames == 0 ? 0 : 1 + depth(frames - 1);
    }

    @Test
    void badInputSaysWhatToDoAndLosesNothing() {
        long twice = function("twice");
        try (WeftRuntime runtime = WeftRuntime.create(1)) {
            assertRefused("NativeLibrary.find", () -> runtime.builder().spawnNative(0, 0));
            assertRefused("allocateDirect", () -> runtime.builder().spawnNative(twice, ByteBuffer.allocate(8)));
            assertRefused("NUL", () -> runtime.builder().name("a\0b").spawnNative(twice, 0));
            assertRefused("no_such_symbol", () -> function("no_such_symbol"));
            assertRefused("NUL", () -> function("twice\0"));
            assertRefused("libmissing.so", () -> NativeLibrary.open(Path.of("libmissing.so")));
            assertThrows(NullPointerException.class, () -> Weft.spawnNative(twice, null));
            assertEquals(2, runtime.builder().name("named").spawnNative(twice, 1).join());
        }
    }
}
