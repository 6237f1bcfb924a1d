package dev.weft;

/** Reads a native runtime's counters, in the order that {@link Native#stats} has them. */
record Counters(JobQueue jobs) implements WeftRuntimeMXBean {
    @Override
    public Weft.Mode getMode() {
        return Weft.mode();
    }

    @Override
    public int getCarriers() {
        return (int) jobs.stat(0);
    }

    @Override
    public int getSpares() {
        return (int) jobs.stat(1);
    }

    @Override
    public int getCarrierLimit() {
        return (int) jobs.stat(2);
    }

    @Override
    public long getLive() {
        return Math.max(0, jobs.stat(3) - jobs.services());
    }

    @Override
    public long getScheduled() {
        return jobs.stat(4);
    }

    @Override
    public long getSwitches() {
        return jobs.stat(5);
    }

    @Override
    public long getSteals() {
        return jobs.stat(6);
    }

    @Override
    public long getPins() {
        return jobs.stat(7);
    }
}
