package bench;

import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.eclipse.jetty.io.Content;
import org.eclipse.jetty.server.Handler;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.server.Response;
import org.eclipse.jetty.server.Server;
import org.eclipse.jetty.server.ServerConnector;
import org.eclipse.jetty.util.Callback;
import org.eclipse.jetty.util.thread.QueuedThreadPool;
import org.openjdk.jmh.annotations.AuxCounters;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Measurement;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;
import org.openjdk.jmh.annotations.Warmup;

/** The time for each request that wrk makes to Jetty, over 64 connections on loopback. */
@Warmup(iterations = 5, time = 1)
@Measurement(iterations = 3, time = 1)
public class Jetty extends Workload {
    private Server server;

    @AuxCounters
    @State(Scope.Thread)
    public static class Served {
        public long request;
    }

    @Setup
    public void start() throws Exception {
        QueuedThreadPool pool = new QueuedThreadPool();
        pool.setVirtualThreadsExecutor(task -> executor.execute(task));
        server = new Server(pool);
        ServerConnector connector = new ServerConnector(server);
        connector.setHost("127.0.0.1");
        server.addConnector(connector);
        server.setHandler(new Handler.Abstract() {
            @Override
            public boolean handle(Request request, Response response, Callback callback) {
                response.setStatus(Thread.currentThread().isVirtual() ? 200 : 500);
                Content.Sink.write(response, true, "hello\n", callback);
                return true;
            }
        });
        server.start();
    }

    @TearDown
    public void stop() throws Exception {
        server.stop();
    }

    @Benchmark
    public void jettyUnderWrk(Served served) throws Exception {
        Process wrk = new ProcessBuilder("wrk", "-t1", "-c64", "-d1s", server.getURI().toString()).start();
        String report = new String(wrk.getInputStream().readAllBytes());
        Matcher requests = Pattern.compile("(\\d+) requests in").matcher(report);
        if (wrk.waitFor() != 0 || !requests.find() || report.contains("Non-2xx") || report.contains("errors")) {
            throw new AssertionError(report);
        }
        served.request += Long.parseLong(requests.group(1));
    }
}
