package dev.weft;

import static java.lang.invoke.MethodType.methodType;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles.Lookup;
import java.util.AbstractSet;
import java.util.Iterator;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Stream;

/**
 * Where thread dumps find a task's virtual thread.
 *
 * <p>The JDK puts each one in the concurrent set of some container, which is much of the cost of a short task.
 * An executor lists its tasks anyway, so it gets a container whose set is a view of that list.
 */
final class Container {
    /** The one that {@link Thread#start} uses. */
    static final Container ROOT = new Container(null);

    private record Access(MethodHandle create, MethodHandle setThreads, MethodHandle start) {}

    /** Null if this JVM has no such containers. */
    private static final Access ACCESS = VirtualThreads.AVAILABLE ? probe() : null;

    /** The JDK forgets it once neither this nor a thread refers to it. */
    private final Object shared;

    private Container(Object shared) {
        this.shared = shared;
    }

    static Container listing(TaskGroup group) {
        if (ACCESS == null) {
            return ROOT;
        }
        try {
            Object shared = ACCESS.create.invoke("dev.weft.TaskExecutor");
            ACCESS.setThreads.invoke(shared, new View(group));
            return new Container(shared);
        } catch (Throwable e) {
            throw Failures.unchecked(e);
        }
    }

    void start(Thread thread) {
        if (shared == null) {
            thread.start();
            return;
        }
        try {
            ACCESS.start.invokeExact(shared, thread);
        } catch (Throwable e) {
            throw Failures.unchecked(e);
        }
    }

    private static Access probe() {
        try {
            Lookup lookup = (Lookup) Native.trustedLookup();
            Class<?> type = Class.forName("jdk.internal.vm.SharedThreadContainer");
            return new Access(
                    lookup.findStatic(type, "create", methodType(type, String.class)),
                    lookup.findSetter(type, "virtualThreads", Set.class),
                    lookup.findVirtual(type, "start", methodType(void.class, Thread.class))
                            .asType(methodType(void.class, Object.class, Thread.class)));
        } catch (ReflectiveOperationException e) {
            return null;
        }
    }

    private static final class View extends AbstractSet<Thread> {
        private final TaskGroup group;

        View(TaskGroup group) {
            this.group = group;
        }

        @Override
        public boolean add(Thread thread) {
            return true;
        }

        @Override
        public boolean remove(Object thread) {
            return true;
        }

        @Override
        public Stream<Thread> stream() {
            return group.tasks().map(WeftTask::virtualThread).filter(Objects::nonNull);
        }

        @Override
        public Iterator<Thread> iterator() {
            return stream().iterator();
        }

        @Override
        public int size() {
            return (int) stream().count();
        }
    }
}
