// Shapes that real programs have.
import java.util.List;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import java.util.stream.Stream;

final class Programs {
    private Programs() {}

    /** Times {@code count} threads, in batches, whose results must add up to {@code expected}. */
    private static double[] measure(int n, long expected, int batches, int count, Peer.Body body) throws Exception {
        long start = System.nanoTime(), total = 0;
        for (int i = 0; i < batches; i++) total += Peer.fanOut(count, body);
        Peer.check(total, expected);
        return Peer.per(start, n);
    }

    private static List<BlockingQueue<Long>> queues(int count, Supplier<BlockingQueue<Long>> queue) {
        return Stream.generate(queue).limit(count).toList();
    }

    /** Returns 1, after work that no compiler can shorten. */
    private static long stir(long x, int steps) {
        for (int i = 0; i < steps; i++) {
            x ^= x << 13;
            x ^= x >>> 7;
            x ^= x << 17;
        }
        return x != 0 ? 1 : 0;
    }

    static double[] chain(int n) throws Exception {
        var links = queues(1000, SynchronousQueue::new);
        return measure(n, n, 1, 1001, id -> {
            long sum = 0;
            for (int i = 0; i < n / 1000; i++) {
                long value = id == 0 ? 0 : links.get(id - 1).take() + 1;
                if (id == 1000) sum += value;
                else links.get(id).put(value);
            }
            return sum;
        });
    }

    private static long countLeaves(int size) throws InterruptedException {
        if (size == 1) return 1;
        int part = (size + 2) / 3;
        var child = new Peer.Task(size - part, Programs::countLeaves);
        return countLeaves(part) + child.join();
    }

    static double[] forkjoin(int n) throws Exception {
        return measure(n, n, 1, 1, _ -> countLeaves(n));
    }

    static double[] burst(int n) throws Exception {
        double busy = 0;
        for (int i = 0; i < n / 100; i++) {
            Thread.sleep(1);
            busy += measure(n, 100, 1, 100, id -> stir(id + 1, 100))[0];
        }
        return new double[] {busy};
    }

    static double[] feed(int n) throws Exception {
        var queue = new ArrayBlockingQueue<Long>(256);
        Runnable feeder = () -> {
            try {
                for (int i = 0; i < n / 2; i++) queue.put(1L);
            } catch (InterruptedException e) {
                throw new AssertionError(e);
            }
        };
        return measure(n, n, 1, 10, id -> {
            if (id < 2) Thread.ofPlatform().start(feeder);
            long sum = 0;
            for (int i = 0; i < n / 10; i++) sum += queue.take();
            return sum;
        });
    }

    static double[] timeouts(int n) throws Exception {
        var links = queues(100, () -> new ArrayBlockingQueue<>(1));
        return measure(n, n, 1, 100, id -> {
            long value = 0;
            for (int i = 0; i < n / 50; i++) {
                if (id % 2 == 0) links.get(id ^ 1).put(value);
                value = links.get(id).poll(1, TimeUnit.MINUTES);
                if (id % 2 == 1) links.get(id ^ 1).put(value + 1);
            }
            return id % 2 == 0 ? value : 0;
        });
    }

    /** Java has no arrays in frames, so it takes 800 small ones to be about as deep. */
    private static long descend(int depth) {
        if (depth > 0) return descend(depth - 1) + 1;
        Thread.yield();
        return 0;
    }

    static double[] deep(int n) throws Exception {
        return measure(n, 800L * n, n / 100, 100, _ -> descend(800));
    }

    /** A queue holds references, so the sender makes the one copy. */
    static double[] bulk(int n) throws Exception {
        var queue = new ArrayBlockingQueue<long[]>(16);
        long each = n / 4;
        return measure(n, 2 * each * (each - 1), 1, 8, id -> {
            long[] page = new long[512];
            long sum = 0;
            for (int i = 0; i < each; i++) {
                page[511] = i;
                if (id < 4) queue.put(page.clone());
                else sum += queue.take()[511];
            }
            return sum;
        });
    }

    static double[] uneven(int n) throws Exception {
        return measure(n, n, n / 1000, 1000, id -> stir(1, 100 * Integer.lowestOneBit(id + 1)));
    }
}
