package dev.weft.test;

import static dev.weft.test.Support.await;
import static dev.weft.test.Support.awaitCollected;
import static dev.weft.test.Support.blockForever;
import static dev.weft.test.Support.close;
import static java.util.concurrent.TimeUnit.DAYS;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.lang.ref.WeakReference;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.URI;
import java.net.URL;
import java.net.URLClassLoader;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse.BodyHandlers;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.Callable;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Future;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.ReentrantLock;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledForJreRange;
import org.junit.jupiter.api.condition.JRE;
import org.junit.jupiter.api.function.Executable;
import org.junit.jupiter.api.io.TempDir;

/** What a thread-per-task executor does. It runs on weft's and on the JDK's, so that a difference shows. */
abstract class ExecutorContract {
    private ExecutorService executor;

    abstract ExecutorService newExecutor() throws Exception;

    @BeforeEach
    void open() throws Exception {
        executor = newExecutor();
    }

    @AfterEach
    void nothingIsLeftRunning() throws Exception {
        close(executor);
        assertTrue(executor.isTerminated());
    }

    /** A task that waits until it is interrupted. */
    private static final class Blocker implements Callable<String> {
        final CountDownLatch started = new CountDownLatch(1);
        final CountDownLatch interrupted = new CountDownLatch(1);

        @Override
        public String call() throws InterruptedException {
            started.countDown();
            try {
                return blockForever();
            } finally {
                interrupted.countDown();
            }
        }
    }

    private static <T> Callable<T> throwing(Exception failure) {
        return () -> {
            throw failure;
        };
    }

    @Test
    void eachFormOfSubmitGivesItsResult() throws Exception {
        AtomicInteger runs = new AtomicInteger();
        Runnable count = runs::incrementAndGet;
        assertEquals("called", executor.submit(() -> "called").get());
        assertEquals("given", executor.submit(count, "given").get());
        assertNull(executor.submit(count).get());
        assertEquals(2, runs.get());
    }

    @Test
    void whatATaskThrowsIsTheCause() {
        for (Exception failure :
                List.of(new IOException(), new CancellationException(), new CompletionException(new Error()))) {
            Future<?> future = executor.submit(throwing(failure));
            assertSame(failure, assertThrows(ExecutionException.class, future::get).getCause());
            assertFalse(future.isCancelled());
        }
    }

    @Test
    void endlessRecursionIsAStackOverflowError() {
        Future<?> future = executor.submit(new Callable<Integer>() {
            @Override
            public Integer call() {
                return call() + 1;
            }
        });
        assertInstanceOf(StackOverflowError.class, assertThrows(ExecutionException.class, future::get).getCause());
    }

    @Test
    void whatAnExecutedTaskThrowsGoesToItsThreadsHandler() throws Exception {
        RuntimeException failure = new RuntimeException();
        CompletableFuture<Throwable> caught = new CompletableFuture<>();
        executor.execute(() -> {
            Thread.currentThread().setUncaughtExceptionHandler((thread, e) -> caught.complete(e));
            throw failure;
        });
        assertSame(failure, caught.get());
    }

    @Test
    void nullsAreRefused() {
        List<Callable<Integer>> one = List.of(() -> 1);
        List<Callable<Integer>> hole = Arrays.asList(null, null);
        List<Executable> calls = List.of(
                () -> executor.execute(null),
                () -> executor.submit((Runnable) null),
                () -> executor.submit(null, 1),
                () -> executor.submit((Callable<?>) null),
                () -> executor.invokeAll(null),
                () -> executor.invokeAll(hole),
                () -> executor.invokeAll(one, 1, null),
                () -> executor.invokeAny(null),
                () -> executor.invokeAny(hole),
                () -> executor.invokeAny(one, 1, null),
                () -> executor.awaitTermination(1, null),
                () -> executor.submit(one.get(0)).get(1, null));
        calls.forEach(call -> assertThrows(NullPointerException.class, call));
    }

    @Test
    void aTimedOutOrInterruptedGetLeavesTheTaskRunning() throws Exception {
        CountDownLatch release = new CountDownLatch(1);
        Future<Boolean> future = executor.submit(() -> release.await(1, DAYS));
        assertThrows(TimeoutException.class, () -> future.get(1, MILLISECONDS));
        assertThrows(TimeoutException.class, () -> future.get(Long.MIN_VALUE, NANOSECONDS));
        Thread.currentThread().interrupt();
        assertThrows(InterruptedException.class, future::get);
        assertFalse(Thread.interrupted());
        release.countDown();
        assertTrue(future.get(Long.MAX_VALUE, DAYS));
    }

    @Test
    void cancelInterruptsARunningTaskOnce() throws Exception {
        Blocker blocker = new Blocker();
        Future<?> future = executor.submit(blocker);
        blocker.started.await();
        assertTrue(future.cancel(true));
        assertFalse(future.cancel(true));
        assertTrue(future.isCancelled() && future.isDone());
        assertThrows(CancellationException.class, future::get);
        blocker.interrupted.await();
    }

    @Test
    void cancelWithoutInterruptLetsTheTaskFinish() throws Exception {
        CountDownLatch started = new CountDownLatch(1);
        CountDownLatch release = new CountDownLatch(1);
        CountDownLatch finished = new CountDownLatch(1);
        Future<?> future = executor.submit(() -> {
            started.countDown();
            release.await();
            finished.countDown();
            return null;
        });
        started.await();
        assertTrue(future.cancel(false));
        release.countDown();
        finished.await();
    }

    @Test
    void aFinishedTaskCannotBeCancelled() throws Exception {
        Future<Integer> future = executor.submit(() -> 1);
        future.get();
        assertFalse(future.cancel(true));
        assertEquals(1, future.get());
    }

    @Test
    void shutdownRefusesNewTasksAndKeepsOldOnes() throws Exception {
        CountDownLatch release = new CountDownLatch(1);
        Future<Boolean> future = executor.submit(() -> release.await(1, DAYS));
        assertFalse(executor.isShutdown());
        executor.shutdown();
        assertTrue(executor.isShutdown());
        assertThrows(RejectedExecutionException.class, () -> executor.execute(() -> {}));
        assertThrows(RejectedExecutionException.class, () -> executor.invokeAll(List.of(() -> 1)));
        assertThrows(RejectedExecutionException.class, () -> executor.invokeAny(List.of(() -> 1)));
        assertFalse(executor.awaitTermination(1, MILLISECONDS));
        release.countDown();
        assertTrue(executor.awaitTermination(1, DAYS));
        assertTrue(future.get());
    }

    @Test
    void anIdleExecutorIsNotTerminatedUntilShutDown() throws Exception {
        assertFalse(executor.awaitTermination(1, MILLISECONDS));
        executor.shutdown();
        assertTrue(executor.isTerminated());
    }

    @Test
    void shutdownNowInterruptsEveryTaskStartedOrNot() {
        List<Future<?>> futures = new ArrayList<>();
        for (int i = 0; i < 2000; i++) {
            if (i % 40 == 0) {
                futures.add(executor.submit(new Blocker()));
            }
            executor.execute(() -> {});
        }
        assertEquals(List.of(), executor.shutdownNow());
        for (Future<?> future : futures) {
            Throwable cause = assertThrows(ExecutionException.class, future::get).getCause();
            assertInstanceOf(InterruptedException.class, cause);
        }
    }

    @Test
    void closeWaitsForEveryTask() throws Exception {
        AtomicInteger ended = new AtomicInteger();
        for (int i = 0; i < 100; i++) {
            executor.submit(() -> {
                Thread.sleep(5);
                return ended.incrementAndGet();
            });
        }
        close(executor);
        assertEquals(100, ended.get());
    }

    @Test
    void anInterruptedCloseInterruptsTheTasksAndStillWaits() throws Exception {
        Future<?> future = executor.submit(new Blocker());
        Thread.currentThread().interrupt();
        close(executor);
        assertTrue(Thread.interrupted());
        assertTrue(future.isDone());
    }

    @Test
    void aSubmissionThatRacesShutdownRunsOrIsRefused() throws Exception {
        for (int round = 0; round < 100; round++) {
            ExecutorService target = newExecutor();
            AtomicInteger ran = new AtomicInteger();
            CountDownLatch going = new CountDownLatch(1);
            Future<Integer> accepted = executor.submit(() -> {
                int count = 0;
                try {
                    for (going.countDown(); count < 1000; count++) {
                        target.execute(ran::incrementAndGet);
                    }
                } catch (RejectedExecutionException e) {
                    assertTrue(target.isShutdown());
                }
                return count;
            });
            going.await();
            close(target);
            assertTrue(ran.get() <= accepted.get());
            await(() -> target.isTerminated());
            assertEquals(accepted.get(), ran.get());
        }
    }

    @Test
    void invokeAllKeepsOrderAndFailures() throws Exception {
        List<Future<Integer>> futures = executor.invokeAll(List.of(() -> 1, throwing(new IOException()), () -> 3));
        assertTrue(futures.stream().allMatch(Future::isDone));
        assertEquals(1, futures.get(0).get());
        assertThrows(ExecutionException.class, futures.get(1)::get);
        assertEquals(3, futures.get(2).get());
        assertEquals(List.of(), executor.invokeAll(List.of()));
    }

    @Test
    void invokeAllCancelsWhatIsLate() throws Exception {
        List<Future<String>> futures = executor.invokeAll(List.of(new Blocker(), new Blocker()), 5, MILLISECONDS);
        assertTrue(futures.get(0).isCancelled() && futures.get(1).isCancelled());
    }

    @Test
    void anInterruptedInvocationCancelsItsTasks() {
        Thread.currentThread().interrupt();
        assertThrows(InterruptedException.class, () -> executor.invokeAll(List.of(new Blocker())));
        Thread.currentThread().interrupt();
        assertThrows(InterruptedException.class, () -> executor.invokeAny(List.of(new Blocker())));
    }

    @Test
    void invokeAnyGivesASuccessAndCancelsTheRest() throws Exception {
        Blocker loser = new Blocker();
        Callable<String> winner = () -> {
            loser.started.await();
            return "won";
        };
        assertEquals("won", executor.invokeAny(List.of(throwing(new IOException()), loser, winner)));
        loser.interrupted.await();
    }

    @Test
    void invokeAnyFailsWithoutASuccess() {
        IOException failure = new IOException();
        Executable allFail = () -> executor.invokeAny(List.of(throwing(failure), throwing(failure)));
        assertSame(failure, assertThrows(ExecutionException.class, allFail).getCause());
        assertThrows(TimeoutException.class, () -> executor.invokeAny(List.of(new Blocker()), 5, MILLISECONDS));
        assertThrows(IllegalArgumentException.class, () -> executor.invokeAny(List.of()));
    }

    @Test
    void aTaskSeesNothingThatAnotherLeftBehind() throws Exception {
        ThreadLocal<String> local = new ThreadLocal<>();
        ThreadLocal<String> inheritable = new InheritableThreadLocal<>();
        Callable<Void> litter = () -> {
            Thread self = Thread.currentThread();
            assertNull(local.get());
            assertNull(inheritable.get());
            assertFalse(self.isInterrupted() || self.getName().equals("litter"));
            local.set("litter");
            inheritable.set("litter");
            self.setName("litter");
            self.interrupt();
            return null;
        };
        for (int i = 0; i < 200; i++) {
            executor.submit(litter).get();
        }
    }

    @Test
    void aCancelNeverInterruptsAnotherTask() throws Exception {
        for (int i = 0; i < 5000; i++) {
            Future<?> victim = executor.submit(() -> {});
            Future<Boolean> bystander = executor.submit(Thread::interrupted);
            victim.cancel(true);
            assertFalse(bystander.get());
        }
    }

    @Test
    void aTaskInheritsFromItsSubmitter() throws Exception {
        ThreadLocal<String> inheritable = new InheritableThreadLocal<>();
        inheritable.set("parent's");
        try (URLClassLoader loader = new URLClassLoader(new URL[0])) {
            Thread.currentThread().setContextClassLoader(loader);
            assertEquals("parent's", executor.submit(inheritable::get).get());
            assertSame(loader, executor.submit(() -> Thread.currentThread().getContextClassLoader()).get());
        }
    }

    @Test
    void aTimedWaitNeverEndsEarly() throws Exception {
        List<Callable<Boolean>> tasks = new ArrayList<>();
        for (int i = 0; i < 60; i++) {
            int millis = 1 + i % 20;
            boolean sleeps = i % 3 != 0;
            tasks.add(() -> {
                long start = System.nanoTime();
                if (sleeps) {
                    Thread.sleep(millis);
                } else {
                    Object monitor = new Object();
                    synchronized (monitor) {
                        monitor.wait(millis);
                    }
                }
                return System.nanoTime() - start >= MILLISECONDS.toNanos(millis);
            });
        }
        for (Future<Boolean> wasLongEnough : executor.invokeAll(tasks)) {
            assertTrue(wasLongEnough.get());
        }
    }

    @Test
    void timeoutsThatRaceWakeUpsLoseNothing() throws Exception {
        int count = 2000;
        BlockingQueue<Integer> queue = new ArrayBlockingQueue<>(1);
        List<Future<Integer>> sums = new ArrayList<>();
        for (int pair = 0; pair < 4; pair++) {
            executor.submit(() -> {
                for (int n = 1; n <= count; ) {
                    if (queue.offer(n, 100L * (n % 500), NANOSECONDS)) {
                        n++;
                    } else {
                        // A timeout near 0 never parks, and JDK 21 can leave a ready taker queued behind this loop.
                        Thread.yield();
                    }
                }
                return null;
            });
            sums.add(executor.submit(() -> {
                int sum = 0;
                for (int taken = 0; taken < count; ) {
                    Integer n = queue.poll(taken % 2 == 0 ? Long.MAX_VALUE : 20_000, NANOSECONDS);
                    sum += n == null ? 0 : n;
                    taken += n == null ? 0 : 1;
                }
                return sum;
            }));
        }
        int total = 0;
        for (Future<Integer> sum : sums) {
            total += sum.get();
        }
        assertEquals(4 * count * (count + 1) / 2, total);
    }

    @Test
    void aLockExcludes() throws Exception {
        ReentrantLock lock = new ReentrantLock();
        int[] count = {0};
        for (int i = 0; i < 16; i++) {
            executor.execute(() -> {
                for (int j = 0; j < 500; j++) {
                    lock.lock();
                    int seen = count[0];
                    Thread.yield();
                    count[0] = seen + 1;
                    lock.unlock();
                }
            });
        }
        close(executor);
        assertEquals(16 * 500, count[0]);
    }

    @Test
    void queuesDeliverInOrder() throws Exception {
        for (BlockingQueue<Integer> queue :
                List.<BlockingQueue<Integer>>of(new ArrayBlockingQueue<>(4), new SynchronousQueue<>())) {
            executor.submit(() -> {
                for (int i = 0; i < 2000; i++) {
                    queue.put(i);
                }
                return null;
            });
            executor.submit(() -> {
                        for (int i = 0; i < 2000; i++) {
                            assertEquals(i, queue.take());
                        }
                        return null;
                    })
                    .get();
        }
    }

    @Test
    void tasksTalkOverASocketAndACloseWakesTheReader() throws Exception {
        try (ServerSocket listener = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            Future<Socket> accepted = executor.submit(listener::accept);
            try (Socket client = new Socket(listener.getInetAddress(), listener.getLocalPort());
                    Socket server = accepted.get()) {
                Callable<Integer> read = () -> server.getInputStream().read();
                Future<Integer> first = executor.submit(read);
                client.getOutputStream().write(7);
                assertEquals(7, first.get());
                Future<Integer> second = executor.submit(read);
                accepted.get().close();
                assertInstanceOf(IOException.class, assertThrows(ExecutionException.class, second::get).getCause());
            }
        }
    }

    @Test
    @Tag("once")
    void tasksServeAndMakeHttpCalls() throws Exception {
        HttpServer server = HttpServer.create(new InetSocketAddress("127.0.0.1", 0), 50);
        server.setExecutor(executor);
        server.createContext("/", exchange -> {
            try (exchange) {
                byte[] body = exchange.getRequestBody().readAllBytes();
                exchange.sendResponseHeaders(200, body.length);
                exchange.getResponseBody().write(body);
            }
        });
        server.start();
        try {
            HttpClient client = HttpClient.newBuilder().proxy(HttpClient.Builder.NO_PROXY).executor(executor).build();
            URI uri = URI.create("http://127.0.0.1:" + server.getAddress().getPort());
            List<Future<String>> answers = new ArrayList<>();
            for (int i = 0; i < 20; i++) {
                HttpRequest request = HttpRequest.newBuilder(uri).POST(BodyPublishers.ofString("call " + i)).build();
                answers.add(executor.submit(() -> client.send(request, BodyHandlers.ofString()).body()));
            }
            for (int i = 0; i < 20; i++) {
                assertEquals("call " + i, answers.get(i).get());
            }
        } finally {
            server.stop(0);
        }
    }

    @Test
    @EnabledForJreRange(min = JRE.JAVA_21)
    void anInterruptEndsASocketWaitAndClosesTheSocket() throws Exception {
        try (ServerSocket listener = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            CompletableFuture<Thread> acceptor = new CompletableFuture<>();
            Future<Socket> accepted = executor.submit(() -> {
                acceptor.complete(Thread.currentThread());
                return listener.accept();
            });
            await(() -> acceptor.join().getState() == Thread.State.WAITING);
            acceptor.join().interrupt();
            assertInstanceOf(IOException.class, assertThrows(ExecutionException.class, accepted::get).getCause());
            assertTrue(listener.isClosed());
        }
    }

    @Test
    @Tag("once")
    @EnabledForJreRange(min = JRE.JAVA_21)
    void jcmdDumpsAParkedTaskWithItsStack(@TempDir Path folder) throws Exception {
        CompletableFuture<Thread> parked = new CompletableFuture<>();
        executor.submit(() -> {
            Thread.currentThread().setName("to-be-dumped");
            parked.complete(Thread.currentThread());
            return blockForever();
        });
        await(() -> parked.join().getState() == Thread.State.WAITING);
        try {
            for (String format : List.of("plain", "json")) {
                Path dump = folder.resolve(format);
                String jcmd = Path.of(System.getProperty("java.home"), "bin", "jcmd").toString();
                String self = Long.toString(ProcessHandle.current().pid());
                var command = new ProcessBuilder(jcmd, self, "Thread.dump_to_file", "-format=" + format, "" + dump);
                assertEquals(0, command.start().waitFor());
                List<String> entries = Stream.of(Files.readString(dump).split("\n#|\"tid\""))
                        .filter(entry -> entry.contains("\"to-be-dumped\""))
                        .toList();
                assertEquals(1, entries.size());
                assertTrue(entries.get(0).contains("Support.blockForever"), entries.get(0));
            }
        } finally {
            executor.shutdownNow();
        }
    }

    @Test
    void aKeptFutureHoldsNothingButItsResult() throws Exception {
        Object captured = new Object();
        WeakReference<Object> reference = new WeakReference<>(captured);
        Future<Integer> future = executor.submit((Callable<Integer>) captured::hashCode);
        int hash = captured.hashCode();
        captured = null;
        awaitCollected(reference);
        assertEquals(hash, future.get());
    }

    @Test
    void theResultOfADroppedFutureIsCollected() throws Exception {
        awaitCollected(new WeakReference<>(executor.submit(Object::new).get()));
    }
}
