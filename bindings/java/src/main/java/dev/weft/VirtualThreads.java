package dev.weft;

import static java.lang.invoke.MethodType.methodType;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodHandles.Lookup;
import java.lang.reflect.Field;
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

    /**
     * The virtual thread on a carrier, or else the carrier. The JDK has no link in that direction, except that the
     * body of the carrier's continuation has captured its thread.
     */
    static Thread mountedOn(Thread carrier) {
        if (!AVAILABLE) {
            return carrier;
        }
        try {
            Lookup lookup = (Lookup) Native.trustedLookup();
            Class<?> type = Class.forName("jdk.internal.vm.Continuation");
            Object continuation = lookup.findVarHandle(Thread.class, "cont", type).getVolatile(carrier);
            if (continuation != null) {
                Object body = lookup.findVarHandle(type, "target", Runnable.class).get(continuation);
                for (Field field : body.getClass().getDeclaredFields()) {
                    if (Thread.class.isAssignableFrom(field.getType())) {
                        return (Thread) lookup.unreflectVarHandle(field).get(body);
                    }
                }
            }
        } catch (ReflectiveOperationException e) {
            // This JDK keeps it elsewhere, and the report names the carrier.
        }
        return carrier;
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
