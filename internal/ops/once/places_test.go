package once

import (
	"context"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/testkit"
)

// countingLog has one bundle at first, and keeps none.
type countingLog struct{}

func (countingLog) LastBundle(context.Context, shardlog.Kind) (shardlog.Label, uint64, error) {
	return shardlog.Label{}, 1, nil
}

func (countingLog) AppendBundle(_ context.Context, _ shardlog.Kind, previous uint64, _ []byte) (uint64, error) {
	return previous + 1, nil
}

func TestPlacesAreThoseInALogOfBundles(t *testing.T) {
	w, err := shardlog.OpenBundleWriter(t.Context(), countingLog{}, shardlog.Router, maxMessage, 0)
	testkit.Must(t, err)
	random, text, places, index := rand.New(rand.NewPCG(1, 0)), make([]byte, maxMessage), newPlaces(), uint32(0)
	for i := range 20_000 {
		item := shardlog.Item{Record: record.Record{Source: "a", Subject: strings.Repeat("s", i%130), Header: text[:i%3], Data: text[:random.IntN(300)]}}
		if i%2 == 0 {
			item.Stored = time.Unix(0, random.Int64()>>(i%64)-1000)
		}
		if i%400 < 2 {
			item.Data = text[:maxItem-random.IntN(150)]
		}
		if got, want := shardlog.ItemSize(&item.Record), len(shardlog.AppendItem(nil, &item)); got != want {
			t.Fatalf("record %d takes %d bytes, not %d", i, want, got)
		}
		added := w.Add(&item)
		if !added {
			testkit.Must(t, w.Send(t.Context(), shardlog.Label{}))
			added, index = w.Add(&item), 0
		}
		want := record.Position{Seq: w.Last() + 1, Index: index}
		if got, fits := places.next(&item.Record); fits != added || fits && got != want {
			t.Fatalf("record %d is at %v and fits: %t, want %v and %t", i, got, fits, want, added)
		}
		if added {
			index++
		}
	}
}
