package dev.weft.test;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.weft.Weft;
import dev.weft.WeftRuntime;
import dev.weft.WeftTask;
import java.lang.ref.WeakReference;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledForJreRange;
import org.junit.jupiter.api.condition.JRE;

class WeftExecutorTest extends ExecutorContract {
    @Override
    ExecutorService newExecutor() {
        return Weft.newThreadPerTaskExecutor();
    }

    @Test
    @EnabledForJreRange(min = JRE.JAVA_21)
    void aTimeoutThatIsNotReachedHoldsNothing() {
        CountDownLatch release = new CountDownLatch(1);
        CompletableFuture<WeakReference<Thread>> waiter = new CompletableFuture<>();
        WeftTask<Boolean> released = Weft.spawn(() -> {
            waiter.complete(new WeakReference<>(Thread.currentThread()));
            return release.await(1, TimeUnit.DAYS);
        });
        // Some updates of JDK 21 say WAITING of any parked virtual thread.
        Support.await(() -> waiter.join().get().getState().name().endsWith("WAITING"));
        release.countDown();
        assertTrue(released.join());
        Support.awaitCollected(waiter.join());
        Support.await(() -> WeftRuntime.getDefault().counters().getLive() == 0);
    }

    @Test
    void aSleeperWakesWhileItsCarrierIsPinned() {
        WeftTask<Integer> pinner = Weft.spawn(() -> {
            WeftTask<Integer> sleeper = Weft.spawn(() -> {
                Thread.sleep(10);
                return 1;
            });
            Thread.yield();
            return Support.pinned(sleeper::join);
        });
        assertEquals(1, pinner.join());
    }

    /** JDK 25's executor agrees, but JDK 21's forgets a task as soon as it is cancelled. */
    @Test
    void aCancelledTaskThatStillRunsHoldsOffTermination() throws Exception {
        ExecutorService executor = newExecutor();
        CompletableFuture<Void> started = new CompletableFuture<>();
        CompletableFuture<Void> release = new CompletableFuture<>();
        Future<?> future = executor.submit(() -> {
            started.complete(null);
            release.join();
        });
        started.join();
        future.cancel(true);
        executor.shutdown();
        assertFalse(executor.isTerminated());
        release.complete(null);
        Support.close(executor);
    }
}
