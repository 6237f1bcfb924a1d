import com.sun.net.httpserver.HttpServer;
import dev.weft.NativeCallback;
import dev.weft.NativeLibrary;
import dev.weft.Weft;
import dev.weft.WeftRuntime;
import dev.weft.WeftTask;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse.BodyHandlers;
import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.Stream;

/** A tour of weft from Java. Its argument is the library built from tasks.c. */
public final class Demo {
    private Demo() {}

    public static void main(String[] args) throws Exception {
        NativeLibrary library = NativeLibrary.open(Path.of(args[0]));
        WeftRuntime.getDefault().objectName();
        System.out.printf(
                "weft from Java %d: mode %s, %d carriers%n",
                Runtime.version().feature(), Weft.mode(), WeftRuntime.getDefault().counters().getCarriers());
        javaTasks();
        nativeTasks(library);
        httpCalls();
        pinning();
    }

    private static void javaTasks() throws Exception {
        show("fibonacci(20), a Java task for each branch", 6765, () -> Weft.spawn(() -> fibonacci(20)).join());
        Callable<Integer> sleeper = () -> {
            Thread.sleep(50);
            return 1;
        };
        String sleepers = "10,000 Java tasks that sleep 50 ms";
        show(sleepers + ", on weft", 10_000, () -> sum(Weft.newThreadPerTaskExecutor(), 10_000, sleeper));
        show(sleepers + ", on a pool of 200", 10_000, () -> sum(Executors.newFixedThreadPool(200), 10_000, sleeper));
        if (Weft.mode() == Weft.Mode.CARRIERS) {
            System.out.println("  (Here a Java task keeps its carrier while it sleeps. From JDK 21 on it does not.)");
        }
    }

    private static int fibonacci(int n) {
        if (n < 2) {
            return n;
        }
        WeftTask<Integer> first = Weft.spawn(() -> fibonacci(n - 1));
        return fibonacci(n - 2) + first.join();
    }

    private static void nativeTasks(NativeLibrary library) throws Exception {
        long nap = library.find("nap");
        show("10,000 native tasks that sleep 1 s", 10_000, () -> {
            List<WeftTask<Long>> tasks = Stream.generate(() -> Weft.spawnNative(nap, 1000)).limit(10_000).toList();
            return tasks.stream().mapToLong(WeftTask::join).sum();
        });
        long fibonacci = library.find("fibonacci");
        show("fibonacci(25), a C thread for each branch", 75_025, () -> Weft.spawnNative(fibonacci, 25).join());
        try (NativeCallback square = NativeCallback.of(n -> n * n)) {
            long ask = library.find("ask_java");
            show("a native task asks Java for 12 squared", 144, () -> Weft.spawnNative(ask, square.handle()).join());
        }
    }

    private static void httpCalls() throws Exception {
        InetAddress loopback = InetAddress.getLoopbackAddress();
        HttpServer server = HttpServer.create(new InetSocketAddress(loopback, 0), 100);
        server.setExecutor(Weft.newThreadPerTaskExecutor());
        server.createContext("/", exchange -> {
            try (exchange) {
                Thread.sleep(100);
                exchange.sendResponseHeaders(204, -1);
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
            }
        });
        server.start();
        try {
            URI uri = new URI("http", null, loopback.getHostAddress(), server.getAddress().getPort(), "/", null, null);
            HttpClient client = HttpClient.newBuilder().proxy(HttpClient.Builder.NO_PROXY).build();
            HttpRequest request = HttpRequest.newBuilder(uri).build();
            Callable<Integer> call = () -> client.send(request, BodyHandlers.discarding()).statusCode() == 204 ? 1 : 0;
            show("100 HTTP calls that each take 100 ms", 100, () -> sum(Weft.newThreadPerTaskExecutor(), 100, call));
        } finally {
            server.stop(0);
        }
    }

    private static void pinning() throws Exception {
        String pinned = "32 tasks that pin their carrier for 100 ms";
        long pinsBefore = WeftRuntime.getDefault().counters().getPins();
        show(pinned + ", on weft", 32, () -> sum(Weft.newThreadPerTaskExecutor(), 32, Demo::sleepPinned));
        System.out.printf("  (weft counted %d pins.)%n", WeftRuntime.getDefault().counters().getPins() - pinsBefore);
        if (Runtime.version().feature() >= 21) {
            Object jdks = Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
            show(pinned + ", on the JDK's scheduler", 32, () -> sum((ExecutorService) jdks, 32, Demo::sleepPinned));
        } else {
            System.out.println("  (Set JDK21_HOME or JDK25_HOME to see the JDK's own scheduler beside it.)");
        }
    }

    /** A stack walk calls back through native code, and no JDK can unmount a thread from under a native frame. */
    private static int sleepPinned() {
        return StackWalker.getInstance().walk(frames -> {
            try {
                Thread.sleep(100);
                return 1;
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
                return 0;
            }
        });
    }

    private static long sum(ExecutorService executor, int copies, Callable<Integer> task) throws Exception {
        try {
            long sum = 0;
            for (Future<Integer> future : executor.invokeAll(Collections.nCopies(copies, task))) {
                sum += future.get();
            }
            return sum;
        } finally {
            executor.shutdown();
        }
    }

    private static void show(String what, long expected, Callable<? extends Number> work) throws Exception {
        long start = System.nanoTime();
        long result = work.call().longValue();
        System.out.printf("  %-68s %8.1f ms%n", what, (System.nanoTime() - start) / 1e6);
        if (result != expected) {
            throw new AssertionError(what + " gave " + result + ", not " + expected);
        }
    }
}
