package forward_test

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/format/forwarding"
	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/store"
	"github.com/jetjoin/jetjoin/internal/store/forwarded"
	"github.com/jetjoin/jetjoin/internal/store/output"
	"github.com/jetjoin/jetjoin/internal/store/provision"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/internal/worker/forward"
)

func TestMain(m *testing.M) {
	testkit.MostlyWaiting()
	m.Run()
}

const joinFile = `name: j
sources: {a: {fields: [id, region]}, b: {fields: [id, n]}}
select: [id, region, n]
shards: 2
output:
  `

// rig is a join whose rows the test commits, as the shards' owners would.
type rig struct {
	*testkit.Fixture
	t      testing.TB
	route  forwarding.Route
	made   [2]uint64 // rows, by shard
	marked [2]uint64 // the marks' sequences
	// cohorts makes each row a pack, in the cohort that its region names.
	cohorts bool
	// singly puts the rows of a commit in packs that are forwarded singly.
	singly bool
}

// newRig takes the settings under output, and the user's streams.
func newRig(t testing.TB, output string, streams ...jetstream.StreamConfig) *rig {
	r := &rig{Fixture: testkit.Serve(t, nil), t: t}
	for _, config := range streams {
		r.setStream(config)
	}
	return r.use(output)
}

// use changes the file that later forwarders get.
func (r *rig) use(output string) *rig {
	return r.useFile(joinFile + strings.ReplaceAll(output, "\n", "\n  "))
}

func (r *rig) useFile(file string) *rig {
	var err error
	r.Spec = testkit.Spec(r.t, file)
	r.Store, err = store.Open(r.t.Context(), r.JS, r.Spec, provision.Create)
	testkit.Must(r.t, err)
	return r
}

func billing(tune func(*jetstream.StreamConfig)) jetstream.StreamConfig {
	config := jetstream.StreamConfig{Name: "BILLING", Subjects: []string{"billing.>"}, Storage: jetstream.MemoryStorage, Discard: jetstream.DiscardNew}
	if tune != nil {
		tune(&config)
	}
	return config
}

func (r *rig) setStream(config jetstream.StreamConfig) {
	r.t.Helper()
	_, err := r.JS.CreateOrUpdateStream(r.t.Context(), config)
	testkit.Must(r.t, err)
}

func row(id int, region string, n int) string {
	return fmt.Sprintf(`{"id":%d,"region":%q,"n":%d}`, id, region, n)
}

// rows returns those numbered from first to before end, over so many keys.
func rows(first, end, keys int) (rows []string) {
	for n := first; n < end; n++ {
		rows = append(rows, row(n%keys, "eu", n))
	}
	return rows
}

func keyOf(row string) (id int) {
	_, _ = fmt.Sscanf(row, `{"id":%d`, &id) // every row starts so
	return id
}

// commit stores rows, and packs of them, in one batch.
func (r *rig) commit(rows ...string) {
	r.t.Helper()
	var messages []*nats.Msg
	for _, row := range rows {
		shard, header := keyOf(row)%2, nats.Header{"Join-Key": {fmt.Sprint(keyOf(row))}}
		if spec.Keyless(r.Spec) {
			header = nil
		}
		if strings.HasSuffix(row, "\n") {
			header = nats.Header{shardlog.ContentType: {shardlog.Packed}}
		}
		if _, region, _ := strings.Cut(row, "region"); r.cohorts {
			header = nats.Header{shardlog.ContentType: {shardlog.Packed}, forwarding.CohortHeader: {region[len(`":"`):][:2]}}
		}
		messages = append(messages, &nats.Msg{Subject: names.Out("j", shard), Header: header, Data: []byte(row)})
		r.made[shard] += output.Lines([]byte(row))
	}
	if r.singly {
		messages = packedSingly(messages)
	}
	var claims []output.Claim
	for shard := range r.made {
		m := mark.Blank(r.Spec)
		m.Counts.Rows = r.made[shard]
		claims = append(claims, output.Claim{Shard: shard, Previous: r.marked[shard], Mark: m})
	}
	last, err := r.Store.Output.Commit(r.t.Context(), messages, claims)
	testkit.Must(r.t, err)
	r.marked = [2]uint64{last - 1, last}
}

// lanes returns the configs of the route's lanes. For rows, lane n has shard n.
func (r *rig) lanes() []forward.Config {
	configs, err := forward.In(r.Store, r.route, slog.New(slog.NewTextHandler(r.Log, nil)))
	testkit.Must(r.t, err)
	return configs
}

func (r *rig) prepare() error { return r.prepareLanes(r.lanes()...) }

func (r *rig) prepareLanes(lanes ...forward.Config) error {
	err := forward.CheckTarget(r.t.Context(), lanes[0])
	if err == nil {
		forward.Prepare(r.t.Context(), lanes...)
	}
	return err
}

// progress returns what a lane has stored.
func (r *rig) progress(lane int) *forwarding.Progress {
	r.t.Helper()
	p, _, err := r.lanes()[lane].Outbox.Progress(r.t.Context())
	testkit.Must(r.t, err)
	return p
}

// start runs a forwarder as a starting worker does. Unlike stop, kill lets it commit nothing more.
func (r *rig) start() (stop, kill func()) { return r.startWith(r.lanes()...) }

func (r *rig) startWith(lanes ...forward.Config) (stop, kill func()) {
	r.t.Helper()
	testkit.Must(r.t, r.prepareLanes(lanes...))
	ctx, cancel := context.WithCancel(context.Background())
	stopped := make(chan struct{})
	var running sync.WaitGroup
	for _, config := range lanes {
		running.Go(func() {
			if err := forward.Run(ctx, stopped, config); err != nil && ctx.Err() == nil {
				r.t.Errorf("the forwarder failed: %v", err)
			}
		})
	}
	kill = func() {
		cancel()
		running.Wait()
	}
	r.t.Cleanup(kill)
	return func() {
		close(stopped)
		running.Wait()
	}, kill
}

func (r *rig) await(what string, holds func(*forwarded.State) bool) (state *forwarded.State) {
	r.t.Helper()
	testkit.Eventually(r.t, what, func() bool {
		var err error
		state, err = forwarded.Read(r.t.Context(), r.Store, r.route)
		testkit.Must(r.t, err)
		return holds(state)
	})
	return state
}

func (r *rig) awaitBlocked(why string) *forwarded.State {
	r.t.Helper()
	return r.await("the forwarder says "+why, func(s *forwarded.State) bool { return strings.Contains(s.Blocked, why) })
}

// settles waits until there is no backlog, and checks the counts.
func (r *rig) settles(sent, refused, expired uint64) *forwarded.State {
	r.t.Helper()
	s := r.await("the rows are settled", func(s *forwarded.State) bool {
		return s.Backlog == 0 && s.Blocked == "" && s.Sent+s.Refused+s.Expired >= sent+refused+expired
	})
	if s.Sent != sent || s.Refused != refused || s.Expired != expired {
		r.t.Fatalf("got %+v, want %d sent, %d refused and %d expired", s, sent, refused, expired)
	}
	return s
}

// stored returns what a stream holds, without a consumer.
func (r *rig) stored(stream string) (entries []shardlog.Entry) {
	r.t.Helper()
	for e, err := range r.Store.NATS.Walk(r.t.Context(), natsx.Span{Stream: stream, Filter: ">", From: 1, To: natsx.Forever - 1}) {
		testkit.Must(r.t, err)
		entries = append(entries, *e)
	}
	return entries
}

// holds checks that a stream has these rows, each once and one key's in order.
func (r *rig) holds(stream string, want ...string) {
	r.t.Helper()
	var got []string
	for _, e := range r.stored(stream) {
		got = append(got, string(e.Data))
	}
	byKey := func(a, b string) int { return keyOf(a) - keyOf(b) }
	if got, want = slices.SortedStableFunc(slices.Values(got), byKey), slices.SortedStableFunc(slices.Values(want), byKey); !slices.Equal(got, want) {
		r.t.Fatalf("stream %s holds\n%s\nwant\n%s", stream, strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

// outlastWindow waits until BILLING has forgotten every id that it has been sent.
func (r *rig) outlastWindow() {
	r.t.Helper()
	const stream, subject = "BILLING", "billing.probe"
	stored := 0
	testkit.Eventually(r.t, "the duplicate window has passed", func() bool {
		ack, err := r.JS.Publish(r.t.Context(), subject, nil, jetstream.WithMsgID("probe"))
		if testkit.Must(r.t, err); !ack.Duplicate {
			stored++
		}
		return stored == 2
	})
	testkit.Must(r.t, r.Store.NATS.Stream(stream).Purge(r.t.Context(), jetstream.WithPurgeSubject(subject)))
}
