package main

import (
	"context"
	"errors"
	"log/slog"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/oklog/run"
	"github.com/spf13/cobra"

	"github.com/jetjoin/jetjoin/internal/cli"
	"github.com/jetjoin/jetjoin/internal/connect"
	"github.com/jetjoin/jetjoin/internal/embedded"
	"github.com/jetjoin/jetjoin/internal/logging"
	"github.com/jetjoin/jetjoin/internal/memory"
	"github.com/jetjoin/jetjoin/internal/node"
	"github.com/jetjoin/jetjoin/pkg/join"
)

type runFlags struct {
	cli.Target
	node     node.Config
	embedded bool
	server   embedded.Config
	given    func(flag string) bool
}

func runCommand() *cobra.Command {
	var flags runFlags
	cmd := &cobra.Command{
		Use:   "run -c FILE",
		Short: "Join until stopped",
		Long: `Join until stopped. Start as many as you like with the same join file: they share
the shards, and take over from each other. SIGTERM hands the shards over and exits 0.`,
		Example: `  worker run -c people.yaml -s nats://localhost:4222
  worker run -c people.yaml --embedded --store ./data`,
		Args: cobra.NoArgs,
		RunE: cli.Action(flags.run),
	}
	flags.Register(cmd)
	set := cmd.Flags()
	set.StringVar(&flags.node.ID, "id", "", "this worker's `name` in status and logs; the host and process id by default")
	set.IntSliceVar(&flags.node.Shards, "shard", nil, "own only the shard with this `number`; may be repeated")
	set.BoolVar(&flags.node.NoCreate, "no-create", false, "only check the join's streams: create and change none")
	set.BoolVar(&flags.embedded, "embedded", false, "run a NATS server in this process")
	set.StringVar(&flags.server.Store, "store", "", "the embedded server's `directory`; without it nothing outlasts the process")
	set.StringVar(&flags.server.Listen, "listen", "127.0.0.1:4222", "the embedded server's `address`")
	flags.given = set.Changed
	return cmd
}

func (f *runFlags) check(spec *join.Spec) error {
	switch {
	case f.embedded && f.Given():
		return errors.New("--embedded runs its own server, so it takes no connection flags")
	case f.embedded && spec.Replicas > 1:
		return errors.New("--embedded runs one server, which cannot hold several replicas: set replicas: 1")
	case !f.embedded && (f.given("store") || f.given("listen")):
		return errors.New("--store and --listen need --embedded")
	}
	_, _, err := embedded.SplitAddress(f.server.Listen)
	return errors.Join(err, node.CheckShards(spec, f.node.Shards...))
}

func (f *runFlags) run(ctx context.Context, _ []string) error {
	spec, err := f.Load()
	if err != nil {
		return err
	}
	if err := f.check(spec); err != nil {
		return cli.Usage(err)
	}
	logger := cli.Logger()
	memory.Fit(spec, f.node.Shards, logger)

	js, closeAll, err := f.connect(logging.Throttle(logger))
	if err != nil {
		return err
	}
	defer closeAll()
	f.node.JS, f.node.Spec, f.node.Logger = js, spec, logger
	worker, err := node.New(f.node)
	if err != nil {
		return err
	}

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var group run.Group
	group.Add(func() error { return worker.Run(ctx) }, func(error) { cancel() })
	return group.Run()
}

func (f *runFlags) connect(logger *slog.Logger) (_ jetstream.JetStream, closeAll func(), _ error) {
	if !f.embedded {
		js, err := f.Connect(logger)
		return js, func() { js.Conn().Close() }, err
	}
	server, err := embedded.Start(f.server)
	if err != nil {
		return nil, nil, err
	}
	logger.Info("embedded NATS server started", "url", server.ClientURL(), "store", server.StoreDir(), "temporary", f.server.Store == "")
	js, err := server.Connect(connect.Lasting(logger)...)
	if err != nil {
		return nil, nil, errors.Join(err, server.Close())
	}
	return js, func() {
		js.Conn().Close()
		if err := server.Close(); err != nil {
			logger.Warn("cannot delete the embedded server's directory", "error", err)
		}
	}, nil
}
