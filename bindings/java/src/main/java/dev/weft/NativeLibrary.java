package dev.weft;

import static java.util.Objects.requireNonNull;

import java.nio.file.Path;

/**
 * A shared library whose functions can be native tasks. If it links libweft, it binds to the copy that this jar
 * loaded, so its threads and Java's share one runtime. It stays loaded until the process ends.
 *
 * <pre>{@code
 * long checksum = NativeLibrary.open(Path.of("libtasks.so")).find("checksum");
 * long sum = Weft.spawnNative(checksum, buffer).join();
 * }</pre>
 */
public final class NativeLibrary {
    private final long handle;

    private NativeLibrary(String name) {
        Loader.load();
        this.handle = Native.openLibrary(name);
    }

    /**
     * Loads a library from a file.
     *
     * @param file the library
     * @return the loaded library
     * @throws IllegalArgumentException if it cannot be loaded, or is bound to another copy of libweft
     */
    public static NativeLibrary open(Path file) {
        return new NativeLibrary(requireNonNull(file, "file").toAbsolutePath().toString());
    }

    /**
     * Loads a library from wherever the system's linker finds it.
     *
     * @param name a name such as {@code libz.so.1}, or a path
     * @return the loaded library
     * @throws IllegalArgumentException as for {@link #open(Path)}
     */
    public static NativeLibrary open(String name) {
        return new NativeLibrary(requireNonNull(name, "name"));
    }

    /**
     * Finds a function.
     *
     * @param symbol its exported name
     * @return its address, for {@link Weft#spawnNative(long, long)}
     * @throws IllegalArgumentException if the library does not export it
     */
    public long find(String symbol) {
        return Native.findSymbol(handle, requireNonNull(symbol, "symbol"));
    }
}
