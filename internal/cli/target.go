package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/jetjoin/jetjoin/internal/cli/connect"
	"github.com/jetjoin/jetjoin/internal/joinfile"
	"github.com/jetjoin/jetjoin/internal/joinfile/load"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/store"
	"github.com/jetjoin/jetjoin/internal/store/catalog"
	"github.com/jetjoin/jetjoin/internal/store/joinbucket"
	"github.com/jetjoin/jetjoin/internal/store/provision"
	"github.com/jetjoin/jetjoin/internal/term"
)

// Logger returns the commands' logger, which writes to standard error.
func Logger() *slog.Logger { return term.Logger(os.Stderr) }

// Target is the flags that name a join on a server.
type Target struct {
	JoinFile
	connect.Flags
	// Name is that of a join whose stored settings stand in for a file.
	Name string
	// NameWillDo gives a join without stored settings a spec that has only its name.
	NameWillDo bool

	takesName bool
}

// Register adds the flags to a command that needs the join's file.
func (t *Target) Register(cmd *cobra.Command) {
	t.JoinFile.Register(cmd)
	RegisterConnection(cmd, &t.Flags)
}

// RegisterStored adds the flags to a command that can do with the stored settings.
func (t *Target) RegisterStored(cmd *cobra.Command) {
	t.Register(cmd)
	t.takesName = true
	cmd.Flags().Func("join", "in place of -c: the `name` of a join, whose stored settings are used", func(name string) error {
		switch {
		case t.Name != "":
			return errors.New("name one join")
		case !joinfile.IsName(name):
			return errors.New("a join's name is 1 to 64 letters, digits and -; a file goes with -c")
		}
		t.Name = name
		return nil
	})
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("join", cobra.NoFileCompletions))
}

// RegisterConnection adds the connection's flags to a command, under a heading of their own.
func RegisterConnection(cmd *cobra.Command, flags *connect.Flags) {
	connection := pflag.NewFlagSet("connection", pflag.ContinueOnError)
	connection.SortFlags = false
	flags.Register(connection)
	cmd.SetUsageTemplate(cmd.UsageTemplate() + "\nConnection flags:\n" + connection.FlagUsages())
	usage := cmd.UsageFunc()
	cmd.SetUsageFunc(func(cmd *cobra.Command) error {
		connection.VisitAll(func(flag *pflag.Flag) { flag.Hidden = true })
		return usage(cmd)
	})
	cmd.Flags().AddFlagSet(connection)
}

// Reach calls do with a connection and the join's settings: those of its file or,
// with --join, the stored ones.
func (t *Target) Reach(ctx context.Context, do func(jetstream.JetStream, *spec.Spec) error) error {
	one := func() ([]*spec.Spec, error) {
		join, err := t.Load()
		return []*spec.Spec{join}, err
	}
	return t.reach(ctx, one, func(js jetstream.JetStream, specs []*spec.Spec) error { return do(js, specs[0]) })
}

// ReachAll is Reach for a command that takes several joins.
func (t *Target) ReachAll(ctx context.Context, do func(jetstream.JetStream, []*spec.Spec) error) error {
	return t.reach(ctx, func() ([]*spec.Spec, error) { return t.LoadAll(load.IfPresent) }, do)
}

func (t *Target) reach(ctx context.Context, read func() ([]*spec.Spec, error), do func(jetstream.JetStream, []*spec.Spec) error) (err error) {
	var specs []*spec.Spec
	switch {
	case t.Name != "" && len(t.Paths) > 0:
		return Usage(fmt.Errorf("--join %s takes the place of -c: give one of them", t.Name))
	case t.Name == "" && len(t.Paths) == 0 && t.takesName:
		return Usage(errors.New("name the join file with -c FILE, or the join with --join NAME"))
	case t.Name == "":
		if specs, err = read(); err != nil {
			return err
		}
	}
	js, err := t.Connect(term.Throttle(Logger()))
	if err != nil {
		return err
	}
	defer js.Conn().Close()
	if t.Name != "" {
		stored, err := catalog.StoredSpec(ctx, js, t.Name)
		if t.NameWillDo && errors.Is(err, joinbucket.ErrNoJoin) {
			stored = &spec.Spec{Name: t.Name}
		} else if err != nil {
			return err
		}
		specs = []*spec.Spec{stored}
	}
	return do(js, specs)
}

// Inspect returns the RunE of a command that works on a join that exists.
func (t *Target) Inspect(do func(ctx context.Context, s *store.Store, args []string) error) func(*cobra.Command, []string) error {
	return Action(func(ctx context.Context, args []string) error {
		return t.Reach(ctx, func(js jetstream.JetStream, join *spec.Spec) error {
			s, err := store.Open(ctx, js, join, provision.Inspect)
			if err != nil {
				return err
			}
			return do(ctx, s, args)
		})
	})
}
