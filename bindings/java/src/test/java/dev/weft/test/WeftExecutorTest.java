package dev.weft.test;

import static org.junit.jupiter.api.Assertions.assertFalse;

import dev.weft.Weft;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Future;
import org.junit.jupiter.api.Test;

class WeftExecutorTest extends ExecutorContract {
    @Override
    ExecutorService newExecutor() {
        return Weft.newThreadPerTaskExecutor();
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
