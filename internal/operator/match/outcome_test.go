package match_test

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/version"
)

func newRecord(seq int, source, data string) *record.Record {
	return &record.Record{Position: record.Position{Seq: uint64(seq)}, Source: source, Data: []byte(data)}
}

func TestAppendRowKeepsToItsLimit(t *testing.T) {
	const row = `{"id":1,"v":["x",null,"z"]}`
	rows := 0
	core := newCore(t, "name: x\nshards: 1\nkey: id\nmatch: collect\nsources: {a: , b: }\nselect: [id, b:v]", func(o *operator.Outcome) bool {
		rows++
		for limit := range len(row) + 2 {
			want := "kept"
			if limit >= len(row) {
				want += row
			}
			if got, fits := o.AppendRow([]byte("kept"), limit); string(got) != want || fits != (limit >= len(row)) {
				t.Errorf("limit %d: got %s, %t; want %s", limit, got, fits, want)
			}
		}
		return true
	})
	core.Add(newRecord(1, "a", `{"id":1}`))
	core.Add(newRecord(2, "b", `{"id":1,"v":"x"}`))
	core.Add(newRecord(3, "b", `{"id":1}`))
	core.Add(newRecord(4, "b", `{"id":1,"v":"z"}`))
	if core.End(); rows != 1 {
		t.Errorf("got %d outcomes, want one row", rows)
	}
}

func TestOutcomesGiveRecordsBackAsTheyCame(t *testing.T) {
	headers := map[string][]string{"Trace": {"a: b", "c"}, "Empty": {""}}
	want := record.Record{
		Position: record.Position{Seq: 7, Index: 2}, Source: "a", Subject: "orders.eu",
		Header: record.AppendHeader(nil, headers), Stored: epoch, Data: []byte(`{"id": 1}`),
	}
	var reasons []record.Reason
	check := func(o *operator.Outcome) bool {
		reasons = append(reasons, o.Reason)
		if got := o.Record(0); !reflect.DeepEqual(got, want) || !reflect.DeepEqual(got.Header.Map(), headers) {
			t.Errorf("got  %+v\nwant %+v", got, want)
		}
		return true
	}
	core := newCore(t, "name: x\nshards: 1\nkey: id\nretries: 0\nsources: {a: , b: }", check)
	core.Refuse(&want, record.TooLarge, "it does not fit")
	core.Add(&want)
	restore(t, snapshot(t, core), check).End()
	if want := []record.Reason{record.TooLarge, "", record.TimedOut}; !slices.Equal(reasons, want) {
		t.Errorf("got outcomes with reasons %q, want %q", reasons, want)
	}
}

func TestRowReportsItsWait(t *testing.T) {
	for _, match := range modes {
		var wait time.Duration
		core := newCore(t, "name: x\nshards: 1\nkey: id\nsources: {a: , b: }\nmatch: "+string(match), func(o *operator.Outcome) bool {
			wait = o.Wait
			return true
		})
		core.Tick(epoch)
		core.Add(newRecord(1, "b", `{"id":1}`))
		core.Tick(epoch.Add(3 * time.Second))
		core.Add(newRecord(2, "a", `{"id":1}`))
		if core.End(); wait != 3*time.Second {
			t.Errorf("match: %s: got a wait of %s, want 3s", match, wait)
		}
	}
}

func TestCoreStopsWhenEmitSaysSo(t *testing.T) {
	for _, match := range modes {
		calls := 0
		core := newCore(t, "name: x\nshards: 1\nkey: id\nsources: {a: , b: }\nmatch: "+string(match), func(*operator.Outcome) bool {
			calls++
			return false
		})
		for i, source := range []string{"a", "a", "a", "b", "b"} {
			core.Add(newRecord(i+1, source, `{"id":1}`))
		}
		if core.End(); calls != 1 {
			t.Errorf("match: %s: emit was called %d times, want once", match, calls)
		}
	}
}

func TestRecordWaitsFromItsStoredTimeIfTheLogHasStoodStill(t *testing.T) {
	core := newCore(t, "name: j\nshards: 1\nkey: id\nsources: {a: , b: }", func(o *operator.Outcome) bool {
		t.Errorf("got %s", describe(o))
		return true
	})
	core.Tick(epoch)
	core.Add(&record.Record{Source: "a", Stored: epoch.Add(time.Hour), Data: []byte(`{"id":1}`)})
	core.Tick(epoch.Add(time.Hour + time.Second))
}

func TestVersion2DoubtedALateRecordOnceItsRingWasFull(t *testing.T) {
	const remembered = 1 << 14
	for expired, want := range map[int]string{remembered: "row", remembered + 1: "dead"} {
		var last string
		note := func(o *operator.Outcome) bool {
			last = describe(o)
			return true
		}
		core := newCoreAt(t, version.Second, "name: j\nshards: 1\nkey: id\nmatch: all\ntimeout: 10s\nlateness: 0s\nsources: {a: {time: t}, b: {time: t, optional: true}}", note)
		core.Tick(epoch)
		add := func(source string, id, at int) {
			core.Add(&record.Record{Position: record.Position{Seq: uint64(id)}, Source: source, Data: fmt.Appendf(nil, `{"id":%d,"t":%d}`, id, at)})
		}
		for id := range expired - 2 { // and two more at the end, before the late one
			add("b", id+1, 100)
		}
		add("a", 1e6, 111)
		add("b", 1e6+1, 111)
		core = restore(t, snapshot(t, core), note)
		add("a", 1e6+2, 105)
		if core.End(); !strings.HasPrefix(last, want) {
			t.Errorf("after %d expired records: got %s, want a %s", expired, last, want)
		}
	}
}
