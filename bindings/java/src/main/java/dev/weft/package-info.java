/**
 * Runs Java tasks and native tasks on weft's carriers.
 *
 * <p>{@link dev.weft.Weft} is the way in. Every class here may be used by several threads at once, and a
 * {@code null} argument gives a {@link java.lang.NullPointerException} that names it.
 */
package dev.weft;
