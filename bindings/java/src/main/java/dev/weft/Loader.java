package dev.weft;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Loads the native library out of the jar. Each class loader unpacks a copy, and so has its own runtimes. */
final class Loader {
    private static final String FILE = System.mapLibraryName("weft");

    private static boolean loaded;

    private Loader() {}

    /** Not a static initializer, whose message only the first caller would get. */
    static synchronized void load() {
        if (loaded) {
            return;
        }
        String library = setting("weft.library");
        if (library == null) {
            if (!adoptLoadedCopy()) {
                loadFromJar();
            }
        } else {
            try {
                System.load(Path.of(library).toAbsolutePath().toString());
            } catch (UnsatisfiedLinkError | InvalidPathException e) {
                throw failure("cannot load " + library + ": set -Dweft.library to the path of " + FILE, e);
            }
        }
        if (!matchesJar()) {
            throw failure("the native library does not match this jar: use the two from one build", null);
        }
        Native.initialize(JobLoop.class, NativeCallback.class, Pins.class);
        loaded = true;
        if (ModuleLayer.boot().findModule("jdk.jfr").filter(Loader.class.getModule()::canRead).isPresent()) {
            PinRecorder.install();
        }
    }

    private static boolean matchesJar() {
        try {
            return Native.version() == Native.VERSION;
        } catch (UnsatisfiedLinkError notWeft) {
            return false;
        }
    }

    /** A system property without the spaces around it, or null if it is unset or empty. */
    static String setting(String name) {
        String value = System.getProperty(name, "").strip();
        return value.isEmpty() ? null : value;
    }

    /** If native code that links libweft came first, a second copy would split the process into two runtimes. */
    private static boolean adoptLoadedCopy() {
        try {
            String mappings = new String(Files.readAllBytes(Path.of("/proc/self/maps")), StandardCharsets.UTF_8);
            Matcher copy = Pattern.compile("(?m)/.*/libweft\\.so[.0-9]*$").matcher(mappings);
            if (!copy.find()) {
                return false;
            }
            System.load(copy.group());
            return true;
        } catch (IOException | UnsatisfiedLinkError e) {
            // There is no /proc, or another class loader has that copy.
            return false;
        }
    }

    private static void loadFromJar() {
        String folder = setting("weft.tmpdir");
        if (folder == null) {
            folder = System.getProperty("java.io.tmpdir");
        }
        String platform = platform();
        try (InputStream library = Loader.class.getResourceAsStream("native/" + platform + "/" + FILE)) {
            if (library == null) {
                throw failure(
                        "this jar has no native library for " + platform
                                + ": run `make jar` on that platform, or set -Dweft.library to a " + FILE,
                        null);
            }
            unpackAndLoad(library, folder);
        } catch (IOException | InvalidPathException e) {
            throw failure(
                    "cannot unpack the native library into " + folder + ": set -Dweft.tmpdir to a writable folder",
                    e);
        }
    }

    private static void unpackAndLoad(InputStream library, String folder) throws IOException {
        Path file = Files.createTempFile(Path.of(folder).toAbsolutePath(), "libweft-", ".so");
        try {
            // Written in place, so that the file stays the one that only this user can change.
            try (OutputStream out = Files.newOutputStream(file)) {
                library.transferTo(out);
            }
            System.load(file.toString());
        } catch (UnsatisfiedLinkError e) {
            throw failure(
                    "cannot load the native library from " + folder
                            + ": if that is mounted noexec, set -Dweft.tmpdir to a folder that is not",
                    e);
        } finally {
            Files.delete(file);
        }
    }

    /** The system and the CPU, as {@code uname} names them. */
    private static String platform() {
        String cpu = System.getProperty("os.arch");
        String system = System.getProperty("os.name").toLowerCase(Locale.ROOT).replace(" ", "");
        return system.replace("macosx", "darwin") + "-" + cpu.replace("amd64", "x86_64").replace("arm64", "aarch64");
    }

    private static UnsatisfiedLinkError failure(String message, Throwable cause) {
        var error = new UnsatisfiedLinkError("weft: " + message + (cause == null ? "" : " (" + cause + ")"));
        error.initCause(cause);
        return error;
    }
}
