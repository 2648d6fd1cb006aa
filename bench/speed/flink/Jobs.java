import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.table.api.TableResult;

/**
 * Usage: Jobs SETTINGS SCRIPT...
 *
 * SETTINGS is a file of NAME=VALUE lines. A script is SQL statements that end with an INSERT.
 * Runs each script in turn, and prints its job's running time in milliseconds.
 */
public class Jobs {
    public static void main(String[] args) throws Exception {
        Configuration config = new Configuration();
        for (String line : Files.readAllLines(Path.of(args[0]))) {
            String[] setting = line.split("=", 2);
            config.setString(setting[0], setting[1]);
        }
        for (int i = 1; i < args.length; i++) {
            System.out.println(run(TableEnvironment.create(config), Files.readString(Path.of(args[i]))));
        }
        System.exit(0);
    }

    static long run(TableEnvironment tables, String script) throws Exception {
        TableResult last = null;
        for (String statement : script.split(";\n")) {
            last = tables.executeSql(statement);
        }
        return last.getJobClient().orElseThrow().getJobExecutionResult().get().getNetRuntime();
    }
}
