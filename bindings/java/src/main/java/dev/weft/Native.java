// Generated from src/jni/natives.rs by `cargo build`. Do not edit.
package dev.weft;

/** The native library's entry points. */
final class Native {
    /** It changes when any declaration here does. */
    static final int VERSION = -709031037;

    private Native() {}

    /** How many jobs can be queued at once. */
    static final int SLOT_COUNT = 1 << 26;

    /** Stands for no job. */
    static final int NO_SLOT = -1;

    /** The VERSION that the library was built with. */
    static native int version();

    /** Tells the library which classes to call. It comes before all that follows. */
    static native void initialize(Class<?> jobs, Class<?> callbacks, Class<?> pins);

    /** Starts or stops the calls to Pins.report. */
    static native void listenToPins(boolean wanted);

    /** The JDK's own MethodHandles.Lookup, which no module boundary stops. */
    static native Object trustedLookup();

    /** Puts weft's SIGSEGV handler before the JVM's, to name a native task that overflows its stack. */
    static native void reportOverflows();

    /** The default runtime, which it starts if need be. */
    static native long defaultRuntime();

    /** Starts a runtime. */
    static native long newRuntime(int carriers);

    /** Cancels a runtime's native threads, waits for them and for its jobs, and frees it. */
    static native void freeRuntime(long runtime);

    /** Whether the caller is on one of the runtime's carriers. */
    static native boolean isInside(long runtime);

    /** A free slot. */
    static native int reserve();

    /** Gives back a slot that was reserved, and is empty and not queued. */
    static native void unreserve(int slot);

    /** Queues the job in a slot. One that may be a yield goes to the back. */
    static native void submit(long runtime, int slot, boolean mayBeYield);

    /** Queues the job in a slot after some time, and returns a handle for cancelAlarm. */
    static native long setAlarm(long runtime, int slot, long nanos);

    /** True if the job will now never be queued, which leaves its slot to the caller. */
    static native boolean cancelAlarm(long runtime, long alarm);

    /** Ends the job under the caller, and schedules until there is another. NO_SLOT means leave Java. */
    static native int next(int ended);

    /** As next, but first queues the job again, in the same slot. The runtime is the default one. */
    static native int again(long runtime, int slot);

    /** A name that must be given to one call of spawn. */
    static native long newName(String name);

    /** Starts a native thread that queues the job in a slot as it ends, and returns its handle. The name may be 0. */
    static native long spawn(long runtime, int slot, long name, long function, long argument);

    /** A function for spawn, which ends once the descriptor that is its argument may be readable. */
    static native long readabilityWaiter();

    /** What the native task that queued the job in a slot returned. */
    static native long result(int slot);

    /** Cancels a native thread. A handle that is stale, or 0, is ignored. */
    static native void cancel(long thread, boolean evenIfRunning);

    /** Where a direct buffer begins. */
    static native long addressOf(java.nio.ByteBuffer buffer);

    /** Loads a shared library for good. */
    static native long openLibrary(String name);

    /** The address of a library's symbol. */
    static native long findSymbol(long library, String symbol);

    /** A runtime's counters, in the order of the fields of weft_stats. */
    static native long[] stats(long runtime);
}
