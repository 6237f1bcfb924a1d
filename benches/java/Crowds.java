package bench;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.TimeUnit;
import org.openjdk.jmh.annotations.AuxCounters;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.BenchmarkMode;
import org.openjdk.jmh.annotations.Measurement;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.annotations.OutputTimeUnit;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.Warmup;

/** Bursts, each timed once in a new JVM, so that no spare or heap is left from an earlier one. */
@BenchmarkMode(Mode.SingleShotTime)
@OutputTimeUnit(TimeUnit.MILLISECONDS)
@Warmup(iterations = 0)
@Measurement(iterations = 1)
public class Crowds extends Workload {
    @AuxCounters(AuxCounters.Type.EVENTS)
    @State(Scope.Thread)
    public static class Memory {
        public long peakMegabytes;
    }

    /** A stack walk calls back through native code, and no JDK can unmount a thread from under a native frame. */
    @Benchmark
    public void pinned() throws Exception {
        expect(64, sum(64, index -> () -> StackWalker.getInstance().walk(frames -> nap(100))));
    }

    @Benchmark
    public void millionSleepers(Memory memory) throws Exception {
        expect(1_000_000, sum(1_000_000, index -> () -> nap(1000)));
        String status = Files.readString(Path.of("/proc/self/status"));
        memory.peakMegabytes = Long.parseLong(status.replaceAll("(?s).*VmHWM:\\s*(\\d+).*", "$1")) / 1024;
    }

    private static long nap(long millis) {
        try {
            Thread.sleep(millis);
            return 1;
        } catch (InterruptedException e) {
            return 0;
        }
    }
}
