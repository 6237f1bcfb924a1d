package dev.weft.test;

import static dev.weft.test.Support.HAS_VIRTUAL_THREADS;
import static dev.weft.test.Support.await;
import static dev.weft.test.Support.close;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.weft.Weft;
import dev.weft.WeftBuilder;
import dev.weft.WeftRuntime;
import dev.weft.WeftTask;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledForJreRange;
import org.junit.jupiter.api.condition.JRE;

class TaskTest {
    /** More than a runtime has carriers and spares. */
    private static final int PAST_THE_CAP = 400;

    private static final Callable<String> OWN_NAME = () -> Thread.currentThread().getName();

    @Test
    void tasksRunOnCarriersInTheBestModeThatTheJdkHas() {
        assertEquals(HAS_VIRTUAL_THREADS ? Weft.Mode.VIRTUAL_THREADS : Weft.Mode.CARRIERS, Weft.mode());
        assertEquals(HAS_VIRTUAL_THREADS, Weft.spawn(() -> Support.isVirtual(Thread.currentThread())).join());
        assertTrue(Weft.spawn(Support::onWeftCarrier).join());
    }

    @Test
    void tasksSpawnAndJoinTasks() {
        assertEquals(610, Weft.spawn(() -> Support.fibonacci(15)).join());
    }

    @Test
    void everyOneOfManyTasksRunsOnce() {
        List<WeftTask<Integer>> tasks = new ArrayList<>();
        for (int i = 0; i < 50_000; i++) {
            int number = i;
            tasks.add(Weft.spawn(() -> number));
        }
        for (int i = 0; i < tasks.size(); i++) {
            assertEquals(i, tasks.get(i).join());
        }
    }

    @Test
    void aChainOfWaitsLongerThanTheCapEnds() throws Exception {
        assertEquals(PAST_THE_CAP, chain(PAST_THE_CAP));
    }

    private static int chain(int links) throws Exception {
        return links == 0 ? 0 : 1 + Weft.spawn(() -> chain(links - 1)).get();
    }

    @Test
    void moreJoinersThanTheCapLeaveACarrierForNativeTasks() throws Exception {
        CountDownLatch joining = new CountDownLatch(PAST_THE_CAP);
        long twice = Support.function("twice");
        WeftTask<Long> last = Weft.builder().unstarted(() -> Weft.spawnNative(twice, 21).join());
        List<WeftTask<Long>> joiners = new ArrayList<>();
        for (int i = 0; i < PAST_THE_CAP; i++) {
            joiners.add(Weft.spawn(() -> {
                joining.countDown();
                return last.join();
            }));
        }
        joining.await();
        last.start();
        joiners.forEach(joiner -> assertEquals(42, joiner.join()));
    }

    @Test
    void aJoinerAndTheTaskThatItJoinsKeepTheirOwnState() {
        ThreadLocal<String> local = new ThreadLocal<>();
        Weft.spawn(() -> {
                    local.set("outer");
                    Thread.currentThread().setName("outer");
                    Thread.currentThread().interrupt();
                    Weft.spawn(() -> {
                                assertNull(local.get());
                                assertFalse(Thread.interrupted());
                                assertNotEquals("outer", OWN_NAME.call());
                                local.set("inner");
                                return null;
                            })
                            .join();
                    assertEquals("outer", local.get());
                    assertEquals("outer", OWN_NAME.call());
                    assertTrue(Thread.interrupted());
                    return null;
                })
                .join();
    }

    @Test
    void cancellingAJoinerLeavesTheJoinedTaskAlone() throws Exception {
        CountDownLatch started = new CountDownLatch(1);
        CountDownLatch release = new CountDownLatch(1);
        CompletableFuture<Boolean> joinerWasInterrupted = new CompletableFuture<>();
        WeftTask<?> joiner = Weft.spawn(() -> {
            WeftTask<?> joined = Weft.spawn(() -> {
                started.countDown();
                release.await();
                return null;
            });
            joined.join();
            return joinerWasInterrupted.complete(Thread.interrupted());
        });
        started.await();
        joiner.cancel(true);
        release.countDown();
        assertTrue(joinerWasInterrupted.get());
    }

    @Test
    void aFailureReachesJoinAndTheCompletableFuture() {
        IOException failure = new IOException();
        WeftTask<?> task = Weft.spawn(() -> {
            throw failure;
        });
        assertSame(failure, assertThrows(CompletionException.class, task::join).getCause());
        assertSame(failure, assertThrows(ExecutionException.class, task.toCompletableFuture()::get).getCause());
    }

    @Test
    void theCompletableFutureFollowsTheTaskAndCancelsIt() {
        assertEquals(3, Weft.spawn(() -> 1).toCompletableFuture().thenApply(n -> n + 2).join());
        WeftTask<?> task = Weft.spawn(Support::blockForever);
        CompletableFuture<?> other = task.toCompletableFuture();
        task.toCompletableFuture().cancel(true);
        assertThrows(CancellationException.class, task::join);
        assertTrue(other.isCancelled());
    }

    @Test
    void anUnstartedTaskRunsWhenStartedAndOnlyOnce() {
        WeftTask<Integer> task = Weft.builder().unstarted(() -> 1);
        Weft.spawn(() -> 0).join();
        assertFalse(task.isDone());
        assertEquals(1, task.start().join());
        assertThrows(IllegalThreadStateException.class, task::start);
    }

    @Test
    void aTaskCancelledBeforeItStartsNeverRuns() {
        AtomicBoolean ran = new AtomicBoolean();
        try (WeftRuntime runtime = WeftRuntime.create(1)) {
            WeftTask<Boolean> task = runtime.builder().unstarted(() -> ran.getAndSet(true));
            assertTrue(task.cancel(false));
            task.start();
        }
        assertFalse(ran.get());
    }

    @Test
    void aBuilderNamesThreads() {
        assertEquals("näme \uD83E\uDDF5", Weft.builder().name("näme \uD83E\uDDF5").spawn(OWN_NAME).join());
        WeftBuilder counted = Weft.builder().name("worker-", 7);
        assertEquals("worker-7", counted.spawn(OWN_NAME).join());
        assertEquals("worker-8", counted.spawn(OWN_NAME).join());
        assertThrows(IllegalArgumentException.class, () -> counted.name("worker-", -1));
    }

    @Test
    void aBuildersHandlerHearsOfUncaughtExceptions() throws Exception {
        List<String> heard = new ArrayList<>();
        ExecutorService executor = Weft.builder()
                .name("failing")
                .uncaughtExceptionHandler((thread, e) -> heard.add(thread.getName() + ": " + e.getMessage()))
                .newThreadPerTaskExecutor();
        executor.execute(() -> {
            throw new IllegalStateException("oops");
        });
        close(executor);
        assertEquals(List.of("failing: oops"), heard);
    }

    @Test
    void aNullIsNamed() {
        assertEquals("task", assertThrows(NullPointerException.class, () -> Weft.spawn(null)).getMessage());
        assertEquals("name", assertThrows(NullPointerException.class, () -> Weft.builder().name(null)).getMessage());
    }

    @Test
    @EnabledForJreRange(max = JRE.JAVA_20)
    void withoutVirtualThreadsThereIsNoFactory() {
        assertTrue(assertThrows(UnsupportedOperationException.class, Weft::threadFactory)
                .getMessage()
                .contains("JDK 21"));
    }

    @Test
    @EnabledForJreRange(min = JRE.JAVA_21)
    void aFactorysThreadsAndTheirChildrenRunOnCarriers() throws Exception {
        CompletableFuture<Boolean> child = new CompletableFuture<>();
        Thread thread = Weft.threadFactory().newThread(() -> {
            try {
                Runnable body = () -> child.complete(Support.onWeftCarrier());
                Thread.class.getMethod("startVirtualThread", Runnable.class).invoke(null, body);
                Support.blockForever();
            } catch (ReflectiveOperationException | InterruptedException e) {
                child.completeExceptionally(e);
            }
        });
        assertTrue(Support.isVirtual(thread));
        thread.start();
        assertTrue(child.get());
        await(() -> thread.getState() == Thread.State.WAITING);
        thread.interrupt();
        thread.join();
    }
}
