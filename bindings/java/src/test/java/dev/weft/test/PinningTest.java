package dev.weft.test;

import static dev.weft.test.Support.await;
import static dev.weft.test.Support.carriers;
import static dev.weft.test.Support.pinned;
import static org.junit.jupiter.api.Assertions.assertEquals;

import dev.weft.WeftRuntime;
import dev.weft.WeftTask;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** Programs that hang on a scheduler with a fixed number of carriers. */
class PinningTest {
    private static final CompletableFuture<Void> INITIALIZING = new CompletableFuture<>();
    private static final CompletableFuture<Integer> SETTING = new CompletableFuture<>();

    private final WeftRuntime runtime = WeftRuntime.create(carriers());

    @AfterEach
    void close() {
        runtime.close();
    }

    private <T> List<WeftTask<T>> spawn(int count, Callable<T> task) {
        return Stream.generate(() -> runtime.builder().spawn(task)).limit(count).toList();
    }

    private static int sum(List<WeftTask<Integer>> tasks) {
        return tasks.stream().mapToInt(WeftTask::join).sum();
    }

    private void awaitPins(int count) {
        await(() -> runtime.counters().getPins() >= count);
    }

    @Test
    void everyCarrierWaitsPinnedForALockWhoseNextOwnerIsUnmounted() {
        ReentrantLock lock = new ReentrantLock(true);
        Supplier<Integer> pass = () -> {
            lock.lock();
            lock.unlock();
            return 1;
        };
        lock.lock();
        List<WeftTask<Integer>> nextOwner = spawn(1, pass::get);
        await(() -> lock.getQueueLength() == 1);
        List<WeftTask<Integer>> pinned = spawn(carriers(), () -> pinned(pass));
        await(() -> lock.getQueueLength() == 1 + carriers());
        awaitPins(carriers());
        lock.unlock();
        assertEquals(1 + carriers(), sum(nextOwner) + sum(pinned));
    }

    private static final class Lazy {
        static final int VALUE;

        static {
            INITIALIZING.complete(null);
            VALUE = SETTING.join();
        }
    }

    @Test
    void tasksWaitOnAClassInitializerThatParks() {
        int count = 2 * carriers() + 1;
        List<WeftTask<Integer>> users = spawn(count, () -> Lazy.VALUE);
        INITIALIZING.join();
        awaitPins(1);
        spawn(1, () -> SETTING.complete(3));
        assertEquals(3 * count, sum(users));
    }

    @Test
    void tasksThatSpinOnYieldLetTheHolderRun() {
        Queue<String> pool = new ConcurrentLinkedQueue<>(List.of("connection"));
        int count = 4 * carriers();
        assertEquals(count, sum(spawn(count, () -> {
            String connection;
            while ((connection = pool.poll()) == null) {
                Thread.yield();
            }
            Thread.sleep(1);
            pool.add(connection);
            return 1;
        })));
    }

    @Test
    void objectWaitDoesNotStarveTheNotifier() {
        Object monitor = new Object();
        int[] waiting = {0};
        int count = carriers() + 2;
        assertEquals(count, sum(spawn(count, () -> {
            synchronized (monitor) {
                waiting[0]++;
                monitor.notifyAll();
                while (waiting[0] < count) {
                    monitor.wait();
                }
            }
            return 1;
        })));
    }
}
