package dev.weft;

/** What a Java task needs of the thread under it, in either mode. */
interface TaskThread {
    void start();

    /** An interrupt that comes before the start is kept for the task, and one after the end reaches nobody. */
    void interrupt();

    /** A virtual thread, which does both by itself. */
    record Virtual(Thread thread, Container container) implements TaskThread {
        @Override
        public void start() {
            container.start(thread);
        }

        @Override
        public void interrupt() {
            thread.interrupt();
        }
    }
}
