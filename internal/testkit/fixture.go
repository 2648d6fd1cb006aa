// Package testkit sets up joins on real embedded servers for this module's tests.
package testkit

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"flag"
	"log/slog"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/embedded"
	"github.com/jetjoin/jetjoin/internal/format/deadletter"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/ops/health"
	"github.com/jetjoin/jetjoin/internal/ops/status"
	"github.com/jetjoin/jetjoin/internal/store"
	"github.com/jetjoin/jetjoin/internal/store/provision"
	"github.com/jetjoin/jetjoin/pkg/feed"
	"github.com/jetjoin/jetjoin/pkg/join"
	"github.com/jetjoin/jetjoin/pkg/subjects"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

// Patience is how long a test waits for something that must happen. It is no
// measure of speed: only a test that fails takes this long.
const Patience = 60 * time.Second

// MostlyWaiting has three of a package's tests run for each core, unless -parallel says
// otherwise. It is for the TestMain of one whose tests wait on leases and timeouts.
func MostlyWaiting() {
	if err := flag.Set("test.parallel", strconv.Itoa(3*runtime.GOMAXPROCS(0))); err != nil {
		panic(err)
	}
}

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

// Fixture is a server on a free loopback port and, after Create, a join on it.
// Its methods fail the test on any error, and the test's end cleans up.
type Fixture struct {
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
func Serve(t testing.TB, tune func(*server.Options)) *Fixture {
	t.Helper()
	s, err := embedded.Start(embedded.Config{Listen: "127.0.0.1:0", Tune: tune})
	Must(t, err)
	f := &Fixture{Server: s, Log: &Buffer{}, t: t}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the workers' log:\n%s", f.Log)
		}
		Must(t, s.Close())
	})
	f.JS = f.Connect()
	return f
}

// New starts a server and creates a join on it.
func New(t testing.TB, joinFile string) *Fixture {
	t.Helper()
	return Serve(t, nil).Create(joinFile)
}

// Create creates a join. Called again, it changes the file that later workers get.
func (f *Fixture) Create(joinFile string) *Fixture {
	f.t.Helper()
	var err error
	f.Spec = Spec(f.t, joinFile)
	f.Feeder, err = feed.New(f.t.Context(), f.JS, f.Spec, feed.Options{})
	Must(f.t, err)
	f.Store, err = store.Open(f.t.Context(), f.JS, f.Spec, provision.Inspect)
	Must(f.t, err)
	return f
}

// Connect returns a new connection.
func (f *Fixture) Connect() jetstream.JetStream {
	f.t.Helper()
	js, err := f.Server.Connect()
	Must(f.t, err)
	f.t.Cleanup(js.Conn().Close)
	return js
}

// Worker is a worker in the test's process.
type Worker struct {
	// Stop hands over and waits. Crash cuts the connection first, so that the
	// worker stores nothing more and its leases must run out.
	Stop, Crash func()
}

// Work starts a worker on a connection of its own.
func (f *Fixture) Work(options worker.Options) Worker {
	f.t.Helper()
	return f.WorkOn(f.Connect(), options)
}

// WorkOn starts a worker on a given connection.
func (f *Fixture) WorkOn(js jetstream.JetStream, options worker.Options) Worker {
	spec := f.Spec
	options.Logger = cmp.Or(options.Logger, slog.New(slog.NewTextHandler(f.Log, nil)))
	return f.start(js, func(ctx context.Context) error { return worker.Run(ctx, js, spec, options) })
}

// start runs a worker that uses a given connection.
func (f *Fixture) start(js jetstream.JetStream, run func(context.Context) error) Worker {
	ctx, cancel := context.WithCancel(context.Background())
	result := make(chan error, 1)
	go func() { result <- run(ctx) }()
	stop := sync.OnceFunc(func() {
		cancel()
		if err := <-result; err != nil && !js.Conn().IsClosed() {
			f.t.Errorf("the worker failed: %v", err)
		}
	})
	f.t.Cleanup(stop)
	return Worker{Stop: stop, Crash: func() {
		js.Conn().Close()
		stop()
	}}
}

// Publish feeds records to a source.
func (f *Fixture) Publish(source string, records ...string) {
	f.t.Helper()
	batch := make([]feed.Record, len(records))
	for i, data := range records {
		batch[i] = feed.Record{Source: source, Data: []byte(data)}
	}
	Must(f.t, f.Feeder.Publish(f.t.Context(), batch...))
}

// Status returns the join's committed state.
func (f *Fixture) Status() *status.Report {
	f.t.Helper()
	report, err := health.Check(f.t.Context(), f.Store)
	Must(f.t, err)
	return report
}

// Await waits for the join's committed state to meet a condition, and returns it.
//
// A report is read in parts, so its first parts may be from before the condition was met. Await therefore returns
// the next report, unless the condition has passed by then.
func (f *Fixture) Await(what string, holds func(*status.Report) bool) (report *status.Report) {
	f.t.Helper()
	check := func() bool {
		f.t.Helper()
		next, err := health.Check(f.t.Context(), f.Store)
		if errors.Is(err, jetstream.ErrStreamNotFound) {
			return false
		}
		if Must(f.t, err); !holds(next) {
			return false
		}
		report = next
		return true
	}
	Eventually(f.t, what, check)
	check()
	return report
}

// AwaitIn waits until n records in all have been read and committed.
func (f *Fixture) AwaitIn(n uint64) *status.Report {
	f.t.Helper()
	return f.Await("the records are read", func(r *status.Report) bool { return in(r) >= n })
}

// AwaitSettled waits until n records in all have been read, and none is waiting.
func (f *Fixture) AwaitSettled(n uint64) *status.Report {
	f.t.Helper()
	return f.Await("the records are settled", func(r *status.Report) bool { return in(r) >= n && r.Waiting == 0 })
}

func in(r *status.Report) (n uint64) {
	for _, source := range r.Sources {
		n += source.In
	}
	return n
}

// Output returns the stored messages of the output stream that match a filter.
func (f *Fixture) Output(filter string) (messages []shardlog.Entry) {
	f.t.Helper()
	stream := subjects.OutStream(f.Spec.Name)
	info, err := f.Store.NATS.Stream(stream).Info(f.t.Context())
	Must(f.t, err)
	for e, err := range f.Store.NATS.Scan(f.t.Context(), natsx.Span{Stream: stream, Filter: filter, From: 1, To: info.State.LastSeq}) {
		Must(f.t, err)
		messages = append(messages, *e)
	}
	return messages
}

// Rows returns the rows stored so far, unpacked, in order.
func (f *Fixture) Rows() (rows []string) {
	f.t.Helper()
	for _, e := range f.Output(subjects.Rows(f.Spec.Name)) {
		rows = append(rows, strings.Split(strings.TrimSuffix(string(e.Data), "\n"), "\n")...)
	}
	return rows
}

// Dead returns the dead letters stored so far, in order.
func (f *Fixture) Dead() (letters []*deadletter.Letter) {
	f.t.Helper()
	for _, e := range f.Output(subjects.DeadLetters(f.Spec.Name)) {
		l, err := deadletter.Decode(e.Data)
		Must(f.t, err)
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
