// Package web is a worker's HTTP side: probes, metrics and the status page.
// All of it is read-only, and none of it shows a key or a record.
package web

import (
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"github.com/jetjoin/jetjoin/internal/engine/spec"
	"github.com/jetjoin/jetjoin/internal/ops/metrics"
	"github.com/jetjoin/jetjoin/internal/worker"
)

// Config is what the server needs. All of it must be set.
type Config struct {
	Spec   *spec.Spec
	Worker *worker.Worker
	Meter  *metrics.Meter
	Logger *slog.Logger
}

// NewServer returns a server that is not serving yet.
func NewServer(config Config) *http.Server {
	state := &cache{worker: config.Worker, logger: config.Logger}
	mux := http.NewServeMux()
	// Restarting a worker does not bring NATS back, so liveness never asks it.
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if !config.Worker.Ready() {
			http.Error(w, "not in touch with the fleet", http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	})
	mux.Handle("GET /metrics", config.Meter.Handler(state.read))
	page{config.Spec, state}.register(mux)
	return &http.Server{
		Handler:      guard(mux),
		ReadTimeout:  10 * time.Second,
		WriteTimeout: 30 * time.Second,
		IdleTimeout:  2 * time.Minute,
		ErrorLog:     slog.NewLogLogger(config.Logger.Handler(), slog.LevelError),
	}
}
