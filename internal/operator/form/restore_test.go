package form_test

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"testing"
	"time"

	"github.com/jetjoin/jetjoin/internal/joinfile"
	"github.com/jetjoin/jetjoin/internal/operator/cold"
	"github.com/jetjoin/jetjoin/internal/operator/form"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/spill/spilltest"
)

// TestARestoreSpillsWhatDoesNotFit hands a shard whose state is all in memory to a worker that has little.
func TestARestoreSpillsWhatDoesNotFit(t *testing.T) {
	t.Parallel()
	files := maps.Clone(sharedFiles)
	files["remembering"] = "\nkey: k\nmatch: collect\ntimeout: 1s\nlateness: 0s\nsources: {a: {time: at}, b: {time: at, optional: true}}\nselect: [k]"
	for name, file := range files {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			join, err := joinfile.Parse([]byte("name: j\nshards: 1" + file))
			if err != nil {
				t.Fatal(err)
			}
			stays, moves := newFleet(t, join, cold.None), newFleet(t, join, cold.None)
			random, inputs, now := rand.New(rand.NewPCG(1, 0)), spec.InputNames(join), time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
			for n := range 100 {
				if n == 60 {
					moves.moveToTinyWorker()
					if got, want := moves.shards[0].Stats(), stays.shards[0].Stats(); got.Held != want.Held ||
						got.Bytes != want.Bytes || !reflect.DeepEqual(got.Tables, want.Tables) {
						t.Errorf("the restored shard has\n%+v\nwant\n%+v", got, want)
					}
				}
				now = now.Add(time.Duration(1+random.IntN(200)) * time.Millisecond)
				rec := record.Record{Position: record.Position{Seq: uint64(n + 1)}, Source: inputs[random.IntN(len(inputs))], Stored: now}
				rec.Data = fmt.Appendf(nil, `{"k":%d,"id":%d,"name":"n%d","n":%d,"at":%q,"gone":%t}`, random.IntN(12), random.IntN(20),
					random.IntN(4), n, now.Add(-time.Duration(random.IntN(3))*time.Second).Format(time.RFC3339Nano), random.IntN(3) == 0)
				stays.send(rec)
				moves.send(rec)
			}
			stays.tick(now.Add(time.Hour))
			moves.tick(now.Add(time.Hour))
			if len(stays.decided) < 10 || !reflect.DeepEqual(moves.decided, stays.decided) {
				t.Errorf("the outcomes are\n%q\nwant\n%q", moves.decided, stays.decided)
			}
		})
	}
}

func (f *fleet) moveToTinyWorker() {
	var snapshot bytes.Buffer
	f.must(f.shards[0].Snapshot(&snapshot))
	op, err := form.Restore(&snapshot, spilltest.Tiny(f.t), f.take)
	f.must(err)
	if op.HotSize() > 0 {
		f.t.Errorf("%d bytes of %d are in memory after the restore", op.HotSize(), f.shards[0].HotSize())
	}
	f.shards[0] = op
}
