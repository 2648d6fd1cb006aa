package ingest

import (
	"slices"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/jetjoin/jetjoin/internal/ingest/publish"
	"github.com/jetjoin/jetjoin/internal/testkit"
)

func TestBatchesKeepEveryRecordInOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		packer, err := publish.NewPacker(testkit.Spec(t, "{name: j, key: k, shards: 1, sources: {a: {}, b: {}}}"), 1, func() int { return batchBytes })
		testkit.Must(t, err)
		b, added := newBatcher(packer, time.Second), 0
		add := func(bytes int) {
			added++
			b.add(&publish.Record{Source: "a", Data: append([]byte(strconv.Itoa(added)), make([]byte, bytes-1)...)})
		}
		expect := func(what string, batch publish.Batch, want ...string) {
			t.Helper()
			var got []string
			for _, msg := range slices.Concat(batch.Stages...) {
				got = append(got, string(msg.Data[:1]))
			}
			if !slices.Equal(got, want) || batch.Records != len(want) {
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
