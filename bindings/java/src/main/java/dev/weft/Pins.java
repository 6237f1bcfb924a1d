package dev.weft;

import static java.util.stream.Collectors.joining;

import java.lang.ref.WeakReference;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Executor;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;

/** Java's part in reporting pins: it names the thread on a carrier, and calls the listeners. */
final class Pins {
    private static final int MOST_UNHEARD = 1024;

    /** By the number of the OS thread. The JVM holds each for as long as it is attached. */
    private static final Map<Integer, WeakReference<Thread>> CARRIERS = new ConcurrentHashMap<>();

    private static final List<Consumer<Pin>> LISTENERS = new CopyOnWriteArrayList<>();
    /** A slow listener must not hold up the native reporter, which has to see the next pin while it lasts. */
    private static final Executor TELLER = new ThreadPoolExecutor(
            0,
            1,
            1,
            TimeUnit.SECONDS,
            new LinkedBlockingQueue<>(MOST_UNHEARD),
            work -> Daemons.newThread("weft-pins", work),
            new ThreadPoolExecutor.DiscardPolicy());

    private Pins() {}

    static synchronized void add(Consumer<Pin> listener) {
        if (LISTENERS.isEmpty()) {
            Native.listenToPins(true);
        }
        LISTENERS.add(listener);
    }

    static synchronized void remove(Consumer<Pin> listener) {
        if (LISTENERS.remove(listener) && LISTENERS.isEmpty()) {
            Native.listenToPins(false);
        }
    }

    static void enrolCarrier(int osThread) {
        CARRIERS.values().removeIf(carrier -> carrier.refersTo(null));
        CARRIERS.put(osThread, new WeakReference<>(Thread.currentThread()));
    }

    /** Native code calls this. It returns a name, a NUL and the lines of a stack, or else nothing. */
    @SuppressWarnings("deprecation") // JDK 17 has no threadId.
    static String identify(int osThread) {
        WeakReference<Thread> enrolled = CARRIERS.get(osThread);
        Thread carrier = enrolled == null ? null : enrolled.get();
        if (carrier == null) {
            return "";
        }
        Thread thread = VirtualThreads.mountedOn(carrier);
        String stack = Arrays.stream(thread.getStackTrace()).map(Pins::describe).collect(joining("\n"));
        return (thread.getName().isEmpty() ? "#" + thread.getId() : thread.getName()) + "\0" + stack;
    }

    /** Without the class loader and the module, which some JDKs would add to every line. */
    private static String describe(StackTraceElement frame) {
        return new StackTraceElement(
                        frame.getClassName(), frame.getMethodName(), frame.getFileName(), frame.getLineNumber())
                .toString();
    }

    /** Native code calls this. */
    static void report(String kind, String threadName, String systemCall, String stack, long nanos) {
        Pin pin = new Pin(Pin.Kind.valueOf(kind), threadName, systemCall, stack, Duration.ofNanos(nanos));
        TELLER.execute(() -> LISTENERS.forEach(listener -> {
            try {
                listener.accept(pin);
            } catch (Throwable failure) {
                Failures.reportUncaught(failure);
            }
        }));
    }
}
