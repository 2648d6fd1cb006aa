package dedupe

import (
	"bytes"
	"errors"
	"slices"
	"testing"

	"github.com/jetjoin/jetjoin/internal/operator/cold"
	"github.com/jetjoin/jetjoin/internal/operator/frames"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// newMemory returns a Memory whose first source remembers records for 10 nanoseconds.
func newMemory() *Memory {
	join := &spec.Spec{Sources: make([]spec.Source, 2)}
	join.Sources[0].Dedupe.By, join.Sources[0].Dedupe.Within = []string{"id"}, 10
	return New(join, cold.None)
}

func id(n byte) Identity { return Identity{fields: digest{n}} }

func TestARecordGetsThroughOnceInEachWithin(t *testing.T) {
	m := newMemory()
	var through []int64
	for now := range int64(25) {
		if m.Expire(now); !m.Repeats(0, id(1), now) {
			through = append(through, now)
		}
	}
	if want := []int64{0, 11, 22}; !slices.Equal(through, want) {
		t.Errorf("got through at %v, want %v", through, want)
	}
}

func TestPartsOfOneMessageAreNoRepeats(t *testing.T) {
	m, part, other := newMemory(), Identity{digest{1}, 7}, Identity{digest{1}, 8}
	got := []bool{m.Repeats(0, part, 0), m.Repeats(0, part, 0), m.Repeats(0, other, 0)}
	if want := []bool{false, false, true}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestMemoryOutlastsASnapshotAndNewSettings(t *testing.T) {
	m := newMemory()
	m.Repeats(0, id(1), 1)
	m.Repeats(0, id(2), 5)
	if !m.ForgetOldest(3) || m.ForgetOldest(3) {
		t.Fatal("only the first sighting is old enough to be forgotten")
	}
	var stored bytes.Buffer
	w, restored, next := frames.NewWriter(&stored), newMemory(), newMemory()
	if err := errors.Join(m.Save(w), w.Flush(), restored.Restore(m.Header(), frames.NewReader(&stored))); err != nil {
		t.Fatal(err)
	}
	next.TakeOver(restored)
	if next.Forgotten() != 1 || next.Cost() != sightingCost || !next.Repeats(0, id(2), 6) || next.Repeats(0, id(1), 6) {
		t.Errorf("got %+v, want only the second sighting, and one forgotten", next)
	}
}
