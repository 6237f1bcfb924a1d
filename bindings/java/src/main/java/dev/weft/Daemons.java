package dev.weft;

/** Makes weft's own platform threads, which keep nothing of whoever happened to need them first. */
final class Daemons {
    private Daemons() {}

    static Thread newThread(String name, Runnable work) {
        Thread thread = new Thread(null, work, name, 0, false);
        thread.setDaemon(true);
        thread.setContextClassLoader(ClassLoader.getSystemClassLoader());
        return thread;
    }
}
