package dev.weft;

import static java.lang.invoke.MethodType.methodType;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodHandles.Lookup;
import java.util.concurrent.Executor;
import java.util.concurrent.ThreadFactory;

/** Makes the JDK's virtual threads with a scheduler of our own, for which the JDK has no public API. */
final class VirtualThreads {
    /** From an {@link Executor} to a {@link ThreadFactory}, or null if this JVM cannot do it. */
    private static final MethodHandle NEW_FACTORY = probe();

    static final boolean AVAILABLE = NEW_FACTORY != null;

    private VirtualThreads() {}

    static ThreadFactory factory(Executor scheduler) {
        try {
            return (ThreadFactory) NEW_FACTORY.invoke(scheduler);
        } catch (Throwable e) {
            throw Failures.unchecked(e);
        }
    }

    private static MethodHandle probe() {
        if (Runtime.version().feature() < 21) {
            return null;
        }
        try {
            Lookup lookup = (Lookup) Native.trustedLookup();
            Class<?> builder = Class.forName("java.lang.ThreadBuilders$VirtualThreadBuilder");
            MethodHandle newFactory = MethodHandles.filterReturnValue(
                    lookup.findConstructor(builder, methodType(void.class, Executor.class)),
                    lookup.findVirtual(builder, "factory", methodType(ThreadFactory.class)));
            // A JVM without continuations has the constructor, but refuses the call.
            newFactory.invoke((Executor) Runnable::run);
            // The JVM's socket pollers inherit the scheduler of whoever initializes them. They serve the whole
            // process, so that must not be a thread of ours.
            Class.forName("sun.nio.ch.Poller");
            return newFactory;
        } catch (ReflectiveOperationException | UnsupportedOperationException e) {
            return null;
        } catch (Throwable e) {
            throw Failures.unchecked(e);
        }
    }
}
