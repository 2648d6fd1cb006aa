package router_test

import (
	"fmt"
	"hash/fnv"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/internal/version"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

func TestBucketThatVersion2LoadedIsLoadedOnceMore(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		table, terms string
		loads        int
		want         string
	}{
		"with a where": {`, where: 'v != "new"'`, `[] [] "v != \"new\"" "" 0`, 1, "null"},
		"without one":  {"", "[]  0", 1, "new"},
		"as a history": {", time: at", "[]  0", 0, "old"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			fx := serve(t)
			key, stored := keysOf(0, 1)[0], time.Now()
			value := func(v string) []byte { return fmt.Appendf(nil, `{"v":%q,"at":%d}`, v, stored.UnixMilli()) }
			_, err := newBucket(t, fx, jetstream.KeyValueConfig{}).Put(t.Context(), fmt.Sprint(key), value("new"))
			testkit.Must(t, err)
			file := lookup("bucket: T" + c.table)
			if strings.Contains(c.table, "time") {
				file = strings.Replace(file, "from: a.x", "from: a.x, time: at", 1)
			}
			fx.Create(file)

			// The logs say that the bucket has been read, and has left an earlier value in the table.
			terms := fnv.New32a()
			_, _ = terms.Write([]byte(c.terms))
			label := shardlog.Label{Version: version.Second, Time: time.Now(), Cursors: shardlog.Cursors{"t": {Seq: 2, Time: time.Now(), Loaded: 1, Terms: terms.Sum32()}}}
			old := shardlog.Item{Record: record.Record{Source: "t", Subject: names.BucketSubject("T", fmt.Sprint(key)), Stored: stored, Data: value("old")}}
			for shard, items := range [][]byte{shardlog.AppendItem(nil, &old), nil} {
				bundle, err := shardlog.AppendBundle(nil, label, items)
				testkit.Must(t, err)
				_, err = fx.Store.Shard(shard).AppendBundle(t.Context(), shardlog.Router, 0, bundle)
				testkit.Must(t, err)
			}

			w := fx.Work(worker.Options{})
			testkit.Eventually(t, loadedAgain, func() bool { return timesLogged(fx, loadedAgain) == c.loads })
			produceNow(t, fx, key)
			row := fmt.Sprint(key, " ", c.want)
			awaitRows(t, fx, row)
			w.Stop()
			fx.Work(worker.Options{})
			produceNow(t, fx, key)
			awaitRows(t, fx, row, row)
			equal(t, "loads", timesLogged(fx, loadedAgain), c.loads)
		})
	}
}
