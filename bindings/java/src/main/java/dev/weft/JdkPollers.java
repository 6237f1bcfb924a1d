package dev.weft;

import static java.lang.invoke.MethodType.methodType;

import java.io.IOException;
import java.io.InputStream;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles.Lookup;
import java.lang.invoke.VarHandle;
import java.util.Map;
import java.util.concurrent.Executor;
import java.util.function.Supplier;

/** The way into {@code sun.nio.ch.Poller}, as JDK 25 has it on Linux. */
record JdkPollers(
        Object[] readers,
        Object[] writers,
        Class<?> virtualThread,
        VarHandle waiters,
        MethodHandle setWaiters,
        MethodHandle schedulerOf,
        MethodHandle newPoller,
        MethodHandle newSwitch,
        MethodHandle descriptor,
        MethodHandle poll) {

    /** Null if this JVM polls in another way. */
    static final JdkPollers ACCESS = VirtualThreads.AVAILABLE && Runtime.version().feature() == 25 ? probe() : null;

    private static JdkPollers probe() {
        try (InputStream bytes = JdkPollers.class.getResourceAsStream("PollerSwitch.bin")) {
            if (bytes == null) {
                return null;
            }
            Lookup lookup = (Lookup) Native.trustedLookup();
            Class<?> type = Class.forName("sun.nio.ch.Poller");
            Class<?> holder = Class.forName("sun.nio.ch.Poller$Pollers");
            Class<?> epoll = Class.forName("sun.nio.ch.EPollPoller");
            Class<?> virtual = Class.forName("java.lang.VirtualThread");
            Class<?> replacement = lookup.in(type).defineHiddenClass(bytes.readAllBytes(), true).lookupClass();
            Object all = lookup.findStaticVarHandle(type, "POLLERS", holder).get();
            return new JdkPollers(
                    (Object[]) lookup.findVarHandle(holder, "readPollers", type.arrayType()).get(all),
                    (Object[]) lookup.findVarHandle(holder, "writePollers", type.arrayType()).get(all),
                    virtual,
                    lookup.findVarHandle(type, "map", Map.class),
                    lookup.findSetter(type, "map", Map.class),
                    lookup.findGetter(virtual, "scheduler", Executor.class)
                            .asType(methodType(Object.class, Thread.class)),
                    lookup.findConstructor(epoll, methodType(void.class, boolean.class, boolean.class)),
                    lookup.findConstructor(replacement, methodType(void.class, Supplier.class)),
                    lookup.findVirtual(type, "fdVal", methodType(int.class)),
                    lookup.findVirtual(type, "poll", methodType(int.class, int.class))
                            .asType(methodType(int.class, Object.class, int.class)));
        } catch (ReflectiveOperationException | IOException | LinkageError e) {
            return null;
        }
    }

    /** Makes {@code poller} use the same table of waiting threads as {@code original}, and returns it. */
    Object beside(Object original, Object poller) throws Throwable {
        setWaiters.invoke(poller, waiters.get(original));
        return poller;
    }
}
