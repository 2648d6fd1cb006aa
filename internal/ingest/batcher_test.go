package ingest

import (
	"slices"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/jetjoin/jetjoin/pkg/feed"
)

func TestBatchesKeepEveryRecordInOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, added := newBatcher(time.Second), 0
		add := func(bytes int) {
			added++
			b.add(feed.Record{Source: strconv.Itoa(added), Data: make([]byte, bytes)})
		}
		expect := func(what string, batch []feed.Record, want ...string) {
			t.Helper()
			var got []string
			for _, rec := range batch {
				got = append(got, rec.Source)
			}
			if !slices.Equal(got, want) {
				t.Fatalf("%s has records %v, want %v", what, got, want)
			}
		}

		start := time.Now()
		go func() {
			add(batchBytes / 2)
			add(batchBytes / 2)
			add(1)
		}()
		if synctest.Wait(); added != 2 {
			t.Fatalf("%d records were read while a full batch waited, want 2", added)
		}
		expect("the full batch", <-b.ready, "1", "2")
		expect("the batch that lingered", <-b.ready, "3")
		if waited := time.Since(start); waited != time.Second {
			t.Fatalf("the two took %s, want 1s", waited)
		}

		add(1)
		time.Sleep(time.Minute) // it is on offer, and nobody takes it
		expect("the rest", b.rest(), "4")
	})
}
