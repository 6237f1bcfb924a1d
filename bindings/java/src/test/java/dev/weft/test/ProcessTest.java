package dev.weft.test;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.weft.Weft;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledForJreRange;
import org.junit.jupiter.api.condition.JRE;
import org.junit.jupiter.api.io.TempDir;

/** What shows only in a JVM of its own: loading, flags, settings and the end of the process. */
@Tag("once")
class ProcessTest {
    private static final String JAR = System.getProperty("test.jar");

    private final Map<String, String> environment = new HashMap<>();

    @TempDir
    Path folder;

    private record Ended(int status, String output) {}

    private Ended java(List<String> arguments) throws IOException, InterruptedException {
        List<String> command = new ArrayList<>();
        command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
        command.addAll(List.of("-Dtest.jar=" + JAR, "-Dtest.tasks=" + System.getProperty("test.tasks")));
        command.addAll(arguments);
        Path output = folder.resolve("output");
        ProcessBuilder builder = new ProcessBuilder(command).directory(folder.toFile());
        builder.environment().remove("JAVA_TOOL_OPTIONS");
        builder.environment().putAll(environment);
        Process process = builder.redirectErrorStream(true).redirectOutput(output.toFile()).start();
        try {
            return new Ended(process.waitFor(), Files.readString(output, UTF_8).strip());
        } finally {
            process.destroyForcibly();
        }
    }

    private static String programs() throws Exception {
        return Path.of(Programs.class.getProtectionDomain().getCodeSource().getLocation().toURI()).toString();
    }

    private Ended run(String program, String... flags) throws Exception {
        List<String> arguments = new ArrayList<>(List.of(flags));
        arguments.addAll(List.of("--enable-native-access=ALL-UNNAMED", "-cp", JAR + File.pathSeparator + programs()));
        arguments.addAll(List.of(Programs.class.getName(), program));
        return java(arguments);
    }

    private static void assertPrints(String expected, Ended ended) {
        assertEquals(new Ended(0, expected), ended);
    }

    private static void assertMentions(Ended ended, String... parts) {
        for (String part : parts) {
            assertTrue(ended.output().contains(part), ended.output());
        }
    }

    @Test
    void theJvmEndsWithMain() throws Exception {
        assertPrints("done", run("leaveTasksRunning"));
    }

    @Test
    void aTaskCanEndTheJvm() throws Exception {
        assertEquals(new Ended(7, ""), run("exitFromATask"));
    }

    @Test
    void checkedJniHasNothingToSay() throws Exception {
        assertPrints("144", run("everyNativeMethod", "-Xcheck:jni"));
    }

    @Test
    void theJarIsANamedModule() throws Exception {
        List<String> arguments = List.of(
                "--module-path=" + JAR,
                "--add-modules=dev.weft",
                "--enable-native-access=dev.weft",
                "--class-path=" + programs(),
                Programs.class.getName(),
                "fibonacci");
        assertPrints(Weft.mode() + " 144", java(arguments));
    }

    @Test
    void theUnpackedLibraryIsNotLeftBehind() throws Exception {
        Path empty = Files.createDirectory(folder.resolve("with space"));
        assertPrints(Weft.mode() + " 144", run("fibonacci", "-Dweft.tmpdir= " + empty + " ", "-Dweft.library="));
        try (Stream<Path> left = Files.list(empty)) {
            assertEquals(List.of(), left.toList());
        }
    }

    @Test
    void aPropertyChoosesTheLibrary() throws Exception {
        String library = "-Dweft.library=" + Path.of(JAR).resolveSibling("release/libweft.so");
        assertPrints(Weft.mode() + " 144", run("fibonacci", library, "-Dweft.tmpdir=missing", "-Dweft.jmx= FALSE"));
    }

    @Test
    void theJarSharesACopyThatAUsersLibraryHasLoaded() throws Exception {
        environment.put("LD_LIBRARY_PATH", Path.of(JAR).resolveSibling("release").toString());
        assertPrints("true", run("usersLibraryFirst"));
    }

    @Test
    void aFailureToLoadSaysWhatToDoEveryTime() throws Exception {
        assertMentions(run("failTwice", "-Dos.arch=sparc"), "linux-sparc", "-Dweft.library");
        assertMentions(run("failTwice", "-Djava.io.tmpdir=" + JAR), JAR, "-Dweft.tmpdir");
        assertMentions(run("failTwice", "-Dweft.library=missing.so"), "missing.so", "-Dweft.library");
        Path other = Path.of(System.getProperty("java.home"), "lib", "libprefs.so");
        assertMentions(run("failTwice", "-Dweft.library=" + other), "does not match");
    }

    @Test
    void aBadSettingIsNamed() throws Exception {
        assertMentions(run("failTwice", "-Dweft.jmx=maybe"), "weft.jmx", "true or false");
        environment.put("WEFT_CARRIERS", "many");
        assertMentions(run("failTwice"), "WEFT_CARRIERS is \"many\"", "bad value");
    }

    @Test
    void aSecondClassLoaderGetsItsOwnRuntime() throws Exception {
        assertPrints("144 5 true dev.weft:type=Runtime,name=default-2 0", run("secondClassLoader"));
    }

    @Test
    void aNativeTaskThatOverflowsIsNamed() throws Exception {
        Ended ended = run("overflow");
        assertNotEquals(0, ended.status());
        assertMentions(ended, "stack overflow", "digger");
    }

    @Test
    void aPinIsTracedWithItsJavaThreadAndStack() throws Exception {
        environment.put("WEFT_TRACE_PINNED", "full");
        assertMentions(run("pin"), "ms by task culprit: ", "    at dev.weft.test.Programs.lambda$pin", "done");
    }

    @Test
    void itNeedsNoFlightRecorder() throws Exception {
        assertPrints("done", run("pin", "--limit-modules=java.management"));
    }

    @Test
    void aGarbageCollectionIsNoPin() throws Exception {
        assertPrints("1 0", run("collectGarbage", "-XX:+UseSerialGC", "-Xmx512m"));
    }

    @Test
    @EnabledForJreRange(min = JRE.JAVA_21)
    void tasksFallBackToCarriersOnAJvmWithoutContinuations() throws Exception {
        assertPrints("CARRIERS 144", run("fibonacci", "-XX:+UnlockExperimentalVMOptions", "-XX:-VMContinuations"));
    }

    @Test
    @EnabledForJreRange(min = JRE.JAVA_21)
    void theJvmsPollersStayOffTheCarriers() throws Exception {
        assertPrints("0", run("pollersStayOffTheCarriers"));
    }

    @Test
    @EnabledForJreRange(min = JRE.JAVA_21)
    void socketsDoNotDependOnTheJdksScheduler() throws Exception {
        assertPrints("accepted", run("socketsOutliveAPinnedJdkScheduler", "-Djdk.virtualThreadScheduler.parallelism=1"));
    }

    /** Without virtual threads the last carrier is never pinned. */
    @Test
    @EnabledForJreRange(min = JRE.JAVA_21)
    void pinnedSocketWaitsEndWhenNoSpareIsLeft() throws Exception {
        assertPrints("received", run("pinnedSocketWaitsEndWithoutACarrier"));
    }

    /** These are previews on 21, and scopes have another API there, so the program is compiled as it runs. */
    @Test
    @EnabledForJreRange(min = JRE.JAVA_21)
    void scopesAndScopedValuesBehaveAsOnTheJdksScheduler() throws Exception {
        int version = Runtime.version().feature();
        String program =
                """
                import java.util.List;
                import java.util.concurrent.*;

                public class Scoped {
                    static final ScopedValue<String> USER = ScopedValue.newInstance();

                    static String fork() throws Exception {
                        var started = new CountDownLatch(1);
                        var cancelled = new CompletableFuture<String>();
                        try (var scope = OPEN) {
                            scope.fork(() -> {
                                try {
                                    started.countDown();
                                    return new CountDownLatch(1).await(1, TimeUnit.DAYS);
                                } finally {
                                    boolean onWeft = Thread.currentThread().toString().contains("weft-carrier");
                                    cancelled.complete(USER.get() + " " + onWeft);
                                }
                            });
                            scope.fork(() -> {
                                started.await();
                                throw new IllegalStateException(USER.get());
                            });
                            JOIN;
                        } catch (Exception e) {
                            return e.getCause().getMessage() + " " + cancelled.getNow("still running");
                        }
                        return "no failure";
                    }

                    public static void main(String[] args) throws Exception {
                        for (var executor : List.of(
                                dev.weft.Weft.newThreadPerTaskExecutor(), Executors.newVirtualThreadPerTaskExecutor())) {
                            String inScope = executor.submit(() -> ScopedValue.where(USER, "bound").call(Scoped::fork)).get();
                            boolean leaks = ScopedValue.where(USER, "outer").call(() -> executor.submit(USER::isBound).get());
                            System.out.print(inScope + " " + leaks + "; ");
                        }
                    }
                }
                """
                        .replace("OPEN", version < 25 ? "new StructuredTaskScope.ShutdownOnFailure()" : "StructuredTaskScope.open()")
                        .replace("JOIN", version < 25 ? "scope.join().throwIfFailed()" : "scope.join()");
        Path source = Files.writeString(folder.resolve("Scoped.java"), program);
        String access = "--enable-native-access=ALL-UNNAMED";
        Ended ended = java(List.of("--enable-preview", "--source", "" + version, access, "-cp", JAR, source.toString()));
        assertMentions(ended, "bound bound true false; bound bound false false;");
    }
}
