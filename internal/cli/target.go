package cli

import (
	"context"
	"errors"
	"log/slog"
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/jetjoin/jetjoin/internal/cli/connect"
	"github.com/jetjoin/jetjoin/internal/load"
	"github.com/jetjoin/jetjoin/internal/store"
	"github.com/jetjoin/jetjoin/internal/term"
	"github.com/jetjoin/jetjoin/pkg/join"
)

// Logger returns the commands' logger, which writes to standard error.
func Logger() *slog.Logger { return term.Logger(os.Stderr) }

// JoinFile is the flag that names a join file.
type JoinFile struct{ Path string }

// Register adds the flag to a command.
func (f *JoinFile) Register(cmd *cobra.Command) {
	cmd.Flags().SortFlags = false
	cmd.Flags().StringVarP(&f.Path, "config", "c", "", "the join `file`")
	cobra.CheckErr(cmd.MarkFlagFilename("config", "yaml", "yml"))
}

// Load reads the join file. For a .proto file that is absent, the descriptor that
// is stored with the join will stand in.
func (f *JoinFile) Load() (*join.Spec, error) { return f.LoadWith(load.IfPresent) }

// LoadWith is Load for a command that has no stored join to turn to.
func (f *JoinFile) LoadWith(protos load.Protos) (*join.Spec, error) {
	if f.Path == "" {
		return nil, Usage(errors.New("name the join file with -c FILE"))
	}
	return load.JoinFile(f.Path, protos)
}

// Target is the flags that name a join on a server.
type Target struct {
	JoinFile
	connect.Flags
}

// Register adds the flags to a command, the connection's under a heading of their own.
func (t *Target) Register(cmd *cobra.Command) {
	t.JoinFile.Register(cmd)
	connection := pflag.NewFlagSet("connection", pflag.ContinueOnError)
	connection.SortFlags = false
	t.Flags.Register(connection)
	cmd.SetUsageTemplate(cmd.UsageTemplate() + "\nConnection flags:\n" + connection.FlagUsages())
	usage := cmd.UsageFunc()
	cmd.SetUsageFunc(func(cmd *cobra.Command) error {
		connection.VisitAll(func(flag *pflag.Flag) { flag.Hidden = true })
		return usage(cmd)
	})
	cmd.Flags().AddFlagSet(connection)
}

// Inspect returns the RunE of a command that works on a join that exists.
func (t *Target) Inspect(do func(ctx context.Context, s *store.Store, args []string) error) func(*cobra.Command, []string) error {
	return Action(func(ctx context.Context, args []string) error {
		spec, err := t.Load()
		if err != nil {
			return err
		}
		js, err := t.Connect(term.Throttle(Logger()))
		if err != nil {
			return err
		}
		defer js.Conn().Close()
		s, err := store.Open(ctx, js, spec, store.Inspect)
		if err != nil {
			return err
		}
		return do(ctx, s, args)
	})
}
