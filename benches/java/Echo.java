package bench;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.ArrayList;
import java.util.List;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.OperationsPerInvocation;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.TearDown;

/** A round trip of 64 bytes on loopback, with a task at each end of each connection. */
public class Echo extends Workload {
    private static final int CONNECTIONS = 50;
    private static final int TRIPS = 100;
    private static final int SIZE = 64;

    /** Each client is followed by its server. */
    private final List<Socket> ends = new ArrayList<>();

    @Setup
    public void connect() throws IOException {
        try (ServerSocket listener = new ServerSocket(0, CONNECTIONS, InetAddress.getLoopbackAddress())) {
            for (int i = 0; i < CONNECTIONS; i++) {
                ends.add(new Socket(listener.getInetAddress(), listener.getLocalPort()));
                ends.add(listener.accept());
            }
        }
        for (Socket end : ends) {
            end.setTcpNoDelay(true);
        }
    }

    @TearDown
    public void disconnect() throws IOException {
        for (Socket end : ends) {
            end.close();
        }
    }

    @Benchmark
    @OperationsPerInvocation(CONNECTIONS * TRIPS)
    public void socketEcho() throws Exception {
        expect(2L * CONNECTIONS * TRIPS * SIZE, sum(ends.size(), index -> () -> talk(ends.get(index), index % 2 == 0)));
    }

    private static long talk(Socket socket, boolean isClient) throws Exception {
        byte[] message = new byte[SIZE];
        return repeat(TRIPS, () -> {
            if (isClient) {
                socket.getOutputStream().write(message);
            }
            long read = socket.getInputStream().readNBytes(message, 0, SIZE);
            if (!isClient) {
                socket.getOutputStream().write(message);
            }
            return read;
        });
    }
}
