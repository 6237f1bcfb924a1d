// The JDK virtual-thread peer. benches/README.md describes the arguments and the workloads.
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.ValueLayout;
import java.lang.invoke.MethodHandle;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Locale;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.FutureTask;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.ReentrantLock;

public final class Peer {
    interface Body { long run(int id) throws Throwable; }

    /** A virtual thread with a result. */
    static final class Task implements Runnable {
        private final int id;
        private final Body body;
        private final Thread thread;
        private long result;

        Task(int id, Body body) {
            this.id = id;
            this.body = body;
            thread = Thread.startVirtualThread(this);
        }

        @Override public void run() {
            try {
                result = body.run(id);
            } catch (Throwable t) {
                t.printStackTrace();
                Runtime.getRuntime().halt(1);
            }
        }

        long join() throws InterruptedException {
            thread.join();
            return result;
        }
    }

    static Task[] startAll(int n, Body body) {
        var tasks = new Task[n];
        for (int i = 0; i < n; i++) tasks[i] = new Task(i, body);
        return tasks;
    }

    static long joinAll(Task[] tasks) throws InterruptedException {
        long sum = 0;
        for (Task t : tasks) sum += t.join();
        return sum;
    }

    static long fanOut(int n, Body body) throws InterruptedException { return joinAll(startAll(n, body)); }

    static void check(long got, long want) {
        if (got != want) throw new AssertionError("got " + got + ", want " + want);
    }

    static double[] per(long start, int n) { return new double[] {(System.nanoTime() - start) / (double) n}; }

    static double[] spawn(int n) throws Exception {
        long start = System.nanoTime(), total = 0;
        for (int b = 0; b < n / 1000; b++) total += fanOut(1000, _ -> 1);
        check(total, n);
        return per(start, n);
    }

    static long tree(int first, int size) throws InterruptedException {
        if (size == 1) return first;
        int step = size / 10;
        return fanOut(10, i -> tree(first + i * step, step));
    }

    static double[] skynet(int n) throws Exception {
        long start = System.nanoTime();
        check(tree(0, n), n * (n - 1L) / 2);
        return per(start, n);
    }

    static double[] yields(int n) throws Exception {
        long start = System.nanoTime();
        check(fanOut(100, _ -> {
            int done = 0;
            for (; done < n / 100; done++) Thread.yield();
            return done;
        }), n);
        return per(start, n);
    }

    static double[] pingpong(int n) throws Exception {
        var ping = new ArrayBlockingQueue<Long>(1);
        var pong = new ArrayBlockingQueue<Long>(1);
        long start = System.nanoTime();
        var back = new Task(0, _ -> {
            for (int i = 0; i < n; i++) pong.put(ping.take() + 1);
            return 0;
        });
        var forth = new Task(1, _ -> {
            long v = 0;
            for (int i = 0; i < n; i++) {
                ping.put(v);
                v = pong.take();
            }
            return v;
        });
        check(forth.join() + back.join(), n);
        return per(start, n);
    }

    static double[] mpmc(int n) throws Exception {
        var queue = new ArrayBlockingQueue<Long>(128);
        int each = n / 8;
        long start = System.nanoTime();
        var producers = startAll(8, id -> {
            for (int i = 0; i < each; i++) queue.put((long) id * each + i);
            return 0;
        });
        var consumers = startAll(8, _ -> {
            long got = 0;
            for (int i = 0; i < each; i++) got += queue.take();
            return got;
        });
        check(joinAll(producers) + joinAll(consumers), n * (n - 1L) / 2);
        return per(start, n);
    }

    static double[] mutex(int n) throws Exception {
        var lock = new ReentrantLock();
        var count = new long[1];
        long start = System.nanoTime();
        fanOut(100, _ -> {
            for (int i = 0; i < n / 100; i++) {
                lock.lock();
                try {
                    count[0]++;
                    if (i % 64 == 63) Thread.yield();
                } finally {
                    lock.unlock();
                }
            }
            return 0;
        });
        check(count[0], n);
        return per(start, n);
    }

    static long cpuNanos() {
        return ProcessHandle.current().info().totalCpuDuration().orElseThrow().toNanos();
    }

    static double[] sleep(int n) throws Exception {
        long before = cpuNanos();
        check(fanOut(n, _ -> {
            int done = 0;
            for (; done < 10; done++) Thread.sleep(10);
            return done;
        }), n * 10L);
        return new double[] {(cpuNanos() - before) / (n * 10.0)};
    }

    static long footprint() throws Exception {
        long bytes = 0;
        for (String line : Files.readAllLines(Path.of("/proc/self/status")))
            if (line.startsWith("VmRSS:") || line.startsWith("VmPTE:"))
                bytes += 1024 * Long.parseLong(line.split("\\s+")[1]);
        return bytes;
    }

    static double[] park(int n) throws Exception {
        var started = new CountDownLatch(n);
        var latch = new CountDownLatch(1);
        long before = footprint(), start = System.nanoTime();
        var tasks = startAll(n, _ -> {
            started.countDown();
            latch.await();
            return 1;
        });
        started.await();
        long grown = footprint() - before;
        latch.countDown();
        check(joinAll(tasks), n);
        return new double[] {per(start, n)[0], grown / (double) n};
    }

    static void read(SocketChannel c, ByteBuffer buf) throws Exception {
        for (buf.clear(); buf.hasRemaining(); ) if (c.read(buf) < 0) throw new java.io.EOFException();
    }

    static void write(SocketChannel c, ByteBuffer buf) throws Exception {
        for (buf.clear(); buf.hasRemaining(); ) c.write(buf);
    }

    static double[] echo(int n) throws Exception {
        var conns = new SocketChannel[200]; // even: client, odd: server
        try (var listener = ServerSocketChannel.open(java.net.StandardProtocolFamily.INET)) {
            listener.bind(new InetSocketAddress(InetAddress.ofLiteral("127.0.0.1"), 0));
            for (int i = 0; i < 200; i += 2) {
                conns[i] = SocketChannel.open(listener.getLocalAddress());
                conns[i + 1] = listener.accept();
            }
        }
        for (var c : conns) c.setOption(StandardSocketOptions.TCP_NODELAY, true);
        long start = System.nanoTime();
        check(fanOut(200, id -> {
            var c = conns[id];
            var buf = ByteBuffer.allocateDirect(64);
            long good = 0;
            for (long i = 1; i <= n / 100; i++) {
                if (id % 2 == 0) {
                    write(c, buf.putLong(0, i));
                    read(c, buf.putLong(0, 0));
                    if (buf.getLong(0) == i) good++;
                } else {
                    read(c, buf);
                    write(c, buf);
                }
            }
            return good;
        }), n);
        var result = per(start, n);
        for (var c : conns) c.close();
        return result;
    }

    static final class Libc {
        @SuppressWarnings("restricted") // the launcher enables native access
        static final MethodHandle USLEEP = Linker.nativeLinker().downcallHandle(
            Linker.nativeLinker().defaultLookup().findOrThrow("usleep"),
            FunctionDescriptor.of(ValueLayout.JAVA_INT, ValueLayout.JAVA_INT));
    }

    static double[] pinned(int n) throws Exception {
        var stop = new AtomicBoolean();
        var ticking = new CountDownLatch(1);
        var ticker = new Task(0, _ -> {
            long worst = 0;
            ticking.countDown();
            while (!stop.get()) {
                long t = System.nanoTime();
                Thread.sleep(1);
                worst = Math.max(worst, System.nanoTime() - t - 1_000_000);
            }
            return worst;
        });
        ticking.await();
        long start = System.nanoTime();
        check(fanOut(n, _ -> (int) Libc.USLEEP.invokeExact(100_000) == 0 ? 1 : 0), n);
        long wall = System.nanoTime() - start;
        stop.set(true);
        return new double[] {wall / 1e6, ticker.join() / 1e6};
    }

    static double[] round(String name, int n) throws Exception {
        return switch (name) {
            case "spawn" -> spawn(n);
            case "skynet" -> skynet(n);
            case "yield" -> yields(n);
            case "pingpong" -> pingpong(n);
            case "mpmc" -> mpmc(n);
            case "mutex" -> mutex(n);
            case "sleep" -> sleep(n);
            case "park" -> park(n);
            case "echo" -> echo(n);
            case "pinned" -> pinned(n);
            case "chain" -> Programs.chain(n);
            case "forkjoin" -> Programs.forkjoin(n);
            case "burst" -> Programs.burst(n);
            case "feed" -> Programs.feed(n);
            case "timeouts" -> Programs.timeouts(n);
            case "deep" -> Programs.deep(n);
            case "bulk" -> Programs.bulk(n);
            case "uneven" -> Programs.uneven(n);
            default -> usage();
        };
    }

    static double[] usage() {
        System.err.println("usage: jdk WORKLOAD N WORKERS ROUNDS");
        Runtime.getRuntime().halt(64);
        throw new AssertionError("halt returned");
    }

    static long root(String name, int n, int rounds) throws Exception {
        for (int i = 0; i < rounds; i++) {
            double[] r = round(name, n);
            System.out.println(switch (name) {
                case "park" -> String.format(Locale.ROOT, "park %.2f ns/op%npark_mem %.2f bytes/task", r[0], r[1]);
                case "pinned" -> String.format(Locale.ROOT, "pinned %.2f ms%npinned_late %.2f ms", r[0], r[1]);
                case "sleep" -> String.format(Locale.ROOT, "sleep %.2f cpu-ns/op", r[0]);
                default -> String.format(Locale.ROOT, "%s %.2f ns/op", name, r[0]);
            });
        }
        return 0;
    }

    public static void main(String[] args) throws Exception {
        if (args.length != 4) usage();
        // Read once, when the first virtual thread is made.
        System.setProperty("jdk.virtualThreadScheduler.parallelism", args[2]);
        var factory = Boolean.getBoolean("peer.weft")
                ? (ThreadFactory) Class.forName("dev.weft.Weft").getMethod("threadFactory").invoke(null)
                : Thread.ofVirtual().factory();
        // Each virtual thread inherits the scheduler of the one that starts it.
        var first = new FutureTask<>(() -> fanOut(1, _ -> root(args[0], Integer.parseInt(args[1]), Integer.parseInt(args[3]))));
        factory.newThread(first).start();
        first.get();
    }
}
