package dev.weft.test;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.weft.Pin;
import dev.weft.Weft;
import dev.weft.WeftTask;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import jdk.jfr.consumer.RecordedEvent;
import jdk.jfr.consumer.RecordingStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Each pin here lasts until it has been heard of. */
class PinReportTest {
    private static final String NAME = "culprit \"é\"\n";

    private final CompletableFuture<Pin> heard = new CompletableFuture<>();
    private final Consumer<Pin> listener = pin -> {
        if (pin.threadName().equals(NAME)) {
            heard.complete(pin);
        }
    };

    @AfterEach
    void stopListening() {
        Weft.removePinListener(listener);
    }

    private static <T> T pinUntil(CompletableFuture<T> end) {
        return Weft.builder().name(NAME).spawn(() -> Support.pinned(() -> waitHere(end))).join();
    }

    private static <T> T waitHere(CompletableFuture<T> end) {
        return end.join();
    }

    /** Or else a pin could spend its first 20 ms in linking this code, and be reported from there. */
    @BeforeAll
    static void warmUp() {
        Support.pinned(() -> waitHere(CompletableFuture.completedFuture(0)));
    }

    @Test
    void aListenerHearsOfABlockedTaskWithItsJavaStack() {
        Weft.addPinListener(listener);
        Pin pin = pinUntil(heard);
        assertEquals(Pin.Kind.BLOCKED, pin.kind());
        assertEquals("futex", pin.systemCall());
        assertTrue(pin.stack().contains("PinReportTest.waitHere(PinReportTest.java:"), pin.stack());
        assertTrue(pin.duration().compareTo(Duration.ofMillis(20)) >= 0);
    }

    private Pin computeHere() {
        while (!heard.isDone()) {
            Thread.onSpinWait();
        }
        return heard.join();
    }

    @Test
    void aListenerHearsOfABusyTaskWithItsJavaStack() {
        Weft.addPinListener(listener);
        Pin pin = Weft.builder().name(NAME).spawn(this::computeHere).join();
        assertEquals(Pin.Kind.BUSY, pin.kind());
        assertTrue(pin.stack().contains("PinReportTest.computeHere"), pin.stack());
    }

    @Test
    void aListenerHearsOfANativeTask() {
        Weft.addPinListener(listener);
        ByteBuffer flag = ByteBuffer.allocateDirect(1);
        WeftTask<Long> task = Weft.builder().name(NAME).spawnNative(Support.function("spin_until_set"), flag);
        Pin pin = heard.join();
        flag.put(0, (byte) 1);
        task.join();
        assertTrue(pin.stack().contains("spin_until_set"), pin.stack());
    }

    @Test
    void aRemovedListenerHearsNothing() {
        AtomicBoolean called = new AtomicBoolean();
        Consumer<Pin> removed = pin -> called.compareAndSet(false, pin.threadName().equals(NAME));
        Weft.addPinListener(removed);
        Weft.addPinListener(listener);
        Weft.removePinListener(removed);
        pinUntil(heard);
        assertFalse(called.get());
    }

    @Test
    @Tag("once")
    void aPinIsAFlightRecorderEvent() {
        CompletableFuture<RecordedEvent> recorded = new CompletableFuture<>();
        try (RecordingStream stream = new RecordingStream()) {
            stream.onEvent("dev.weft.Pinned", event -> {
                if (event.getString("threadName").equals(NAME)) {
                    recorded.complete(event);
                }
            });
            stream.startAsync();
            RecordedEvent event = pinUntil(recorded);
            assertTrue(event.getString("stack").contains("PinReportTest.waitHere"), event.toString());
            assertTrue(event.getDuration("pinnedFor").toMillis() >= 20);
        }
    }
}
