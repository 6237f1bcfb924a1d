package bench;

import dev.weft.Weft;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.function.IntFunction;
import org.openjdk.jmh.annotations.BenchmarkMode;
import org.openjdk.jmh.annotations.Fork;
import org.openjdk.jmh.annotations.Measurement;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.annotations.OutputTimeUnit;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;
import org.openjdk.jmh.annotations.Warmup;

/** The same code runs on both executors, each with its defaults, and checks its result. */
@State(Scope.Benchmark)
@BenchmarkMode(Mode.AverageTime)
@OutputTimeUnit(TimeUnit.NANOSECONDS)
@Fork(1)
@Warmup(iterations = 3, time = 500, timeUnit = TimeUnit.MILLISECONDS)
@Measurement(iterations = 5, time = 200, timeUnit = TimeUnit.MILLISECONDS)
public abstract class Workload {
    @Param({"weft", "jdk"})
    public String scheduler;

    ExecutorService executor;

    @Setup
    public void open() {
        executor = isWeft() ? Weft.newThreadPerTaskExecutor() : Executors.newVirtualThreadPerTaskExecutor();
    }

    @TearDown
    public void close() {
        executor.close();
    }

    boolean isWeft() {
        return scheduler.equals("weft");
    }

    /** Starts all the tasks, and then joins them and adds up their results. */
    long sum(int count, IntFunction<Callable<Long>> task) throws InterruptedException, ExecutionException {
        return sumOf(count, index -> executor.submit(task.apply(index)));
    }

    static long sumOf(int count, IntFunction<Future<Long>> start) throws InterruptedException, ExecutionException {
        List<Future<Long>> futures = new ArrayList<>(count);
        for (int i = 0; i < count; i++) {
            futures.add(start.apply(i));
        }
        long sum = 0;
        for (Future<Long> future : futures) {
            sum += future.get();
        }
        return sum;
    }

    long inTask(Callable<Long> body) throws InterruptedException, ExecutionException {
        return executor.submit(body).get();
    }

    /** Calls {@code step} so many times, and adds up its results. */
    static long repeat(int times, Callable<Long> step) throws Exception {
        long sum = 0;
        for (int i = 0; i < times; i++) {
            sum += step.call();
        }
        return sum;
    }

    static void expect(long expected, long actual) {
        if (actual != expected) {
            throw new AssertionError("expected " + expected + ", but got " + actual);
        }
    }
}
