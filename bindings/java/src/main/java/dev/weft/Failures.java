package dev.weft;

/** What to do with an exception that the caller cannot declare. */
final class Failures {
    private Failures() {}

    /** For what a method handle throws, when its method declares nothing. */
    static RuntimeException unchecked(Throwable failure) {
        if (failure instanceof Error error) {
            throw error;
        }
        return failure instanceof RuntimeException exception ? exception : new IllegalStateException(failure);
    }

    /** Does what the JVM does when an exception ends a thread. */
    static void reportUncaught(Throwable failure) {
        Thread thread = Thread.currentThread();
        try {
            thread.getUncaughtExceptionHandler().uncaughtException(thread, failure);
        } catch (Throwable ignored) {
            // The contract of UncaughtExceptionHandler is that what it throws is ignored.
        }
    }
}
