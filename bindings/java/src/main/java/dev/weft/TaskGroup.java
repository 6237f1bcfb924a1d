package dev.weft;

import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;

/**
 * The running tasks of an executor or a runtime, which can be waited for and interrupted together.
 *
 * <p>Members are pushed on a list, and one that leaves only forgets its task. When most have left, a newcomer
 * sweeps them out. That is cheaper than a concurrent set, and takes no lock.
 */
final class TaskGroup {
    private static final int SWEEP_SLACK = 64;

    /** One task's place in the group, and through {@code outer} in the groups around it. */
    final class Member {
        private final Member outer;
        private volatile WeftTask<?> task;
        /** A sweep only ever skips members that have left, so a stale value still leads to all the rest. */
        private Member next;

        private Member(WeftTask<?> task, Member outer) {
            this.task = task;
            this.outer = outer;
        }

        void leave() {
            task = null;
            gate.leave();
            if (outer != null) {
                outer.leave();
            }
        }
    }

    private final TaskGroup parent;
    private final Gate gate = new Gate();
    private final AtomicReference<Member> newest = new AtomicReference<>();
    private final AtomicBoolean sweeping = new AtomicBoolean();
    /** About how long the list is. A lost update only moves the next sweep. */
    private long listed;

    private volatile boolean interrupted;

    /** Each member is also one of {@code parent}, unless that is null. */
    TaskGroup(TaskGroup parent) {
        this.parent = parent;
    }

    Gate gate() {
        return gate;
    }

    Member enter(WeftTask<?> task) {
        Member member = new Member(task, parent == null ? null : parent.enter(task));
        if (!gate.enter()) {
            if (member.outer != null) {
                member.outer.leave();
            }
            throw new RejectedExecutionException("the executor or runtime has been closed: use an open one");
        }
        do {
            member.next = newest.get();
        } while (!newest.compareAndSet(member.next, member));
        // Either this sees the flag, or interruptAll sees the member.
        if (interrupted) {
            task.interrupt();
        }
        if (++listed > 2 * gate.inside() + SWEEP_SLACK && sweeping.compareAndSet(false, true)) {
            sweep();
            sweeping.set(false);
        }
        return member;
    }

    /** The gate must be closed. */
    void interruptAll() {
        interrupted = true;
        for (Member member = newest.get(); member != null; member = member.next) {
            WeftTask<?> task = member.task;
            if (task != null) {
                task.interrupt();
            }
        }
    }

    /** Waits for the tasks. If the caller is interrupted, so are they. */
    void close() {
        gate.closeAndDrain(this::interruptAll);
    }

    private void sweep() {
        long kept = 1;
        Member last = newest.get();
        for (Member member = last.next; member != null; member = member.next) {
            if (member.task != null) {
                last.next = member;
                last = member;
                kept++;
            }
        }
        last.next = null;
        listed = kept;
    }
}
