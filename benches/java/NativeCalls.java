package bench;

import dev.weft.NativeLibrary;
import dev.weft.Weft;
import java.nio.file.Path;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.OperationsPerInvocation;
import org.openjdk.jmh.annotations.Setup;

/** A native task, beside a virtual thread of the JDK's that calls the same function through JNI. */
@OperationsPerInvocation(NativeCalls.BATCH * NativeCalls.BATCHES)
public class NativeCalls extends Workload {
    static final int BATCH = 1000;
    static final int BATCHES = 40;

    private long function;

    private static native long twice(long value);

    @Setup
    public void load() {
        Path library = Path.of(System.getProperty("bench.library")).toAbsolutePath();
        if (isWeft()) {
            function = NativeLibrary.open(library).find("twice");
        } else {
            System.load(library.toString());
        }
    }

    @Benchmark
    public void nativeInTask() throws Exception {
        expect(2 * BATCH * BATCHES, inTask(this::batches));
    }

    @Benchmark
    public void nativeOutside() throws Exception {
        expect(2 * BATCH * BATCHES, batches());
    }

    private long batches() throws Exception {
        return repeat(BATCHES, () -> isWeft()
                ? sumOf(BATCH, index -> Weft.spawnNative(function, 1))
                : sum(BATCH, index -> () -> twice(1)));
    }
}
