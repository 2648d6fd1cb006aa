// Command worker joins streams of JSON records on NATS JetStream.
package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/jetjoin/jetjoin/internal/cli"
)

func main() {
	root := &cobra.Command{
		Use:   "worker",
		Short: "Join streams of JSON records by key on NATS JetStream, exactly once",
		Example: `  worker demo
  worker once -c people.yaml gender=gender.jsonl age=age.csv
  worker run -c people.yaml --embedded`,
	}
	cobra.EnableCommandSorting = false
	root.AddCommand(demoCommand(), onceCommand(), replayCommand(), runCommand(), checkCommand(), schemaCommand(), tailCommand(),
		listCommand(), statusCommand(), explainCommand(), retryCommand(), resumeCommand(), planCommand(), applyCommand(),
		backupCommand(), restoreCommand(), deleteCommand())
	os.Exit(cli.Main(root))
}
