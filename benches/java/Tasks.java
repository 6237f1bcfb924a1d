package bench;

import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.locks.ReentrantLock;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.OperationsPerInvocation;

/** The cost of one spawn, yield, message, sleep or turn at a lock. */
@OperationsPerInvocation(Tasks.OPERATIONS)
public class Tasks extends Workload {
    static final int OPERATIONS = 40_000;
    private static final int BATCH = 1000;
    private static final int THREADS = 8;

    @Benchmark
    public void spawnBatchInTask() throws Exception {
        expect(OPERATIONS, inTask(this::spawnBatches));
    }

    @Benchmark
    public void spawnBatchOutside() throws Exception {
        expect(OPERATIONS, spawnBatches());
    }

    private long spawnBatches() throws Exception {
        return repeat(OPERATIONS / BATCH, () -> sum(BATCH, index -> () -> 1L));
    }

    @Benchmark
    public void spawnOneInTask() throws Exception {
        expect(OPERATIONS, inTask(() -> repeat(OPERATIONS, () -> inTask(() -> 1L))));
    }

    @Benchmark
    public void yielding() throws Exception {
        expect(OPERATIONS, sum(THREADS, index -> () -> repeat(OPERATIONS / THREADS, () -> {
            Thread.yield();
            return 1L;
        })));
    }

    @Benchmark
    public void arrayBlockingQueue() throws Exception {
        pass(new ArrayBlockingQueue<>(64), THREADS / 2);
    }

    @Benchmark
    public void synchronousQueue() throws Exception {
        pass(new SynchronousQueue<>(), 1);
    }

    private void pass(BlockingQueue<Long> queue, int pairs) throws Exception {
        expect(OPERATIONS, sum(2 * pairs, index -> () -> repeat(OPERATIONS / pairs, () -> {
            if (index % 2 == 0) {
                return queue.take();
            }
            queue.put(1L);
            return 0L;
        })));
    }

    @Benchmark
    public void lock() throws Exception {
        ReentrantLock lock = new ReentrantLock();
        long[] count = {0};
        sum(THREADS, index -> () -> repeat(OPERATIONS / THREADS, () -> {
            lock.lock();
            try {
                return count[0]++;
            } finally {
                lock.unlock();
            }
        }));
        expect(OPERATIONS, count[0]);
    }

    /** So many sleep at once that the scheduler sets the pace, and not the length of the sleep. */
    @Benchmark
    public void sleep() throws Exception {
        int sleepers = 10_000;
        expect(OPERATIONS, sum(sleepers, index -> () -> repeat(OPERATIONS / sleepers, () -> {
            Thread.sleep(1);
            return 1L;
        })));
    }
}
