package dev.weft;

import jdk.jfr.Category;
import jdk.jfr.Description;
import jdk.jfr.Event;
import jdk.jfr.FlightRecorder;
import jdk.jfr.FlightRecorderListener;
import jdk.jfr.Label;
import jdk.jfr.Name;
import jdk.jfr.StackTrace;
import jdk.jfr.Timespan;

/** Turns pins into JFR events, from the time that the flight recorder is first used. */
final class PinRecorder implements FlightRecorderListener {
    /** JFR's own thread and stack would be those of the listener. */
    @Name("dev.weft.Pinned")
    @Label("Carrier Pinned")
    @Description("A task has held its carrier past the threshold")
    @Category("weft")
    @StackTrace(false)
    static final class Pinned extends Event {
        @Label("Kind")
        String kind;

        @Label("Thread Name")
        String threadName;

        @Label("System Call")
        String systemCall;

        @Label("Stack")
        String stack;

        @Label("Pinned For")
        @Timespan
        long pinnedFor;
    }

    static void install() {
        FlightRecorder.addListener(new PinRecorder());
    }

    @Override
    public void recorderInitialized(FlightRecorder recorder) {
        FlightRecorder.register(Pinned.class);
        Pins.add(PinRecorder::record);
    }

    private static void record(Pin pin) {
        Pinned event = new Pinned();
        event.kind = pin.kind().name();
        event.threadName = pin.threadName();
        event.systemCall = pin.systemCall();
        event.stack = pin.stack();
        event.pinnedFor = pin.duration().toNanos();
        event.commit();
    }
}
