import dev.weft.*;
import java.nio.file.Path;
import java.util.concurrent.*;
import java.util.concurrent.atomic.*;

/** The manual's fragments of Java, each with what it needs around it. See blocks.py. */
final class Fragments {
    static void check(boolean holds) {
        if (!holds) throw new AssertionError();
    }

    static void handle(AtomicInteger request) {
        request.incrementAndGet();
    }

    static String fetch(String url) {
        return "from " + url;
    }

    static void executor() throws Exception {
        var request = new AtomicInteger();
        String url = "here";
        // #include "java.top.java"
        check(request.get() == 1 && page.get().equals("from here"));
    }

    static void builders() throws Exception {
        var runs = new AtomicInteger();
        Callable<Integer> task = runs::incrementAndGet;
        Thread.UncaughtExceptionHandler log = (thread, failure) -> failure.printStackTrace();
        // #include "java.builders-and-runtimes.java"
        check(runs.get() == 2);
    }

    static void nativeTasks() throws Exception {
        // #include "java.native-tasks.java"
        check(status == 0);
    }

    static void callingJava() throws Exception {
        NativeLibrary tasks = NativeLibrary.open(Path.of("libtasks.so"));
        long function = tasks.find("ask_java");
        // #include "java.calling-java.java"
        check(Weft.spawnNative(tasks.find("last_answer"), 0).join() == 144);
    }

    public static void main(String[] arguments) throws Exception {
        executor();
        builders();
        nativeTasks();
        callingJava();
    }
}
