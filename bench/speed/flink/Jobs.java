import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.table.api.TableResult;

/**
 * Usage: Jobs SETTINGS
 *
 * SETTINGS is a file of NAME=VALUE lines. A script is SQL statements that end with an INSERT.
 * Runs the script that each line of its input names, and prints its job's running time in milliseconds.
 */
public class Jobs {
    public static void main(String[] args) throws Exception {
        Configuration config = new Configuration();
        for (String line : Files.readAllLines(Path.of(args[0]))) {
            String[] setting = line.split("=", 2);
            config.setString(setting[0], setting[1]);
        }
        BufferedReader scripts = new BufferedReader(new InputStreamReader(System.in));
        for (String script; (script = scripts.readLine()) != null; ) {
            System.out.println(run(TableEnvironment.create(config), Files.readString(Path.of(script))));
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
