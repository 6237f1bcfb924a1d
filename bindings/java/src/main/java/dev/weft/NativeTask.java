package dev.weft;

import static java.lang.invoke.MethodType.methodType;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles.Lookup;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.concurrent.Executor;

/** A C function on a weft thread. When it returns, the thread queues a job that completes this future. */
final class NativeTask extends WeftTask<Long> {
    static {
        if (!checksJni()) {
            Native.reportOverflows();
        }
    }

    private final JobQueue jobs;
    private final String name;
    private final long function;
    private final long argument;
    /** What {@link #argument} points into. The job table holds this task, and so the buffer, until the end. */
    private ByteBuffer buffer;
    private int slot;
    /** 0 until the thread is spawned. */
    private volatile long thread;

    NativeTask(WeftRuntime runtime, String name, long function, long argument, ByteBuffer buffer) {
        super(runtime.tasks());
        this.jobs = runtime.jobs();
        this.name = name;
        this.function = function;
        this.argument = argument;
        this.buffer = buffer;
    }

    /** Such a JVM warns of any SIGSEGV handler but its own, even of one that passes its faults on. */
    private static boolean checksJni() {
        try {
            // RuntimeMXBean has the same list, but takes longer to load than the rest of weft.
            Class<?> vm = Class.forName("jdk.internal.misc.VM");
            MethodHandle arguments = ((Lookup) Native.trustedLookup())
                    .findStatic(vm, "getRuntimeArguments", methodType(String[].class));
            List<String> flags = List.of((String[]) arguments.invokeExact());
            return flags.contains("-Xcheck:jni") || flags.contains("-XX:+CheckJNICalls");
        } catch (Throwable unknown) {
            return true;
        }
    }

    private void finish() {
        buffer = null;
        try {
            succeed(Native.result(slot));
        } finally {
            ended();
        }
    }

    @Override
    void launch() {
        slot = Native.reserve();
        thread = jobs.spawn(slot, name, function, argument, this::finish);
        // A cancel that came first found no thread.
        if (isCancelled()) {
            stop(true);
        }
    }

    @Override
    void stop(boolean evenIfRunning) {
        Native.cancel(thread, evenIfRunning);
    }

    @Override
    void interrupt() {
        cancel(true);
    }

    /** {@link #finish} runs on a bare carrier, where the user's code must not wait or leave thread-locals. */
    @Override
    Executor dependents() {
        return dependent -> Weft.builder().newTaskThread(dependent, Container.ROOT).start();
    }
}
