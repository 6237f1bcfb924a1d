import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import dev.weft.NativeLibrary;
import dev.weft.Weft;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

/** A server whose requests use an executor of their own, sockets, timeouts, cancels and native tasks, and now and then pin. */
final class Soak {
    private static final InetAddress LOOPBACK = InetAddress.getLoopbackAddress();
    private static final long ABSOLUTE = NativeLibrary.open("libc.so.6").find("labs");

    private Soak() {}

    static void main() throws IOException {
        ServerSocket backEnd = new ServerSocket(0, 1000, LOOPBACK);
        HttpServer server = HttpServer.create(new InetSocketAddress(LOOPBACK, 0), 1000);
        server.setExecutor(Weft.newThreadPerTaskExecutor());
        server.createContext("/", exchange -> answer(exchange, backEnd.getLocalPort()));
        server.start();
        IO.println("listening on 127.0.0.1:" + server.getAddress().getPort());
        while (true) {
            Socket caller = backEnd.accept();
            Weft.spawn(() -> {
                try (caller) {
                    caller.getOutputStream().write(caller.getInputStream().read());
                    return null;
                }
            });
        }
    }

    private static void answer(HttpExchange exchange, int port) throws IOException {
        boolean isRight;
        try (ExecutorService tasks = Weft.newThreadPerTaskExecutor()) {
            var endless = tasks.submit(() -> LockSupport.parkNanos(TimeUnit.HOURS.toNanos(1)));
            isRight = tasks.submit(() -> ask(port)).get(1, TimeUnit.MINUTES) + Weft.spawnNative(ABSOLUTE, -1).join() == 8;
            endless.cancel(true);
        } catch (Exception e) {
            isRight = false;
        }
        if (ThreadLocalRandom.current().nextInt(5000) == 0) {
            // No JDK can unmount a thread under a stack walk.
            StackWalker.getInstance().walk(_ -> {
                LockSupport.parkNanos(30_000_000);
                return null;
            });
        }
        exchange.getResponseHeaders().set("Connection", exchange.getRequestHeaders().getFirst("Connection"));
        exchange.sendResponseHeaders(isRight ? 200 : 500, -1);
        exchange.close();
    }

    private static int ask(int port) throws IOException {
        try (Socket socket = new Socket(LOOPBACK, port)) {
            socket.getOutputStream().write(7);
            return socket.getInputStream().read();
        }
    }
}
