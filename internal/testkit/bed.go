// Package testkit sets up joins on real embedded servers for this module's tests.
package testkit

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/embedded"
	"github.com/jetjoin/jetjoin/internal/format/deadletter"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/ops/status"
	"github.com/jetjoin/jetjoin/internal/store"
	"github.com/jetjoin/jetjoin/pkg/feed"
	"github.com/jetjoin/jetjoin/pkg/join"
	"github.com/jetjoin/jetjoin/pkg/subjects"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

// Patience is how long a test waits for something that must happen. It is no
// measure of speed: only a test that fails takes this long.
const Patience = 60 * time.Second

// Must fails the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Eventually waits until a condition holds.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(Patience); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// Spec parses a join file.
func Spec(t testing.TB, joinFile string) *join.Spec {
	t.Helper()
	spec, err := join.Parse([]byte(joinFile))
	Must(t, err)
	return spec
}

// Bed is a server on a free loopback port and, after Create, a join on it.
// Its methods fail the test on any error, and the test's end cleans up.
type Bed struct {
	Server *embedded.Server
	JS     jetstream.JetStream
	// Log has what the workers have logged. A test that fails prints it.
	Log *Buffer

	Spec   *join.Spec
	Store  *store.Store
	Feeder *feed.Feeder

	t testing.TB
}

// Serve starts a server, whose options tune may change if it is not nil.
func Serve(t testing.TB, tune func(*server.Options)) *Bed {
	t.Helper()
	s, err := embedded.Start(embedded.Config{Listen: "127.0.0.1:0", Tune: tune})
	Must(t, err)
	b := &Bed{Server: s, Log: &Buffer{}, t: t}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the workers' log:\n%s", b.Log)
		}
		Must(t, s.Close())
	})
	b.JS = b.Connect()
	return b
}

// New starts a server and creates a join on it.
func New(t testing.TB, joinFile string) *Bed {
	t.Helper()
	return Serve(t, nil).Create(joinFile)
}

// Create creates a join. Called again, it changes the file that later workers get.
func (b *Bed) Create(joinFile string) *Bed {
	b.t.Helper()
	var err error
	b.Spec = Spec(b.t, joinFile)
	b.Feeder, err = feed.New(b.t.Context(), b.JS, b.Spec, feed.Options{})
	Must(b.t, err)
	b.Store, err = store.Open(b.t.Context(), b.JS, b.Spec, store.Inspect)
	Must(b.t, err)
	return b
}

// Connect returns a new connection.
func (b *Bed) Connect() jetstream.JetStream {
	b.t.Helper()
	js, err := b.Server.Connect()
	Must(b.t, err)
	b.t.Cleanup(js.Conn().Close)
	return js
}

// Worker is a worker in the test's process.
type Worker struct {
	// Stop hands over and waits. Crash cuts the connection first, so that the
	// worker stores nothing more and its leases must run out.
	Stop, Crash func()
}

// Work starts a worker on a connection of its own.
func (b *Bed) Work(options worker.Options) Worker {
	b.t.Helper()
	js, spec := b.Connect(), b.Spec
	options.Logger = cmp.Or(options.Logger, slog.New(slog.NewTextHandler(b.Log, nil)))
	ctx, cancel := context.WithCancel(context.Background())
	result := make(chan error, 1)
	go func() { result <- worker.Run(ctx, js, spec, options) }()
	stop := sync.OnceFunc(func() {
		cancel()
		if err := <-result; err != nil && !js.Conn().IsClosed() {
			b.t.Errorf("the worker failed: %v", err)
		}
	})
	b.t.Cleanup(stop)
	return Worker{Stop: stop, Crash: func() {
		js.Conn().Close()
		stop()
	}}
}

// Publish feeds records to a source.
func (b *Bed) Publish(source string, records ...string) {
	b.t.Helper()
	batch := make([]feed.Record, len(records))
	for i, data := range records {
		batch[i] = feed.Record{Source: source, Data: []byte(data)}
	}
	Must(b.t, b.Feeder.Publish(b.t.Context(), batch...))
}

// Status returns the join's committed state.
func (b *Bed) Status() *status.Report {
	b.t.Helper()
	report, err := status.Collect(b.t.Context(), b.Store)
	Must(b.t, err)
	return report
}

// Await waits for the join's committed state to meet a condition, and returns it.
func (b *Bed) Await(what string, holds func(*status.Report) bool) (report *status.Report) {
	b.t.Helper()
	Eventually(b.t, what, func() bool {
		var err error
		if report, err = status.Collect(b.t.Context(), b.Store); !errors.Is(err, jetstream.ErrStreamNotFound) {
			Must(b.t, err)
		}
		return err == nil && holds(report)
	})
	return report
}

// AwaitIn waits until n records in all have been read and committed.
func (b *Bed) AwaitIn(n uint64) *status.Report {
	b.t.Helper()
	return b.Await("the records are read", func(r *status.Report) bool { return in(r) >= n })
}

// AwaitSettled waits until n records in all have been read, and none is waiting.
func (b *Bed) AwaitSettled(n uint64) *status.Report {
	b.t.Helper()
	return b.Await("the records are settled", func(r *status.Report) bool { return in(r) >= n && r.Waiting == 0 })
}

func in(r *status.Report) (n uint64) {
	for _, source := range r.Sources {
		n += source.In
	}
	return n
}

// Output returns the stored messages of the output stream that match a filter.
func (b *Bed) Output(filter string) (messages []shardlog.Entry) {
	b.t.Helper()
	stream := subjects.OutStream(b.Spec.Name)
	info, err := b.Store.Info(b.t.Context(), stream)
	Must(b.t, err)
	for e, err := range b.Store.Scan(b.t.Context(), store.Span{Stream: stream, Filter: filter, From: 1, To: info.State.LastSeq}) {
		Must(b.t, err)
		messages = append(messages, *e)
	}
	return messages
}

// Rows returns the rows stored so far, unpacked, in order.
func (b *Bed) Rows() (rows []string) {
	b.t.Helper()
	for _, e := range b.Output(subjects.Rows(b.Spec.Name)) {
		rows = append(rows, strings.Split(strings.TrimSuffix(string(e.Data), "\n"), "\n")...)
	}
	return rows
}

// Dead returns the dead letters stored so far, in order.
func (b *Bed) Dead() (letters []*deadletter.Letter) {
	b.t.Helper()
	for _, e := range b.Output(subjects.DeadLetters(b.Spec.Name)) {
		l, err := deadletter.Decode(e.Data)
		Must(b.t, err)
		letters = append(letters, l)
	}
	return letters
}

// Buffer is text that may be read while it is written.
type Buffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *Buffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *Buffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}
