package dev.weft.test;

import dev.weft.NativeCallback;
import dev.weft.NativeLibrary;
import dev.weft.Weft;
import dev.weft.WeftRuntime;
import dev.weft.WeftTask;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.DatagramPacket;
import java.net.DatagramSocket;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Supplier;

/** What {@link ProcessTest} runs in JVMs of their own. The argument names a method. */
final class Programs {
    private Programs() {}

    public static void main(String[] args) throws Exception {
        System.out.println(Programs.class.getDeclaredMethod(args[0]).invoke(null));
    }

    static Object fibonacci() {
        return Weft.mode() + " " + Weft.spawn(() -> Support.fibonacci(12)).join();
    }

    static Object failTwice() {
        List<String> messages = new ArrayList<>();
        for (int i = 0; i < 2; i++) {
            try {
                Weft.spawn(() -> 1);
            } catch (UnsatisfiedLinkError | IllegalStateException e) {
                messages.add(e.getMessage());
            }
        }
        return messages.get(0).replaceAll("\\d", "").equals(messages.get(1).replaceAll("\\d", "")) ? messages.get(0) : "";
    }

    static Object leaveTasksRunning() throws InterruptedException {
        CountDownLatch started = new CountDownLatch(2);
        Weft.spawnNative(Support.function("nap"), Long.MAX_VALUE);
        Weft.spawn(() -> {
            started.countDown();
            return Support.blockForever();
        });
        Weft.spawn(() -> {
            for (started.countDown(); ; ) {
                Thread.yield();
            }
        });
        started.await();
        return "done";
    }

    static Object exitFromATask() {
        return Weft.spawn(() -> {
                    System.exit(7);
                    return null;
                })
                .join();
    }

    static Object everyNativeMethod() {
        try (WeftRuntime runtime = WeftRuntime.create(2);
                NativeCallback failing = NativeCallback.of(n -> 1 / (n - 10))) {
            for (int i = 0; i < 100; i++) {
                runtime.builder().name("n").spawnNative(Support.function("first_byte"), ByteBuffer.allocateDirect(1));
                Weft.spawnNative(Support.function("sum_of_callback"), failing.handle()).join();
            }
            runtime.builder().spawnNative(Support.function("nap"), Long.MAX_VALUE).cancel(true);
            pin();
            CountDownLatch later = new CountDownLatch(1);
            var waiter = Weft.spawn(() -> later.await(1, TimeUnit.DAYS));
            Weft.spawn(() -> {
                Thread.yield();
                Thread.sleep(10);
                later.countDown();
                return null;
            });
            waiter.join();
            Support.function("missing");
        } catch (IllegalArgumentException expected) {
            return Weft.spawn(() -> Support.fibonacci(12)).join();
        }
        return null;
    }

    static Object usersLibraryFirst() throws ReflectiveOperationException {
        // By reflection, because newer compilers warn of the call and older ones of suppressing that.
        System.class.getMethod("load", String.class).invoke(null, System.getProperty("test.tasks"));
        return Weft.spawnNative(Support.function("self"), 0).join() != 0;
    }

    static Object overflow() {
        return Weft.builder().name("digger").spawnNative(Support.function("overflow"), 1).join();
    }

    /** Listeners hear of a pin after it has been printed. */
    static Object pin() {
        CompletableFuture<String> heard = new CompletableFuture<>();
        Weft.addPinListener(pin -> {
            if (pin.threadName().equals("culprit")) {
                heard.complete("done");
            }
        });
        Supplier<String> wait = heard::join;
        return Weft.builder().name("culprit").spawn(() -> Support.pinned(wait)).join();
    }

    /** Each collection has millions of objects to move, and so holds the carriers for far longer than a pin. */
    static Object collectGarbage() {
        Object[] ballast = null;
        for (int i = 0; i < 5_000_000; i++) {
            ballast = new Object[] {ballast};
        }
        AtomicBoolean stop = new AtomicBoolean();
        AtomicLong turns = new AtomicLong();
        try (WeftRuntime runtime = WeftRuntime.create(1)) {
            runtime.builder().spawn(new Callable<Object>() {
                @Override
                public Object call() {
                    turns.incrementAndGet();
                    return stop.get() ? null : runtime.builder().spawn(this);
                }
            });
            Support.await(() -> turns.get() > 100_000);
            runtime.objectName();
            long before = runtime.counters().getPins();
            for (int i = 0; i < 5; i++) {
                long seen = turns.get();
                Support.await(() -> turns.get() > seen);
                System.gc();
            }
            stop.set(true);
            return ballast.length + " " + (runtime.counters().getPins() - before);
        }
    }

    /** A task is the first to wait on a socket, and so would leave the JVM's pollers on its runtime. */
    static Object pollersStayOffTheCarriers() throws Exception {
        try (ServerSocket listener = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
                WeftRuntime runtime = WeftRuntime.create(1)) {
            runtime.builder().spawn(() -> acceptOne(listener)).join();
            Support.await(() -> runtime.counters().getLive() == 0);
            long before = runtime.counters().getScheduled();
            Support.jdkExecutor().submit(() -> acceptOne(listener)).get();
            return runtime.counters().getScheduled() - before;
        }
    }

    /** JDK 25 polls sockets on its own scheduler, whose one worker is held up here. */
    static Object socketsOutliveAPinnedJdkScheduler() throws Exception {
        CountDownLatch pinned = new CountDownLatch(1);
        AtomicBoolean stop = new AtomicBoolean();
        Support.jdkExecutor().submit(() -> Support.pinned(() -> {
            pinned.countDown();
            Support.await(stop::get);
            return null;
        }));
        pinned.await();
        try (ServerSocket listener = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            for (int i = 0; i < 3; i++) {
                Weft.spawn(() -> acceptOne(listener)).join();
            }
            Support.await(() -> WeftRuntime.getDefault().counters().getLive() == 0);
            stop.set(true);
            Support.jdkExecutor().submit(() -> acceptOne(listener)).get();
            return "accepted";
        }
    }

    /** More tasks are pinned in a socket wait than there can be spares. */
    static Object pinnedSocketWaitsEndWithoutACarrier() throws Exception {
        var counters = WeftRuntime.getDefault().counters();
        try (DatagramSocket sender = new DatagramSocket(0, InetAddress.getLoopbackAddress())) {
            List<DatagramSocket> sockets = new ArrayList<>();
            List<WeftTask<Object>> tasks = new ArrayList<>();
            while (sockets.size() < counters.getCarrierLimit() + 10) {
                DatagramSocket socket = new DatagramSocket(0, InetAddress.getLoopbackAddress());
                sockets.add(socket);
                tasks.add(Weft.spawn(() -> Support.pinned(() -> receiveAndClose(socket))));
            }
            Support.await(() -> counters.getPins() >= counters.getCarrierLimit());
            for (DatagramSocket socket : sockets) {
                sender.send(new DatagramPacket(new byte[1], 1, socket.getLocalSocketAddress()));
            }
            tasks.forEach(WeftTask::join);
            return "received";
        }
    }

    private static Object receiveAndClose(DatagramSocket socket) {
        try (socket) {
            socket.receive(new DatagramPacket(new byte[1], 1));
            return null;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static Object acceptOne(ServerSocket listener) throws IOException {
        Thread acceptor = Thread.currentThread();
        new Thread(() -> {
                    Support.await(() -> acceptor.getState() == Thread.State.WAITING);
                    try {
                        new Socket(listener.getInetAddress(), listener.getLocalPort()).close();
                    } catch (IOException e) {
                        throw new UncheckedIOException(e);
                    }
                })
                .start();
        listener.accept().close();
        return null;
    }

    static Object secondClassLoader() throws Exception {
        URL[] path = {
            Path.of(System.getProperty("test.jar")).toUri().toURL(),
            Programs.class.getProtectionDomain().getCodeSource().getLocation()
        };
        Weft.spawnNative(Support.function("twice"), 1).join();
        Support.await(() -> WeftRuntime.getDefault().counters().getLive() == 0);
        WeftRuntime.getDefault().objectName();
        long before = WeftRuntime.getDefault().counters().getScheduled();
        try (URLClassLoader loader = new URLClassLoader(path, ClassLoader.getPlatformClassLoader())) {
            var inside = loader.loadClass(Programs.class.getName()).getDeclaredMethod("inSecondClassLoader");
            inside.setAccessible(true);
            return inside.invoke(null) + " " + (WeftRuntime.getDefault().counters().getScheduled() - before);
        }
    }

    static Object inSecondClassLoader() {
        long absolute = Weft.spawnNative(NativeLibrary.open("libc.so.6").find("labs"), -5).join();
        try {
            return Support.function("twice");
        } catch (IllegalArgumentException e) {
            return Weft.spawn(() -> Support.fibonacci(12)).join() + " " + absolute + " "
                    + e.getMessage().contains("another copy") + " " + WeftRuntime.getDefault().objectName();
        }
    }
}
