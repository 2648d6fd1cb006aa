// Package web is a worker's HTTP side: probes, metrics and the status pages.
// All of it is read-only, and none of it shows a key or a record.
package web

import (
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"github.com/jetjoin/jetjoin/internal/ops/metrics"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/store"
	"github.com/jetjoin/jetjoin/internal/term"
)

// Config is what the server needs. All of it must be set.
type Config struct {
	Joins  []Join
	Logger *slog.Logger
}

// Join is one of the joins that the process runs.
type Join struct {
	Spec   *spec.Spec
	Worker Worker
	Meter  *metrics.Meter
	// Failure returns why the worker has stopped, or nil while it is starting or running.
	Failure func() error
}

// Worker is what the server asks of a join's worker.
type Worker interface {
	// Ready reports whether the worker is in touch with the fleet.
	Ready() bool
	// Store returns nil until the worker has reached JetStream.
	Store() *store.Store
}

// served is a join with its committed state.
type served struct {
	Join
	state *cache
}

// NewServer returns a server that is not serving yet. Each join has its routes under /joins/NAME/.
// The same routes at the root answer for all the joins together.
func NewServer(config Config) *http.Server {
	mux := http.NewServeMux()
	// Restarting a worker does not bring NATS back, so liveness does not depend on NATS.
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	var all []served
	for _, join := range config.Joins {
		logger := term.Throttle(config.Logger).With("join", join.Spec.Name)
		one := served{join, &cache{join: join, logger: logger}}
		own, prefix := http.NewServeMux(), "/joins/"+join.Spec.Name
		register(own, one)
		page{one.state, othersThan(join, config.Joins)}.register(own)
		mux.Handle(prefix+"/", http.StripPrefix(prefix, own))
		all = append(all, one)
	}
	register(mux, all...)
	if len(all) == 1 {
		page{state: all[0].state}.register(mux)
	} else {
		overview(all).register(mux)
	}
	return &http.Server{
		Handler:      guard(mux),
		ReadTimeout:  10 * time.Second,
		WriteTimeout: 30 * time.Second,
		IdleTimeout:  2 * time.Minute,
		ErrorLog:     slog.NewLogLogger(config.Logger.Handler(), slog.LevelError),
	}
}

// register adds the routes that programs read.
func register(mux *http.ServeMux, joins ...served) {
	var meters []metrics.Reading
	for _, join := range joins {
		meters = append(meters, metrics.Reading{Meter: join.Meter, Read: join.state.read})
	}
	mux.Handle("GET /metrics", metrics.Handler(meters...))
	mux.Handle("GET /readyz", readiness(joins))
}

func othersThan(join Join, all []Join) (names []string) {
	for _, other := range all {
		if other.Spec.Name != join.Spec.Name {
			names = append(names, other.Spec.Name)
		}
	}
	return names
}

// readiness answers the readiness probe, and succeeds only if every join is ready. A rollout then
// stops at a new worker that cannot run some join, and does not replace the old workers that still
// run it.
type readiness []served

func (joins readiness) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	var causes []string
	for _, join := range joins {
		if join.Worker.Ready() {
			continue
		}
		cause := "not in touch with the fleet"
		if err := join.state.failure(); err != nil {
			cause = err.Error()
		}
		if len(joins) > 1 {
			cause = join.Spec.Name + ": " + cause
		}
		causes = append(causes, term.Text(cause))
	}
	if len(causes) > 0 {
		http.Error(w, strings.Join(causes, "\n"), http.StatusServiceUnavailable)
		return
	}
	fmt.Fprintln(w, "ok")
}
