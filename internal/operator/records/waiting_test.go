package records

import (
	"bytes"
	"errors"
	"fmt"
	"testing"

	"github.com/jetjoin/jetjoin/internal/joinfile"
	"github.com/jetjoin/jetjoin/internal/operator/clock"
	"github.com/jetjoin/jetjoin/internal/operator/cold"
	"github.com/jetjoin/jetjoin/internal/operator/frames"
	"github.com/jetjoin/jetjoin/internal/record"
)

func newTestWaiting(t *testing.T) *Waiting {
	t.Helper()
	join, err := joinfile.Parse([]byte("name: j\nshards: 1\nkey: id\nsources: {a: , b: }"))
	if err != nil {
		t.Fatal(err)
	}
	reader, err := record.NewReader(join)
	if err != nil {
		t.Fatal(err)
	}
	return NewWaiting(NewCodec(join, 0, reader), Only(1), cold.None)
}

// wait has a record with the key 1 wait, and then overwrites the caller's copy of it.
func wait(w *Waiting, seq uint64, source string, deadline int64) {
	rec := &record.Record{Source: source, Subject: "in", Data: fmt.Appendf(nil, `{"id":1,"n":%d}`, seq)}
	rec.Seq = seq
	r := w.Store.Borrow(rec, w.Store.codec.reader.Read(rec), 0, 0)
	w.Index.Identify(r, make(Group, 2))
	w.Wait(r, deadline)
	clear(rec.Data)
}

func TestRecordsFallDueInOrderAfterASnapshotAndNewSettings(t *testing.T) {
	w := newTestWaiting(t)
	wait(w, 1, "a", 30)
	wait(w, 2, "b", 10) // its source is due last
	wait(w, 3, "a", 10)
	wait(w, 4, "a", 40)

	var stored bytes.Buffer
	out, restored, next := frames.NewWriter(&stored), newTestWaiting(t), newTestWaiting(t)
	if err := errors.Join(w.Save(out), out.Flush(), restored.Restore(w.Header(), frames.NewReader(&stored)), next.TakeOver(restored)); err != nil {
		t.Fatal(err)
	}
	for _, w := range []*Waiting{w, next} {
		var got []byte
		for r := w.Deadlines.Due(40); r != None; r = w.Deadlines.Due(40) {
			got = append(got, w.Store.Record(r).Data...)
			w.Release(r)
		}
		if want := `{"id":1,"n":3}{"id":1,"n":2}{"id":1,"n":1}`; string(got) != want || w.Store.Len() != 1 {
			t.Errorf("got %s with %d left, want %s with 1 left", got, w.Store.Len(), want)
		}
	}
}

func TestExpiredRingKeepsOnlyTheTimesOfTheOldest(t *testing.T) {
	x, key := newExpiredRing(1000), []byte("k")
	for at := range int64(x.limit) + 2 {
		x.Add(key, &Slot{Time: at})
	}
	x.NoteReturn(key, 0, 3)
	for at, want := range []bool{false, false, true, false, true} {
		if got := x.Has(key, 0, clock.Around(int64(at), 0)); got != want {
			t.Errorf("at %d: got %t, want %t", at, got, want)
		}
	}
	if want := (clock.Span{From: 0, To: 1}); x.Dropped != want {
		t.Errorf("the forgotten span is %v, want %v", x.Dropped, want)
	}
}
