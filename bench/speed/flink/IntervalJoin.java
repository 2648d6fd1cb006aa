import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.api.TableEnvironment;

/**
 * Usage: IntervalJoin PARALLELISM WINDOW DIRECTORY...
 *
 * For each directory, joins the files in left/ and right/ into rows/ and prints
 * the job's running time in milliseconds.
 */
public class IntervalJoin {
    public static void main(String[] args) throws Exception {
        for (int i = 2; i < args.length; i++) {
            System.out.println(join(configure(args[0]), args[1], args[i]));
        }
        System.exit(0);
    }

    static Configuration configure(String parallelism) {
        Configuration config = new Configuration();
        config.setString("parallelism.default", parallelism);
        config.setString("pipeline.object-reuse", "true");
        config.setString("restart-strategy.type", "none");
        for (String host : new String[] {
            "rest.address", "rest.bind-address", "jobmanager.rpc.address",
            "jobmanager.bind-host", "taskmanager.host", "taskmanager.bind-host",
        }) {
            config.setString(host, "127.0.0.1");
        }
        config.setString("rest.bind-port", "0");
        return config;
    }

    static long join(Configuration config, String window, String directory) throws Exception {
        TableEnvironment tables = TableEnvironment.create(config);
        for (String source : new String[] {"left", "right"}) {
            tables.executeSql("CREATE TABLE `" + source + "` (id BIGINT, ts BIGINT, text STRING,"
                + " moment AS TO_TIMESTAMP_LTZ(ts, 3), WATERMARK FOR moment AS moment)" + files(directory, source));
        }
        tables.executeSql("CREATE TABLE joined (id BIGINT, `left` STRING, `right` STRING)" + files(directory, "rows"));
        return tables
            .executeSql("INSERT INTO joined SELECT l.id, l.text, r.text FROM `left` l JOIN `right` r ON l.id = r.id"
                + " AND r.moment BETWEEN l.moment AND l.moment + INTERVAL '" + window + "' HOUR TO SECOND")
            .getJobClient().orElseThrow().getJobExecutionResult().get().getNetRuntime();
    }

    static String files(String directory, String name) {
        String path = new java.io.File(directory, name).toURI().toString().replace("'", "''");
        return " WITH ('connector' = 'filesystem', 'format' = 'json', 'path' = '" + path + "')";
    }
}
