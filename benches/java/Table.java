package bench;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.openjdk.jmh.results.Result;
import org.openjdk.jmh.results.RunResult;
import org.openjdk.jmh.runner.Runner;
import org.openjdk.jmh.runner.options.CommandLineOptions;
import org.openjdk.jmh.runner.options.OptionsBuilder;

/** Runs JMH with the given options, and prints each workload's medians side by side. */
public final class Table {
    private Table() {}

    public static void main(String[] args) throws Exception {
        var options = new OptionsBuilder().parent(new CommandLineOptions(args)).shouldFailOnError(true);
        Map<String, Map<String, List<Double>>> rows = new LinkedHashMap<>();
        // In turns, so that a slow spell of the machine falls on both schedulers.
        List<RunResult> runs = new ArrayList<>();
        for (int left = Integer.getInteger("bench.rounds", 1); left > 0; left--) {
            runs.addAll(new Runner(options.build()).run());
        }
        for (RunResult run : runs) {
            Result<?> perRequest = run.getSecondaryResults().get("request");
            Result<?> time = perRequest == null ? run.getPrimaryResult() : perRequest;
            Result<?> memory = run.getSecondaryResults().get("peakMegabytes");
            String name = run.getPrimaryResult().getLabel();
            String scheduler = run.getParams().getParam("scheduler");
            put(rows, name + ", " + time.getScoreUnit(), scheduler, time);
            if (memory != null) {
                put(rows, name + ", peak MB", scheduler, memory);
            }
        }
        System.out.printf("%n%-30s %10s %10s %8s%n", "JDK " + Runtime.version().feature(), "weft", "JDK", "");
        rows.forEach((name, row) -> {
            double weft = median(row.get("weft"));
            double jdk = median(row.get("jdk"));
            System.out.printf("%-30s %10.1f %10.1f %7.2fx%n", name, weft, jdk, jdk / weft);
        });
    }

    private static double median(List<Double> values) {
        return values == null ? Double.NaN : values.stream().sorted().toList().get(values.size() / 2);
    }

    private static void put(Map<String, Map<String, List<Double>>> rows, String name, String scheduler, Result<?> result) {
        double median = result.getStatistics().getPercentile(50);
        rows.computeIfAbsent(name, absent -> new LinkedHashMap<>())
                .computeIfAbsent(scheduler, absent -> new ArrayList<>())
                .add(median);
    }
}
