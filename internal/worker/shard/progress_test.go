package shard_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

func TestRecordDatedAheadInAQuietShardHoldsNoReaderBack(t *testing.T) {
	t.Parallel()
	const settings = "key: id\nshards: 1\nretries: 0\ntimeout: 200ms\nlateness: 0s\nidle: 200ms\n"
	dated := func(at time.Time) string { return fmt.Sprintf(`{"id":1,"t":%q}`, at.Format(time.RFC3339Nano)) }
	first := testkit.New(t, settings+"name: first\nselect: [id, 'a:t as t']\nsources: {a: {time: t}, b: {time: t}}")
	_, err := first.JS.CreateStream(t.Context(), jetstream.StreamConfig{Name: "C", Subjects: []string{"c"}})
	testkit.Must(t, err)
	reader := new(*first).Create(settings + "name: second\nselect: [id]\nsources: {rows: {from: {join: first}, time: t}, c: {from: c, time: t}}")
	first.Publish("a", dated(time.Now().Add(50*time.Minute)))
	first.Work(worker.Options{})
	reader.Work(worker.Options{})
	first.AwaitIn(1)

	// The deadline is well after the first join's sources have fallen silent.
	reader.Publish("c", dated(time.Now().Add(time.Second)))
	testkit.Eventually(t, "the reader's record times out", func() bool { return len(reader.Dead()) == 1 })
}
