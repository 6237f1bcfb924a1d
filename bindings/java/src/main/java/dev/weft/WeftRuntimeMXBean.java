package dev.weft;

/**
 * A runtime's counters, which are all 0 once it is closed. The scheduler counts native threads, and each stretch
 * for which a Java task holds a carrier.
 *
 * @see WeftRuntime#objectName()
 */
public interface WeftRuntimeMXBean {
    /**
     * Tells what Java tasks run on.
     *
     * @return the same as {@link Weft#mode()}
     */
    Weft.Mode getMode();

    /**
     * Counts the carriers.
     *
     * @return how many there are, without spares
     */
    int getCarriers();

    /**
     * Counts the spares.
     *
     * @return how many exist now
     */
    int getSpares();

    /**
     * Tells the cap.
     *
     * @return the most carriers and spares that there can be together
     */
    int getCarrierLimit();

    /**
     * Counts work in hand.
     *
     * @return native threads that have not ended, Java tasks that are running or ready to, and the timeouts that
     *     weft keeps for the rest
     */
    long getLive();

    /**
     * Counts work that has come in.
     *
     * @return how often a native thread was spawned, a Java task became ready, or a timeout was set
     */
    long getScheduled();

    /**
     * Counts switches.
     *
     * @return how often a task has parked, yielded or ended
     */
    long getSwitches();

    /**
     * Counts steals.
     *
     * @return how many tasks one carrier has taken from another
     */
    long getSteals();

    /**
     * Counts pins.
     *
     * @return how often a task has held its carrier past the threshold
     */
    long getPins();
}
