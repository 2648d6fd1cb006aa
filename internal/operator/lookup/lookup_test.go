package lookup

import (
	"bytes"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/jetjoin/jetjoin/internal/joinfile"
	"github.com/jetjoin/jetjoin/internal/operator/clock"
	"github.com/jetjoin/jetjoin/internal/operator/frames"
	"github.com/jetjoin/jetjoin/internal/operator/records"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/version"
)

// newTables returns the one table of a join, in which a row waits up to a minute for its key.
func newTables(t *testing.T) *Tables {
	t.Helper()
	return tablesOf(t, "sources: {a: }\ntables: {users: {key: id, by: user, wait: 1m}}")
}

// newHistory is newTables for a table with time.
func newHistory(t *testing.T) *Tables {
	t.Helper()
	return tablesOf(t, "lateness: 0s\nsources: {a: {time: at}}\ntables: {users: {key: id, by: user, time: at, time_format: unix_s, delete_when: gone, wait: 1m}}")
}

func tablesOf(t *testing.T, inputs string) *Tables {
	t.Helper()
	join, err := joinfile.Parse([]byte("name: j\nshards: 1\nkey: id\n" + inputs))
	if err != nil {
		t.Fatal(err)
	}
	reader, err := record.NewReader(join)
	if err != nil {
		t.Fatal(err)
	}
	return New(Config{Join: join, Rules: version.Newest, Clock: clock.New(join, version.Newest), Reader: reader, Codec: records.NewCodec(join, 0, reader)})
}

// change applies a change, and returns the rows that it has the operator retry.
func change(ts *Tables, data string) (retried []*Row) {
	rec := &record.Record{Source: "users", Data: []byte(data)}
	ts.Apply(rec, ts.reader.Read(rec), func(row *Row) { retried = append(retried, row) })
	return retried
}

// rowOf is a row whose every column has one value.
type rowOf struct {
	record.Match
	value string
}

func (r rowOf) AppendColumn(dst []byte, _ []record.Pick) []byte { return append(dst, r.value...) }

// rowDate is the date of every rowOf.
const rowDate = 1700000020 * int64(time.Second)

func (rowOf) Time(int) (int64, bool) { return rowDate, true }

func ask(ts *Tables, user string) Verdict {
	return ts.Ask(ts.At(0), rowOf{value: user}, 0, clock.Moment{})
}

func TestAMissWaitsUntilTheWaitIsOver(t *testing.T) {
	ts := newTables(t)
	change(ts, `{"id":1}`)
	got := []Verdict{ask(ts, "1"), ask(ts, "2"), ask(ts, "null")}
	ts.clock.Pass(int64(time.Minute) + 1)
	if got, want := append(got, ask(ts, "2")), []Verdict{Proceed, MustWait, NotFound, NotFound}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestEntriesAndWaitingRowsOutlastASnapshotAndNewSettings(t *testing.T) {
	ts := newTables(t)
	change(ts, `{"id":1}`)
	ask(ts, "2")
	for range 2 {
		member := ts.Waiting.Store.Add(records.Slot{}, &records.Contents{Key: []byte("7"), Data: []byte(`{"id":7,"user":2}`)})
		if row := (&Row{Members: []records.Ref{member}}); ts.Waiting.Add(row) {
			ts.Waiting.Block(row, ts.At(0))
		}
	}

	var stored bytes.Buffer
	w, restored, next := frames.NewWriter(&stored), newTables(t), newTables(t)
	if err := errors.Join(ts.Save(w), w.Flush(), restored.Restore(ts.Header(), frames.NewReader(&stored)), next.TakeOver(restored)); err != nil {
		t.Fatal(err)
	}
	if stats := next.Stats()[0]; stats.Keys != 1 || stats.Waiting != 2 {
		t.Errorf("got %+v, want one key and two waiting rows", stats)
	}
	if rows := change(next, `{"id":3}`); len(rows) != 0 {
		t.Errorf("another key's change retries %d rows", len(rows))
	}
	if rows := change(next, `{"id":2}`); len(rows) != 1 || rows[0].Behind() {
		t.Errorf("the missing key's change retries %d rows, want only the first", len(rows))
	}
}

func TestALimitHoldsARowDespiteALaterChangeAndOutlastsASnapshot(t *testing.T) {
	ts := newHistory(t)
	ts.SetLimits(map[string]int64{"users": rowDate - 1}, nil)
	change(ts, `{"id":1,"at":1700000010}`)
	change(ts, `{"id":1,"at":1700000030}`)
	if got := ask(ts, "1"); got != MustWait {
		t.Fatalf("got %v, want the row to wait", got)
	}
	member := ts.Waiting.Store.Add(records.Slot{}, &records.Contents{Key: []byte("7"), Data: []byte(`{"id":7,"user":1}`)})
	if row := (&Row{Members: []records.Ref{member}}); ts.Waiting.Add(row) {
		ts.Waiting.Block(row, ts.At(0))
	}

	var stored bytes.Buffer
	w, restored := frames.NewWriter(&stored), newHistory(t)
	if err := errors.Join(ts.Save(w), w.Flush(), restored.Restore(ts.Header(), frames.NewReader(&stored))); err != nil {
		t.Fatal(err)
	}
	if got := ask(restored, "1"); got != MustWait {
		t.Errorf("got %v after the snapshot, want the row to wait", got)
	}
	for _, limit := range []int64{rowDate, rowDate + 1} {
		restored.SetLimits(map[string]int64{"users": limit}, restored.Waiting.Unblock)
		if want := limit == rowDate; restored.AwaitsLimit() != want || (ask(restored, "1") == MustWait) != want {
			t.Errorf("with a limit %d ns after the row's date, the row should wait: %v", limit-rowDate, want)
		}
	}
}

func TestTheVersionsOfALoadAreNotLate(t *testing.T) {
	const version = `{"id":1,"at":1700000010}`
	ts := newHistory(t)
	change(ts, version)
	ask(ts, "1")
	ts.At(0).Count(false, true)
	change(ts, version)
	ts.Clear("users")
	change(ts, version)
	if late := ts.Stats()[0].LateChanges; late != 1 {
		t.Errorf("%d changes are late, want only the one before the load", late)
	}
}
