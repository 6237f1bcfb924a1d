package dev.weft.test;

import static dev.weft.test.Support.await;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.weft.NativeCallback;
import dev.weft.Weft;
import dev.weft.WeftBuilder;
import dev.weft.WeftRuntime;
import dev.weft.WeftTask;
import java.lang.management.ManagementFactory;
import java.lang.ref.WeakReference;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.atomic.AtomicInteger;
import javax.management.MBeanServer;
import javax.management.ObjectName;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledForJreRange;
import org.junit.jupiter.api.condition.JRE;

class RuntimeTest {
    private final MBeanServer server = ManagementFactory.getPlatformMBeanServer();

    @Test
    void theDefaultRuntimeFollowsTheEnvironmentAndStaysOpen() {
        assertEquals(Support.carriers(), WeftRuntime.getDefault().counters().getCarriers());
        assertThrows(UnsupportedOperationException.class, WeftRuntime.getDefault()::close);
    }

    @Test
    void aCarrierCountOutOfRangeIsRefused() {
        for (int carriers : new int[] {0, -1, 1025}) {
            String message = assertThrows(IllegalArgumentException.class, () -> WeftRuntime.create(carriers))
                    .getMessage();
            assertTrue(message.contains("from 1 to 1024"), message);
        }
    }

    @Test
    void closeWaitsForTasksOfEveryKind() {
        AtomicInteger ended = new AtomicInteger();
        WeftTask<Long> nap;
        try (WeftRuntime runtime = WeftRuntime.create(Support.carriers())) {
            ExecutorService executor = runtime.builder().newThreadPerTaskExecutor();
            for (int i = 0; i < 20; i++) {
                executor.submit(() -> {
                    Thread.sleep(10);
                    return ended.incrementAndGet();
                });
            }
            nap = runtime.builder().spawnNative(Support.function("nap"), 20_000_000);
        }
        assertEquals(20, ended.get());
        assertTrue(nap.isDone());
        assertEquals(0, nap.join());
    }

    @Test
    void aClosedRuntimeRefusesWork() {
        WeftRuntime runtime = WeftRuntime.create(1);
        WeftBuilder builder = runtime.builder();
        ExecutorService executor = builder.newThreadPerTaskExecutor();
        WeftTask<Integer> unstarted = builder.unstarted(() -> 1);
        runtime.close();
        runtime.close();
        assertThrows(RejectedExecutionException.class, () -> builder.spawn(() -> 1));
        assertThrows(RejectedExecutionException.class, () -> builder.spawnNative(Support.function("twice"), 1));
        assertThrows(RejectedExecutionException.class, () -> executor.submit(() -> 1));
        assertThrows(RejectedExecutionException.class, builder::newThreadPerTaskExecutor);
        assertThrows(RejectedExecutionException.class, unstarted::start);
        assertThrows(CompletionException.class, unstarted::join);
        assertEquals(0, runtime.counters().getCarriers());
    }

    @Test
    void aTaskCannotCloseItsOwnRuntime() {
        WeftRuntime runtime = WeftRuntime.create(1);
        WeftTask<?> closer = runtime.builder().spawn(() -> {
            runtime.close();
            return null;
        });
        assertInstanceOf(IllegalStateException.class, assertThrows(CompletionException.class, closer::join).getCause());
        assertEquals(1, runtime.builder().spawn(() -> 1).join());
        Weft.spawn(() -> {
                    runtime.close();
                    return null;
                })
                .join();
    }

    @Test
    void closedRuntimesLeaveNoThreadAndNoObject() {
        Set<Thread> carriers = ConcurrentHashMap.newKeySet();
        WeakReference<WeftRuntime> last = null;
        for (int i = 0; i < 50; i++) {
            try (WeftRuntime runtime = WeftRuntime.create(2);
                    NativeCallback note = NativeCallback.of(n -> carriers.add(Thread.currentThread()) ? 1 : 0)) {
                assertEquals(1, runtime.builder().spawn(() -> 1).join());
                runtime.builder().spawnNative(Support.function("sum_of_callback"), note.handle()).join();
                last = new WeakReference<>(runtime);
            }
        }
        assertTrue(carriers.size() >= 50);
        assertTrue(carriers.stream().noneMatch(Thread::isAlive));
        Support.awaitCollected(last);
    }

    @Test
    @EnabledForJreRange(min = JRE.JAVA_21)
    void aVirtualThreadThatOutlivesItsRuntimeStillWakes() throws Exception {
        CompletableFuture<Void> release = new CompletableFuture<>();
        CountDownLatch ended = new CountDownLatch(1);
        ThreadFactory factory;
        try (WeftRuntime runtime = WeftRuntime.create(1)) {
            factory = runtime.builder().threadFactory();
            Thread thread = factory.newThread(() -> {
                release.join();
                ended.countDown();
            });
            thread.start();
            await(() -> thread.getState() == Thread.State.WAITING);
        }
        assertThrows(RejectedExecutionException.class, () -> factory.newThread(() -> {}));
        release.complete(null);
        ended.await();
    }

    @Test
    void countersAreAnMxBeanWhileTheRuntimeIsOpen() throws Exception {
        ObjectName name;
        try (WeftRuntime runtime = WeftRuntime.create(3)) {
            name = runtime.objectName();
            assertEquals(0L, server.getAttribute(name, "Scheduled"));
            runtime.builder().spawn(() -> 1).join();
            await(() -> runtime.counters().getLive() == 0);
            assertEquals(3, server.getAttribute(name, "Carriers"));
            assertEquals(3 + 256, server.getAttribute(name, "CarrierLimit"));
            assertEquals(Weft.mode().name(), server.getAttribute(name, "Mode"));
            assertTrue((Long) server.getAttribute(name, "Scheduled") >= 1);
            await(() -> runtime.counters().getSwitches() >= 1);
        }
        assertFalse(server.isRegistered(name));
        assertEquals("dev.weft:type=Runtime,name=default", WeftRuntime.getDefault().objectName().toString());
    }
}
