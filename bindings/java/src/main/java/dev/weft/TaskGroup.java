package dev.weft;

import java.util.Objects;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicIntegerFieldUpdater;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.atomic.AtomicReferenceFieldUpdater;
import java.util.stream.Stream;

/**
 * The running tasks of an executor or a runtime, which can be waited for and interrupted together.
 *
 * <p>Members are pushed on a list, and one that leaves only marks itself. Each time that the list has doubled, a
 * newcomer sweeps it. Nothing is counted until the shutdown, so tasks that end share no memory with those that
 * begin.
 */
final class TaskGroup {
    private static final int SWEEP_SLACK = 64;

    // A member's states.
    private static final int INSIDE = 0;
    private static final int COUNTED = 1;
    private static final int LEFT = 2;

    private static final AtomicIntegerFieldUpdater<Member> STATE =
            AtomicIntegerFieldUpdater.newUpdater(Member.class, "state");
    private static final AtomicReferenceFieldUpdater<Member, Member> NEXT =
            AtomicReferenceFieldUpdater.newUpdater(Member.class, Member.class, "next");

    /** One task's place in the group, and through {@code outer} in the groups around it. */
    final class Member {
        private final Member outer;
        volatile int state;
        /** Null once it has left, and in the member that seals the list. */
        private WeftTask<?> task;
        /**
         * A sweep only ever skips members that have left, so a stale value still leads to all the rest. Whoever
         * reads a newer one also sees what those members did.
         */
        volatile Member next;
        /** One more than that of the member before. It may wrap around. */
        private int number;

        private Member(WeftTask<?> task, Member outer) {
            this.task = task;
            this.outer = outer;
        }

        void leave() {
            task = null;
            if (STATE.getAndSet(this, LEFT) == COUNTED) {
                stragglers.leave();
            }
            if (outer != null) {
                outer.leave();
            }
        }
    }

    private final TaskGroup parent;
    /** Heads the list once the group is shut down. */
    private final Member seal = new Member(null, null);

    private final AtomicReference<Member> newest = new AtomicReference<>();
    private final AtomicBoolean sweeping = new AtomicBoolean();
    /** The number of the member that is to sweep next. A stale value only moves the sweep. */
    private int nextSweep = SWEEP_SLACK;
    /** The members that the shutdown found inside. */
    private final Gate stragglers = new Gate();

    /** Each member is also one of {@code parent}, unless that is null. */
    TaskGroup(TaskGroup parent) {
        this.parent = parent;
    }

    Member enter(WeftTask<?> task) {
        Member member = new Member(task, parent == null ? null : parent.enter(task));
        Member before;
        do {
            before = newest.get();
            if (before == seal) {
                member.leave();
                throw new RejectedExecutionException("the executor or runtime has been closed: use an open one");
            }
            NEXT.lazySet(member, before);
            member.number = before == null ? 0 : before.number + 1;
        } while (!newest.compareAndSet(before, member));
        if (member.number - nextSweep >= 0 && sweeping.compareAndSet(false, true)) {
            nextSweep = member.number + sweepBehind(member) + SWEEP_SLACK;
            sweeping.set(false);
        }
        return member;
    }

    /** Refuses all who come later. */
    void shutdown() {
        synchronized (seal) {
            if (isShutdown()) {
                return;
            }
            do {
                seal.next = newest.get();
            } while (!newest.compareAndSet(seal.next, seal));
            for (Member member = seal.next; member != null; member = member.next) {
                stragglers.enter();
                if (!STATE.compareAndSet(member, INSIDE, COUNTED)) {
                    stragglers.leave();
                }
            }
            stragglers.close();
        }
    }

    void shutdownNow() {
        shutdown();
        tasks().forEach(WeftTask::interrupt);
    }

    boolean isShutdown() {
        return newest.get() == seal;
    }

    boolean isTerminated() {
        return stragglers.isDrained();
    }

    boolean awaitTermination(long timeout, TimeUnit unit) throws InterruptedException {
        return stragglers.awaitDrained(timeout, unit);
    }

    /** Waits for the tasks. If the caller is interrupted, so are they. */
    void close() {
        shutdown();
        stragglers.closeAndDrain(this::shutdownNow);
    }

    /** All that are inside, and perhaps some that have just left. */
    Stream<WeftTask<?>> tasks() {
        return Stream.iterate(newest.get(), Objects::nonNull, member -> member.next)
                .<WeftTask<?>>map(member -> member.task)
                .filter(Objects::nonNull);
    }

    /** Returns how many are left. */
    private static int sweepBehind(Member first) {
        int kept = 0;
        Member last = first;
        for (Member member = first.next; member != null; member = member.next) {
            if (member.state != LEFT) {
                if (last.next != member) {
                    NEXT.lazySet(last, member);
                }
                last = member;
                kept++;
            }
        }
        last.next = null;
        return kept;
    }
}
