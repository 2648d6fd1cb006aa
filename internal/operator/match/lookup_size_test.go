package match_test

import (
	"bytes"
	"fmt"
	"iter"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/operator/cold"
	"github.com/jetjoin/jetjoin/internal/operator/match"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/spill/spilltest"
	"github.com/jetjoin/jetjoin/internal/version"
)

// tableShard feeds records to a core, and notes its rows and dead letters.
type tableShard struct {
	t       *testing.T
	core    *match.Join
	store   cold.Store
	seq     uint64
	given   []string
	settled int
	changed int
}

func newTableShard(t *testing.T, store cold.Store, file string) *tableShard {
	s := &tableShard{t: t, store: store}
	var err error
	if s.core, err = match.NewAt(version.Newest, parse(t, "name: j\n"+file), 0, store, s.note); err != nil {
		t.Fatal(err)
	}
	return s
}

// withEachStore runs a test with no cold part, and with one that spills at every chance or at random.
func withEachStore(t *testing.T, file string, test func(t *testing.T, s *tableShard)) {
	t.Parallel()
	t.Run("none", func(t *testing.T) { test(t, newTableShard(t, cold.None, file)) })
	t.Run("tiny", func(t *testing.T) { test(t, newTableShard(t, spilltest.Tiny(t), file)) })
	t.Run("random", func(t *testing.T) { test(t, newTableShard(t, spilltest.Random(t, 1), file)) })
}

func (s *tableShard) note(o *operator.Outcome) bool {
	for _, m := range o.Members {
		if m.Settled {
			s.settled++
		}
	}
	switch {
	case o.Kind == operator.Changed:
		s.changed++
	case o.Kind == operator.Row:
		row, _ := o.AppendRow(nil, math.MaxInt)
		s.given = append(s.given, string(row))
	case o.Reason != "":
		s.given = append(s.given, string(o.Reason))
	}
	return true
}

func (s *tableShard) add(at time.Duration, input, format string, args ...any) {
	s.seq++
	s.core.Tick(epoch.Add(at))
	s.core.Add(&record.Record{Position: record.Position{Seq: s.seq}, Source: input, Stored: epoch.Add(at), Data: fmt.Appendf(nil, format, args...)})
	s.store.Fit(s.core)
}

func (s *tableShard) handOver() { s.core, s.store = restart(s.t, s.core, s.store, s.note) }

// gives checks what has been given since the last check.
func (s *tableShard) gives(want ...string) {
	s.t.Helper()
	if !slices.Equal(s.given, want) {
		s.t.Fatalf("got  %.2000s\nwant %.2000s", strings.Join(s.given, " "), strings.Join(want, " "))
	}
	s.given = nil
}

func unixAt(at time.Duration) int64 { return epoch.Add(at).Unix() }

const ratesFile = `
shards: 1
sources: {trades: {time: at}}
tables: {rates: {key: currency, time: at, by: trades:currency, wait: 0s}}
select: [rates:rate]
`

func TestAHistoryStaysSmallInAShardWithNoRecords(t *testing.T) {
	t.Parallel()
	s := newTableShard(t, cold.None, ratesFile)
	for n := range 3000 {
		if s.add(second(n), "rates", `{"currency":"USD","at":%d,"rate":%d}`, unixAt(second(n)), n); n%1000 == 0 {
			s.handOver()
		}
	}
	if versions := s.core.Stats().Tables[0].Versions; versions > 200 {
		t.Errorf("the shard keeps %d versions", versions)
	}
	s.add(second(3000), "trades", `{"currency":"USD","at":%d}`, unixAt(second(1000)))
	s.add(second(3000), "trades", `{"currency":"USD","at":%d}`, unixAt(second(2900)))
	s.gives("late", `{"rate":2900}`)
}

func TestAHistoryKeepsABackfillForTheRecordsThatFollow(t *testing.T) {
	t.Parallel()
	s, date := newTableShard(t, cold.None, ratesFile), func(n int) int64 { return unixAt(time.Duration(n-1000) * time.Hour) }
	for n := range 1001 {
		s.add(second(n), "rates", `{"currency":"USD","at":%d,"rate":%d}`, date(n), n)
	}
	s.add(time.Hour, "trades", `{"currency":"USD","at":%d}`, date(0))
	s.gives(`{"rate":0}`)
}

const collectWithLookup = `
shards: 1
key: k
match: collect
timeout: 1s
max_waiting: 20MB
sources: {a: {time: at, time_format: unix_ms}, b: {time: at, time_format: unix_ms}}
tables: {users: {key: id, by: a:user, wait: 1h}}
`

func TestCollectedRowsThatWaitShareTheirPartners(t *testing.T) {
	t.Parallel()
	const side = 2000
	s := newTableShard(t, cold.None, collectWithLookup+"compute: {partners: len(b)}\nselect: [partners]")
	for range side {
		s.add(0, "a", `{"k":1,"user":7,"at":%d}`, epoch.UnixMilli())
		s.add(0, "b", `{"k":1,"at":%d}`, epoch.UnixMilli())
	}
	s.core.Tick(epoch.Add(10 * time.Minute))
	if stored, held := len(snapshot(t, s.core)), s.core.Summary(); stored > 1<<20 || held.Held != 2*side {
		t.Errorf("the snapshot has %d bytes, and the shard holds %+v", stored, held)
	}
	s.handOver()
	s.add(10*time.Minute, "users", `{"id":7}`)
	if s.gives(slices.Repeat([]string{`{"partners":2000}`}, side)...); s.settled != 2*side+1 || s.core.Summary().Bytes != 0 {
		t.Errorf("%d records were settled, and the shard holds %+v", s.settled, s.core.Summary())
	}
}

// Each window has some of the partners of the one before. The rows must be those of a join that never waits.
func TestSharedPartnersAreEachRowsOwn(t *testing.T) {
	const file = collectWithLookup + "lateness: 0s\nselect: [a:n, b:n as partners]"
	feed := func(s *tableShard) {
		for n := range 150 {
			at := time.Duration(n*n) * 400 * time.Microsecond
			if s.add(at, string("abb"[n%3]), `{"k":1,"user":7,"n":%d,"at":%d}`, n, epoch.Add(at).UnixMilli()); n%40 == 0 {
				s.handOver()
			}
		}
		s.core.Tick(epoch.Add(10 * time.Minute))
	}
	prompt := newTableShard(t, cold.None, file)
	prompt.add(0, "users", `{"id":7}`)
	feed(prompt)
	withEachStore(t, file, func(t *testing.T, s *tableShard) {
		feed(s)
		s.gives()
		s.handOver()
		s.add(10*time.Minute, "users", `{"id":7}`)
		if s.gives(prompt.given...); s.settled != 151 || len(prompt.given) != 50 {
			t.Errorf("%d records were settled, in %d rows", s.settled, len(prompt.given))
		}
	})
}

// limitedStore spills only past a limit. It notes the most memory that it was asked to fit, and each read of a whole space.
type limitedStore struct {
	cold.Store
	most  int64
	scans int
}

const memoryLimit = 200 << 10

func (s *limitedStore) Fit(hot cold.Hot) {
	if s.most = max(s.most, hot.HotSize()); hot.HotSize() > memoryLimit {
		s.Store.Fit(hot)
	}
}

func (s *limitedStore) FitPart(part cold.Hot) { s.Fit(part) }

func (s *limitedStore) Space(name string) cold.Space { return scannedSpace{s.Store.Space(name), s} }

type scannedSpace struct {
	cold.Space
	store *limitedStore
}

func (s scannedSpace) All() iter.Seq[cold.Entry] {
	s.store.scans += min(s.Len(), 1)
	return s.Space.All()
}

func (s scannedSpace) Detach() cold.Space { return scannedSpace{s.Space.Detach(), s.store} }

func (s *limitedStore) check(t *testing.T, scans bool) {
	t.Helper()
	if s.most > 2*memoryLimit || s.scans > 0 != scans {
		t.Fatalf("%d bytes were in memory, and whole spaces were read %d times", s.most, s.scans)
	}
	s.scans = 0
}

// One change moves every row on to the next table, in a single event.
func TestRowsWaitForMissingTablesInBoundedMemory(t *testing.T) {
	t.Parallel()
	store := &limitedStore{Store: spilltest.Tiny(t)}
	s := newTableShard(t, store, `
shards: 1
key: id
sources: {a: }
tables: {shops: {key: id, by: a:shop, wait: 1h}, users: {key: id, by: a:id, wait: 2h, optional: true}}
select: [a:id]`)
	var want []string
	for n := range 4000 {
		s.add(0, "a", `{"id":%d,"shop":1}`, n)
		want = append(want, fmt.Sprintf(`{"id":%d}`, n))
	}
	s.add(time.Minute, "shops", `{"id":1}`)
	if waiting := s.core.Stats().Tables[1].Waiting; waiting != len(want) || s.core.Tables().Waiting.HotSize() > memoryLimit {
		t.Errorf("%d rows wait for the second table, in %d bytes", waiting, s.core.Tables().Waiting.HotSize())
	}
	s.core.Tick(epoch.Add(3 * time.Hour))
	s.gives(want...)
	store.check(t, false)
}

func TestOnlySettingsThatNeedItRewriteASpilledTable(t *testing.T) {
	t.Parallel()
	const file = "shards: 2\nkey: k\nsources: {a: }\nselect: [%s]\ntables: {users: {key: id, by: a:user, wait: 0s, %s}}"
	store := &limitedStore{Store: spilltest.Tiny(t)}
	s, plain := newTableShard(t, store, fmt.Sprintf(file, "users:id", "")), newTableShard(t, cold.None, fmt.Sprintf(file, "users:id", ""))
	for n := range 8000 {
		s.add(0, "users", `{"id":%d,"name":"n%[1]d","more":true}`, n)
		plain.add(0, "users", `{"id":%d,"name":"n%[1]d","more":true}`, n)
	}
	sameSums := func() {
		t.Helper()
		if got, want := s.core.Copies()["users"][0].Sum, plain.core.Copies()["users"][0].Sum; got != want {
			t.Fatalf("the copy's checksum is %d, want %d", got, want)
		}
	}
	var err error
	if s.core, err = match.Restore(bytes.NewReader(snapshot(t, s.core)), store, s.note); err != nil {
		t.Fatal(err)
	}
	sameSums()
	for _, step := range []struct {
		columns, settings, row string
		rewrites               bool
	}{
		{"users:name, users:twice", "compute: {twice: id * 2}", `{"name":"n3","twice":6}`, false},
		{"users:*", "fields: [name]", `{"users":{"id":3,"name":"n3"}}`, true},
		{"users:name", "fields: [name], optional: true", `{"name":"n3"}`, false},
	} {
		for _, s := range []*tableShard{s, plain} {
			reconfigure(t, s.core, "name: j\n"+fmt.Sprintf(file, step.columns, step.settings))
		}
		sameSums()
		s.add(0, "a", `{"k":%d,"user":3}`, keyOfShardZero(2))
		s.gives(step.row)
		store.check(t, step.rewrites)
	}

	copyStore := &limitedStore{Store: spilltest.Tiny(t)}
	copied := newTableShard(t, copyStore, fmt.Sprintf(file, "users:name", "fields: [name], expire: 1m"))
	if err := copied.core.Tables().CopyEntries(s.core.Tables(), time.Unix(0, math.MaxInt64)); err != nil || copied.core.Stats().Tables[0].Keys != 8000 {
		t.Fatalf("the copy has %+v: %v", copied.core.Stats().Tables[0], err)
	}
	if copied.core.Tick(epoch.Add(time.Hour)); copied.core.Size() != 0 {
		t.Errorf("after its expiry, the copy has %+v", copied.core.Stats().Tables[0])
	}
	copyStore.check(t, false)
}

func keyOfShardZero(shards int) (key int) {
	for names.Shard(shards, fmt.Sprint(key)) != 0 {
		key++
	}
	return key
}

func TestATruncateEndsEveryKeyOfASpilledHistory(t *testing.T) {
	t.Parallel()
	store := &limitedStore{Store: spilltest.Tiny(t)}
	s := newTableShard(t, store, `
shards: 1
sources: {a: {time: at}}
tables: {users: {format: debezium, key: id, time: $source.ts_ms, by: a:user, wait: 5s}}
select: [users:id]`)
	for n := range 3000 {
		s.add(0, "users", `{"op":"c","after":{"id":%d},"source":{"ts_ms":%d}}`, n, epoch.UnixMilli())
	}
	s.add(second(1), "a", `{"user":1,"at":%d}`, unixAt(second(1)))
	s.gives()
	s.add(second(2), "users", `{"op":"t","source":{"ts_ms":%d}}`, epoch.UnixMilli()+2000)
	s.gives(`{"id":1}`)
	s.add(second(3), "a", `{"user":2,"at":%d}`, unixAt(second(1)))
	s.add(second(3), "a", `{"user":3,"at":%d}`, unixAt(second(3)))
	s.core.Tick(epoch.Add(second(9)))
	if s.gives(`{"id":2}`, "not_found"); s.core.Stats().Tables[0].Versions != 6000 {
		t.Errorf("the history has %+v", s.core.Stats().Tables[0])
	}
	store.check(t, true)
}
