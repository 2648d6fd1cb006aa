package dedupe

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/jetjoin/jetjoin/internal/operator/cold"
	"github.com/jetjoin/jetjoin/internal/operator/frames"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/spill/spilltest"
)

func TestMemoryIsAListOfSightingsWhicheverPartHasThem(t *testing.T) {
	t.Parallel()
	for name, store := range map[string]cold.Store{"none": cold.None, "tiny": spilltest.Tiny(t), "random": spilltest.Random(t, 1)} {
		random, join := rand.New(rand.NewPCG(1, 2)), &spec.Spec{Sources: make([]spec.Source, 2)}
		dedupe := &join.Sources[1].Dedupe
		dedupe.By, dedupe.Within = []string{"id"}, 10
		m := New(join, store)
		var want []sighting
		for step := range int64(1000) {
			now, seen := step/4, Identity{digest{byte(random.IntN(40))}, random.Uint64N(3)}
			m.Expire(now)
			want = slices.DeleteFunc(want, func(s sighting) bool { return s.at+int64(dedupe.Within) < now })
			i := slices.IndexFunc(want, func(s sighting) bool { return s.fields == seen.fields })
			if i < 0 {
				want = append(want, sighting{seen, now})
			}
			if repeats := i >= 0 && (seen.partOf == 0 || seen.partOf != want[i].partOf); m.Repeats(1, seen, now) != repeats {
				t.Fatalf("%s, step %d: the record should repeat: %t", name, step, repeats)
			}
			switch store.Fit(m); random.IntN(40) {
			case 0, 1, 2:
				m.ForgetOldest(now)
				want = want[1:]
			case 3:
				var stored bytes.Buffer
				store = spilltest.Reopen(t, store)
				w, next := frames.NewWriter(&stored), New(join, store)
				if err := errors.Join(m.Save(w), w.Flush(), next.Restore(m.Header(), frames.NewReader(&stored))); err != nil {
					t.Fatal(err)
				}
				m = next
			case 4:
				dedupe.Within = 15 - dedupe.Within
				next := New(join, store)
				next.TakeOver(m)
				m = next
			}
			if m.Cost() != int64(len(want))*sightingCost {
				t.Fatalf("%s, step %d: the cost is %d for %d sightings", name, step, m.Cost(), len(want))
			}
		}
		New(&spec.Spec{Sources: make([]spec.Source, 2)}, store).TakeOver(m)
		if left := New(join, store).countCold(); left != 0 {
			t.Errorf("%s: %d sightings outlast the setting", name, left)
		}
	}
}

func TestExpiryEndsWhenTheColdPartHasFailed(t *testing.T) {
	t.Parallel()
	store, join := spilltest.Never(t), &spec.Spec{Sources: make([]spec.Source, 1)}
	join.Sources[0].Dedupe.By, join.Sources[0].Dedupe.Within = []string{"id"}, 10
	m := New(join, store)
	m.Repeats(0, Identity{fields: digest{1}}, 1)
	m.Spill()
	m.Repeats(0, Identity{fields: digest{2}}, 2)
	store.Fail(spilltest.ErrStaged)
	if m.ForgetOldest(100) {
		t.Fatal("it claims to have forgotten a sighting that it cannot reach")
	}
	m.Expire(100)
}
