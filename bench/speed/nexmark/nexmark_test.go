package nexmark

import (
	"bytes"
	"encoding/json"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/pkg/join"
)

func TestEventsHaveTheirMixAndSizes(t *testing.T) {
	sizes := map[string]int{Persons: 200, Auctions: 500, Bids: 100}
	for _, first := range []int{0, 100_000_000} {
		mix := map[string]int{}
		for n := first; n < first+5000; n++ {
			if event := AppendEvent(nil, n); len(event) != sizes[Source(n)] || !json.Valid(event) {
				t.Fatalf("event %d has %d bytes: %s", n, len(event), event)
			}
			mix[Source(n)]++
		}
		if mix[Persons] != 100 || mix[Auctions] != 300 || mix[Bids] != 4600 {
			t.Errorf("the mix is %v", mix)
		}
	}
}

func TestTheJoinFilesAreTheExamples(t *testing.T) {
	for _, q := range Queries {
		dir := "../../../examples/nexmark_" + q.Name
		if len(q.before) > 0 {
			dir += "/joins"
		}
		for _, name := range q.files() {
			theirs, err := os.ReadFile(dir + "/" + name + ".yaml")
			testkit.Must(t, err)
			if ours, _ := example(name); !bytes.Equal(theirs, ours) {
				t.Errorf("joins/%s.yaml differs from the file in %s", name, dir)
			}
		}
	}
}

// startCore returns a join on one shard, which gives its rows to emit.
func startCore(t testing.TB, name string, emit func(row []byte)) *join.Core {
	file, _ := example(name)
	spec, err := join.Parse(append(file, "shards: 1"...))
	testkit.Must(t, err)
	var row []byte
	core, err := join.New(spec, 0, func(o *join.Outcome) bool {
		if o.Kind == join.Row {
			row, _ = o.AppendRow(row[:0], 1<<20)
			emit(row)
		}
		return true
	})
	testkit.Must(t, err)
	return core
}

// rowsOf runs a query's joins as a stream that has no end, so only the closers close its last windows.
func rowsOf(t *testing.T, q Query) (rows [][]byte) {
	var at join.Position
	var core *join.Core
	var now time.Time
	add := func(core *join.Core, source string, data []byte) {
		at.Seq++
		core.Add(&join.Record{Position: at, Source: source, Data: data})
	}
	emit := func(row []byte) { rows = append(rows, bytes.Clone(row)) }
	for _, name := range slices.Backward(q.files()) {
		reader := startCore(t, name, emit)
		source := reader.Spec().Sources[0]
		core, emit = reader, func(row []byte) {
			reader.Tick(now)
			for _, data := range elementsOf(t, &source, row) {
				add(reader, source.Name, data)
			}
		}
	}
	for key := range q.SideKeys() {
		add(core, Side, AppendSideRow(nil, key))
	}
	for n := range q.Events() {
		now = time.UnixMilli(int64(timeOf(n)))
		core.Tick(now)
		add(core, Source(n), AppendEvent(nil, n))
	}
	now = now.Add(50 * time.Second) // past the closers' times, and short of idle
	core.Tick(now)
	for _, closer := range q.Closers() {
		add(core, closer.Source, closer.AppendTo(nil))
	}
	return rows
}

// elementsOf does to a row what the router does for a source with each.
func elementsOf(t *testing.T, source *join.Source, row []byte) (records [][]byte) {
	if source.Each == (join.Each{}) {
		return [][]byte{row}
	}
	var fields map[string]json.RawMessage
	var elements []json.RawMessage
	testkit.Must(t, json.Unmarshal(row, &fields))
	testkit.Must(t, json.Unmarshal(fields[source.Each.Array], &elements))
	for _, element := range elements {
		fields[source.Each.As] = element
		data, err := json.Marshal(fields)
		testkit.Must(t, err)
		records = append(records, data)
	}
	return records
}

func TestTheJoinFilesGiveTheRowsOfTheSQL(t *testing.T) {
	for _, q := range Queries {
		q = q.Sized(20_000) // which for q8 is over two windows
		rows, fresh := rowsOf(t, q), q.Rows()
		check := func(rows ...[]byte) error {
			tally := fresh
			if err := tally.AddLines(bytes.Join(rows, []byte{'\n'})); err != nil {
				return err
			}
			return tally.Complete()
		}
		if err := check(rows...); err != nil || len(rows) == 0 {
			t.Fatalf("%s gave %d rows: %v", q, len(rows), err)
		}
		if check(rows[1:]...) == nil || check(append(rows, rows[0])...) == nil || check(append(rows[1:], []byte("{}"))...) == nil {
			t.Errorf("%s: a lost or repeated row passes", q)
		}
	}
}
