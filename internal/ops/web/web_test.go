package web

import (
	"context"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jetjoin/jetjoin/internal/ops/metrics"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/internal/worker"
)

const pairs = "name: pairs\nshards: 1\nkey: id\nsources: {a: {}, b: {}}\n"

// rig is a worker that has not started, and its HTTP side.
type rig struct {
	*testkit.Fixture
	t       *testing.T
	worker  *worker.Worker
	handler http.Handler
}

func newRig(t *testing.T, fx *testkit.Fixture) rig {
	t.Helper()
	logger, meter := slog.New(slog.NewTextHandler(fx.Log, nil)), metrics.New(fx.Spec, "test")
	w, err := worker.New(worker.Config{JS: fx.Connect(), Spec: fx.Spec, Logger: logger, OnOwnership: meter.OnOwnership})
	testkit.Must(t, err)
	return rig{fx, t, w, NewServer(Config{Joins: []Join{{fx.Spec, w, meter, noFailure}}, Logger: logger}).Handler}
}

func noFailure() error { return nil }

func (r rig) start() (stop func()) {
	r.t.Helper()
	ctx, cancel := context.WithCancel(context.Background())
	result := make(chan error, 1)
	go func() { result <- r.worker.Run(ctx) }()
	stop = sync.OnceFunc(func() {
		cancel()
		testkit.Must(r.t, <-result)
	})
	r.t.Cleanup(stop)
	testkit.Eventually(r.t, "the worker is ready", r.worker.Ready)
	return stop
}

func (r rig) expect(method, path string, code int, phrase string) *httptest.ResponseRecorder {
	r.t.Helper()
	answer := httptest.NewRecorder()
	r.handler.ServeHTTP(answer, httptest.NewRequest(method, path, nil))
	if answer.Code != code || !strings.Contains(answer.Body.String(), phrase) {
		r.t.Errorf("%s %s: want %d with %q, got %d:\n%s", method, path, code, phrase, answer.Code, answer.Body)
	}
	return answer
}

func TestAWorkerThatWaitsForJetStreamIsAliveButNotReady(t *testing.T) {
	r := newRig(t, testkit.New(t, pairs))
	r.expect("GET", "/healthz", 200, "ok")
	r.expect("GET", "/readyz", 503, "not in touch")
	r.expect("GET", "/metrics", 200, `jetjoin_status_up{join="pairs"} 0`)
	r.expect("GET", "/status.json", 503, "waiting for JetStream")
}

func TestAWorkerThatLosesNATSStillAnswers(t *testing.T) {
	r := newRig(t, testkit.New(t, pairs))
	stop := r.start()
	r.expect("GET", "/readyz", 200, "ok")

	r.Server.Shutdown()
	testkit.Eventually(t, "the worker notices", func() bool { return !r.worker.Store().NATS.Connected() })
	r.expect("GET", "/healthz", 200, "ok")
	r.expect("GET", "/metrics", 200, `jetjoin_status_up{join="pairs"} 0`)
	r.expect("GET", "/status.json", 503, "not connected to NATS")
	stop()
	r.expect("GET", "/readyz", 503, "not in touch")
}

func TestNoAnswerHoldsAKeyOrARecord(t *testing.T) {
	r := newRig(t, testkit.New(t, pairs))
	r.start()
	r.Publish("a", `{"id":"secret-1"}`, `{"id":"secret-2"}`, `{"id":"secret-2","note":"secret"}`)
	r.Publish("b", `{"id":"secret-1"}`)
	r.AwaitIn(4)
	for path, phrase := range map[string]string{"/status.json": `"duplicate":1`, "/metrics": `jetjoin_rows_total{join="pairs",shard="0"} 1`} {
		if body := r.expect("GET", path, 200, phrase).Body.String(); strings.Contains(body, "secret") {
			t.Errorf("%s shows a user's data:\n%s", path, body)
		}
	}
}

func TestThePageIsReadOnlyAndConfined(t *testing.T) {
	r := newRig(t, testkit.New(t, pairs))
	for path, kind := range map[string]string{"/": "text/html", "/assets/main.js": "javascript", "/joins/pairs/assets/style.css": "text/css"} {
		header := r.expect("GET", path, 200, "").Header()
		if !strings.Contains(header.Get("Content-Type"), kind) || !strings.HasPrefix(header.Get("Content-Security-Policy"), "default-src 'none'") {
			t.Errorf("%s has the headers %v", path, header)
		}
		r.expect("POST", path, 405, "")
	}
	r.expect("GET", "/assets/", 404, "")
	r.expect("GET", "/other", 404, "")
}

func TestCallersShareAReadingUntilItExpires(t *testing.T) {
	r := newRig(t, testkit.New(t, pairs))
	r.start()
	c := &cache{join: Join{Worker: r.worker, Failure: noFailure}, logger: slog.New(slog.DiscardHandler)}
	began := time.Now()
	first, err := c.read()
	testkit.Must(t, err)
	testkit.Eventually(t, "the state is read again", func() bool {
		next, err := c.read()
		testkit.Must(t, err)
		return next != first
	})
	if kept := time.Since(began); kept < freshTime {
		t.Errorf("the reading was kept for only %s", kept)
	}
}

func TestLimits(t *testing.T) {
	for joinFile, want := range map[string][]limit{
		pairs: {{"timeout", span{30, "30s"}}, {"whole wait", span{90, "1m30s"}}},

		pairs + "timeout: 2m\nretries: 0": {{"timeout", span{120, "2m"}}},

		"{name: w, match: all, key: id, sources: {a: {}, b: {before: 1h, after: 1s}}}": {{"window", span{3600, "1h"}}},
	} {
		if got := limits(testkit.Spec(t, joinFile)); !slices.Equal(got, want) {
			t.Errorf("%s\nhas the limits %v, want %v", joinFile, got, want)
		}
	}
}
