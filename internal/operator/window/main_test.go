package window_test

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jetjoin/jetjoin/internal/joinfile"
	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/operator/cold"
	"github.com/jetjoin/jetjoin/internal/operator/window"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/spill/spilltest"
)

// today is when every test's log begins. It is long after the times on the records.
var today = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

// shard drives a Join, and keeps its outcomes as text.
type shard struct {
	*window.Join
	t        testing.TB
	store    cold.Store
	now      time.Time
	seq      uint64
	outcomes []string
	watch    func(*operator.Outcome)
}

func parse(t testing.TB, file string) *spec.Spec {
	t.Helper()
	join, err := joinfile.Parse([]byte("name: j\nshards: 1\n" + file))
	must(t, err)
	return join
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func start(t testing.TB, store cold.Store, file string) (s *shard) {
	t.Helper()
	s = &shard{t: t, store: store, now: today}
	var err error
	s.Join, err = window.New(parse(t, file), 0, store, s.emit)
	must(t, err)
	s.Tick(s.now)
	return s
}

func (s *shard) emit(o *operator.Outcome) bool {
	if s.watch != nil {
		s.watch(o)
	}
	switch o.Kind {
	case operator.Row:
		row, _ := o.AppendRow(nil, math.MaxInt)
		s.outcomes = append(s.outcomes, string(row))
	case operator.Dead:
		s.outcomes = append(s.outcomes, fmt.Sprintf("dead %s: %s", o.Reason, o.Detail))
	case operator.DeadRow:
		s.outcomes = append(s.outcomes, fmt.Sprintf("dead row %s: %s", o.Reason, o.Detail))
	case operator.FilteredRow:
		s.outcomes = append(s.outcomes, "filtered row: "+o.WhyFiltered())
	case operator.Repeated:
		s.outcomes = append(s.outcomes, "repeated")
	}
	return true
}

func (s *shard) record(source, data string) *record.Record {
	s.seq++
	// A time of day stands for that time on 4 March 2024.
	data = strings.ReplaceAll(data, `"T`, `"2024-03-04T`)
	return &record.Record{Position: record.Position{Seq: s.seq}, Source: source, Stored: s.now, Data: []byte(data)}
}

func (s *shard) add(source string, records ...string) {
	for _, data := range records {
		s.Add(s.record(source, data))
	}
}

func (s *shard) wait(d time.Duration) {
	s.now = s.now.Add(d)
	s.Tick(s.now)
}

func (s *shard) take() (outcomes []string) {
	outcomes, s.outcomes = s.outcomes, nil
	return outcomes
}

// expect checks the outcomes since the last call. One that ends in … need only start so.
func (s *shard) expect(want ...string) {
	s.t.Helper()
	same := func(got, want string) bool {
		got = strings.ReplaceAll(got, "2024-03-04T", "T")
		prefix, open := strings.CutSuffix(want, "…")
		return got == want || open && strings.HasPrefix(got, prefix)
	}
	if got := s.take(); !slices.EqualFunc(got, want, same) {
		s.t.Fatalf("got\n\t%s\nwant\n\t%s", strings.Join(got, "\n\t"), strings.Join(want, "\n\t"))
	}
}

// restart replaces the Join by what its snapshot restores.
func (s *shard) restart() {
	s.t.Helper()
	var stored bytes.Buffer
	must(s.t, s.Snapshot(&stored))
	if s.store != cold.None {
		s.store = spilltest.Reopen(s.t, s.store)
	}
	var err error
	s.Join, err = window.Restore(&stored, s.store, s.emit)
	must(s.t, err)
}

// hotAndCold runs a scenario with its state in memory, and again with its state on disk.
func hotAndCold(t *testing.T, file string, scenario func(*shard)) {
	t.Helper()
	t.Parallel()
	t.Run("hot", func(t *testing.T) { scenario(start(t, cold.None, file)) })
	t.Run("cold", func(t *testing.T) { scenario(start(t, spilltest.Tiny(t), file)) })
}

// startOnFiles starts a shard whose records do not say when they arrived.
func startOnFiles(t testing.TB, file string) (s *shard) {
	t.Helper()
	s = &shard{t: t, store: cold.None}
	var err error
	s.Join, err = window.New(parse(t, file), 0, cold.None, s.emit)
	must(t, err)
	s.ReadFiles(today, false)
	return s
}
