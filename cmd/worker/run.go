package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/oklog/run"
	"github.com/spf13/cobra"

	"github.com/jetjoin/jetjoin/internal/cli"
	"github.com/jetjoin/jetjoin/internal/cli/connect"
	"github.com/jetjoin/jetjoin/internal/embedded"
	"github.com/jetjoin/jetjoin/internal/joinfile/load"
	"github.com/jetjoin/jetjoin/internal/ops/describe"
	"github.com/jetjoin/jetjoin/internal/ops/metrics"
	"github.com/jetjoin/jetjoin/internal/ops/web"
	"github.com/jetjoin/jetjoin/internal/spill"
	"github.com/jetjoin/jetjoin/internal/term"
	"github.com/jetjoin/jetjoin/internal/worker"
	"github.com/jetjoin/jetjoin/internal/worker/service"
	"github.com/jetjoin/jetjoin/pkg/join"
)

type runFlags struct {
	cli.Target
	worker    worker.Config
	resources resourceFlags
	http      string
	embedded  bool
	server    embedded.Config
	given     func(flag string) bool
	version   func() string
}

func runCommand() *cobra.Command {
	var flags runFlags
	cmd := &cobra.Command{
		Use:   "run -c FILE|FOLDER...",
		Short: "Join until stopped",
		Long: `Join until stopped. Start as many as you like with the same join file: they share
the shards, and take over from each other. SIGTERM hands the shards over and exits 0.

With several joins, one that cannot run is logged and tried again while the others
go on. The worker exits only if none can run.`,
		Example: `  worker run -c people.yaml -s nats://localhost:4222
  worker run -c joins/ --http 127.0.0.1:8080
  worker run -c people.yaml --memory 4GB --spill-dir /scratch
  worker run -c people.yaml --embedded --store ./data`,
		Args: cobra.NoArgs,
		RunE: cli.Action(flags.run),
	}
	flags.Register(cmd)
	cli.AllowSeveral(cmd)
	flags.resources.register(cmd)
	set := cmd.Flags()
	set.StringVar(&flags.http, "http", "", "serve probes, metrics and the status page on this `address`, such as :8080")
	set.StringVar(&flags.worker.ID, "id", "", "this worker's `name` in status and logs; the host and process id by default")
	set.IntSliceVar(&flags.worker.Shards, "shard", nil, "own only the shard with this `number`, of each join; may be repeated")
	set.BoolVar(&flags.worker.NoCreate, "no-create", false, "only check the join's streams: create and change none")
	set.BoolVar(&flags.embedded, "embedded", false, "run a NATS server in this process")
	set.StringVar(&flags.server.Store, "store", "", "the embedded server's `directory`; without it nothing outlasts the process")
	set.StringVar(&flags.server.Listen, "listen", "127.0.0.1:4222", "the embedded server's `address`")
	flags.given = set.Changed
	flags.version = func() string { return cmd.Root().Version }
	return cmd
}

func (f *runFlags) check(specs []*join.Spec) error {
	switch {
	case f.embedded && f.Given():
		return errors.New("--embedded runs its own server, so it takes no connection flags")
	case !f.embedded && (f.given("store") || f.given("listen")):
		return errors.New("--store and --listen need --embedded")
	}
	if _, _, err := embedded.SplitAddress(f.http); f.http != "" && err != nil {
		return fmt.Errorf("--http %q is not an address: give host:port, such as 127.0.0.1:8080, or :8080 for every interface", f.http)
	}
	_, _, err := embedded.SplitAddress(f.server.Listen)
	for _, spec := range specs {
		if f.embedded && spec.Replicas > 1 {
			return fmt.Errorf("--embedded runs one server, which cannot hold several replicas: set replicas: 1 in join %q", spec.Name)
		}
		err = errors.Join(err, worker.CheckShards(spec, f.worker.Shards...))
	}
	return err
}

func (f *runFlags) run(ctx context.Context, _ []string) error {
	specs, err := f.LoadAll(load.IfPresent)
	if err != nil {
		return err
	}
	if err := f.check(specs); err != nil {
		return cli.Usage(err)
	}
	limits, err := f.resources.apply()
	if err != nil {
		return err
	}
	f.worker.Resources = spill.Shared(limits)
	// Binding comes first, so that a busy address fails before any shard moves.
	var listener net.Listener
	if f.http != "" {
		if listener, err = net.Listen("tcp", f.http); err != nil {
			return fmt.Errorf("--http: %w", err)
		}
		defer listener.Close()
	}
	logger := cli.Logger()
	if err := f.worker.Resources.Dir.Check(); err != nil {
		logger.Warn("a shard will be blocked if its state outgrows --memory", "error", err)
	}

	js, closeAll, err := f.connect(term.Throttle(logger))
	if err != nil {
		return err
	}
	defer closeAll()
	var joins []web.Join
	var workers []*worker.Worker
	for _, spec := range specs {
		for _, warning := range describe.Warnings(spec) {
			logger.Warn("the join file may not mean what it says", "join", spec.Name, "detail", warning)
		}
		config, meter := f.worker, metrics.New(spec, f.version())
		meter.Watch(config.Resources)
		config.JS, config.Spec, config.Logger = js, spec, logger
		config.OnCommit, config.OnOwnership, config.OnRouter = meter.OnCommit, meter.OnOwnership, meter.OnRouter
		config.OnForwarder, config.OnQuery = meter.OnForwarder, meter.CountQueries(service.Results())
		w, err := worker.New(config)
		if err != nil {
			return err
		}
		joins, workers = append(joins, web.Join{Spec: spec, Worker: w, Meter: meter}), append(workers, w)
	}
	set := worker.NewSet(workers...)
	for i, w := range workers {
		joins[i].Failure = func() error { return set.Failure(w) }
	}

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var group run.Group
	group.Add(func() error { return set.Run(ctx) }, func(error) { cancel() })
	if listener != nil {
		// The server ignores ctx: it answers until the workers have handed over.
		server := web.NewServer(web.Config{Joins: joins, Logger: logger})
		logger.Info("serving HTTP", "address", listener.Addr().String())
		group.Add(func() error { return server.Serve(listener) }, func(error) { server.Close() })
	}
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
