package dev.weft;

import static java.lang.invoke.MethodType.methodType;

import java.lang.Thread.UncaughtExceptionHandler;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles.Lookup;
import java.lang.invoke.VarHandle;

/** What code can leave behind on a platform thread, apart from the interrupt flag. */
record ThreadState(
        Object locals,
        Object inheritableLocals,
        String name,
        int priority,
        ClassLoader classLoader,
        UncaughtExceptionHandler handler) {
    private static final VarHandle LOCALS;
    private static final VarHandle INHERITABLE_LOCALS;
    private static final MethodHandle INHERIT;
    private static final MethodHandle RELEASE_JDK_LOCALS;

    static {
        try {
            Lookup lookup = (Lookup) Native.trustedLookup();
            Class<?> map = Class.forName("java.lang.ThreadLocal$ThreadLocalMap");
            LOCALS = lookup.findVarHandle(Thread.class, "threadLocals", map);
            INHERITABLE_LOCALS = lookup.findVarHandle(Thread.class, "inheritableThreadLocals", map);
            INHERIT = lookup.findStatic(ThreadLocal.class, "createInheritedMap", methodType(map, map))
                    .asType(methodType(Object.class, Object.class));
            Class<?> terminating = Class.forName("jdk.internal.misc.TerminatingThreadLocal");
            RELEASE_JDK_LOCALS = lookup.findStatic(terminating, "threadTerminated", methodType(void.class));
        } catch (ReflectiveOperationException e) {
            throw new UnsupportedOperationException(
                    "weft cannot keep tasks apart on this JVM: use an OpenJDK build of 17, 21 or 25", e);
        }
    }

    /** What a thread that the caller created now would begin with. The name may be null. */
    static ThreadState forChild(String name, UncaughtExceptionHandler handler) {
        Thread parent = Thread.currentThread();
        Object inheritable = INHERITABLE_LOCALS.get(parent);
        try {
            Object inherited = inheritable == null ? null : (Object) INHERIT.invokeExact(inheritable);
            return new ThreadState(null, inherited, name, Thread.NORM_PRIORITY, parent.getContextClassLoader(), handler);
        } catch (Throwable e) {
            throw Failures.unchecked(e);
        }
    }

    /** Gives this state to the calling thread, and returns what to pass to {@link #leave}. */
    ThreadState enter(String defaultName) {
        Thread thread = Thread.currentThread();
        ThreadState previous = new ThreadState(
                LOCALS.get(thread),
                INHERITABLE_LOCALS.get(thread),
                thread.getName(),
                thread.getPriority(),
                thread.getContextClassLoader(),
                thread.getUncaughtExceptionHandler());
        apply(thread, name == null ? defaultName : name);
        return previous;
    }

    static void leave(ThreadState previous) {
        try {
            // The JDK keeps native buffers in thread-locals, and frees them when a thread ends.
            RELEASE_JDK_LOCALS.invokeExact();
        } catch (Throwable e) {
            throw Failures.unchecked(e);
        } finally {
            previous.apply(Thread.currentThread(), previous.name);
        }
    }

    private void apply(Thread thread, String newName) {
        LOCALS.set(thread, locals);
        INHERITABLE_LOCALS.set(thread, inheritableLocals);
        if (!newName.equals(thread.getName())) {
            thread.setName(newName);
        }
        if (thread.getPriority() != priority) {
            thread.setPriority(priority);
        }
        thread.setContextClassLoader(classLoader);
        thread.setUncaughtExceptionHandler(handler);
    }
}
