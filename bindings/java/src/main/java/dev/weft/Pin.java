package dev.weft;

import java.time.Duration;

/**
 * A task has held its carrier past the threshold, and may still hold it.
 *
 * <p>A Java task's name and stack are read just after that. Both are empty if it had moved on by then.
 *
 * @param kind what the task was doing
 * @param threadName the name of its thread; for a Java thread that has none, {@code #} and its id
 * @param systemCall the one that it was blocked in, such as {@code read}, or else empty
 * @param stack one line for each frame, innermost first: Java's for a Java task, and C's for a native one
 * @param duration how long it had lasted
 * @see Weft#addPinListener
 */
public record Pin(Kind kind, String threadName, String systemCall, String stack, Duration duration) {
    /** What a task that pins its carrier is doing. */
    public enum Kind {
        /** It is blocked in the OS. */
        BLOCKED,
        /** It is a native task, and waits inside a pin region. */
        WAITING,
        /** It computes without yielding. */
        BUSY
    }
}
