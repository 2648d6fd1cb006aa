package forward_test

import (
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/ops/backup"
	"github.com/jetjoin/jetjoin/internal/store/forwarded"
	"github.com/jetjoin/jetjoin/internal/store/provision"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/internal/worker/shard"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

// newShop returns a server with the stream SHOP for a join to read, and a target.
func newShop(t *testing.T, target jetstream.StreamConfig) *rig {
	r := &rig{Fixture: testkit.Serve(t, nil), t: t}
	r.setStream(jetstream.StreamConfig{Name: "SHOP", Subjects: []string{"shop.>"}, Storage: jetstream.MemoryStorage})
	r.setStream(target)
	return r
}

// produce publishes the lines as one message.
func (r *rig) produce(subject string, lines ...string) {
	r.t.Helper()
	_, err := r.JS.Publish(r.t.Context(), subject, []byte(strings.Join(lines, "\n")))
	testkit.Must(r.t, err)
}

// takeBackup creates the join if need be.
func (r *rig) takeBackup(file string) *backup.Backup {
	r.t.Helper()
	r.Create(file)
	taken, err := backup.Take(r.t.Context(), r.Store, filepath.Join(r.t.TempDir(), "backup"), io.Discard)
	testkit.Must(r.t, err)
	r.t.Cleanup(func() { taken.Close() })
	return taken
}

func (r *rig) deleteJoin() {
	r.t.Helper()
	for _, config := range provision.Configs(r.Spec) {
		testkit.Must(r.t, r.JS.DeleteStream(r.t.Context(), config.Name))
	}
}

func (r *rig) restore(taken *backup.Backup) {
	r.t.Helper()
	r.deleteJoin()
	_, err := taken.Restore(r.t.Context(), r.JS, backup.Options{Progress: io.Discard})
	testkit.Must(r.t, err)
}

// lines returns the rows in a stream, unpacked and sorted.
func (r *rig) lines(stream string) (rows []string) {
	r.t.Helper()
	for _, e := range r.stored(stream) {
		rows = append(rows, strings.Split(strings.TrimSuffix(string(e.Data), "\n"), "\n")...)
	}
	slices.Sort(rows)
	return rows
}

// holdsEachRow waits until so many rows are sent, and checks that BILLING has just those of the output stream.
func (r *rig) holdsEachRow(count int) {
	r.t.Helper()
	r.settles(uint64(count), 0, 0)
	if got, want := r.lines("BILLING"), slices.Sorted(slices.Values(r.Rows())); !slices.Equal(got, want) || len(got) != count {
		r.t.Fatalf("the target has %d rows for %d:\n%s\nwant\n%s", len(got), count, strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

const shopJoin = `name: j
shards: 2
key: id
match: all
timeout: 1h
sources:
  a: {from: shop.a}
  b: {from: shop.b, each: items as item, key: item.id}
select: [a:id, a:n]
output:
  subject: billing.rows
`

// Each id has two identical records in one message, and two identical items in another: four identical rows.
func (r *rig) produceA(first, end int) {
	for id := first; id < end; id++ {
		r.produce("shop.a", row(id, "eu", id), row(id, "eu", id))
	}
}

func (r *rig) produceB(first, end int) {
	for id := first; id < end; id++ {
		r.produce("shop.b", fmt.Sprintf(`{"items":[{"id":%d},{"id":%[1]d}]}`, id))
	}
}

func TestRestoredJoinSendsEachRowOnce(t *testing.T) {
	t.Parallel()
	for name, packs := range map[string][2]string{"rows": {"pack: 1", ""}, "other packs": {"pack: 3", "pack: 50"}, "packs, then rows": {"pack: 7", ""}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newShop(t, billing(shortWindow))
			w := r.Create(shopJoin + "  " + packs[0]).Work(worker.Options{})
			r.produceA(0, 10) // half of these wait in the backup's snapshots
			r.produceB(0, 5)
			r.holdsEachRow(20)
			w.Stop()
			taken := r.takeBackup(shopJoin + "  " + packs[0])

			w = r.Work(worker.Options{})
			r.produceA(10, 20)
			r.produceB(5, 15)
			r.holdsEachRow(60)
			w.Stop()

			r.produceB(15, 18) // so that a pack has old rows and new ones
			for range 2 {
				r.restore(taken)
				r.outlastWindow()
				w = r.Create(shopJoin + "  " + packs[1]).Work(worker.Options{})
				r.holdsEachRow(72)
				w.Stop()
			}
		})
	}
}

func TestRowOfARestoredJoinHasItsID(t *testing.T) {
	t.Parallel()
	r := newShop(t, billing(nil))
	taken := r.takeBackup(shopJoin)
	r.produceA(0, 3)
	r.produceB(0, 3)
	sendAll := func() (ids []string) {
		defer r.Create(shopJoin).Work(worker.Options{}).Stop()
		r.holdsEachRow(12)
		for _, e := range r.stored("BILLING") {
			ids = append(ids, e.Header[jetstream.MsgIDHeader][0])
		}
		testkit.Must(t, r.JS.DeleteStream(t.Context(), "BILLING"))
		r.setStream(billing(nil))
		return slices.Sorted(slices.Values(ids))
	}
	first := sendAll()
	r.restore(taken)
	if restored := sendAll(); !slices.Equal(restored, first) {
		t.Errorf("the restored join has the ids %q, and had %q", restored, first)
	}
	r.deleteJoin()
	for _, id := range sendAll() {
		if slices.Contains(first, id) {
			t.Errorf("a join that was created again has the id %s of the deleted one", id)
		}
	}
}

// Its records have the sequences of others, whose rows the target has.
func TestRestoredJoinOfAStreamThatHasGoneBack(t *testing.T) {
	t.Parallel()
	r := newShop(t, billing(nil))
	taken := r.takeBackup(shopJoin)
	for life := 1; life <= 2; life++ {
		w := r.Create(shopJoin).Work(worker.Options{})
		r.produceA(0, 3)
		r.produceB(0, 3)
		r.settles(12, 0, 0)
		w.Stop()
		if got := len(r.stored("BILLING")); got != 12*life {
			t.Fatalf("the target has %d rows, want %d", got, 12*life)
		}
		testkit.Must(t, r.JS.DeleteStream(t.Context(), "SHOP"))
		r.setStream(jetstream.StreamConfig{Name: "SHOP", Subjects: []string{"shop.>"}})
		r.restore(taken)
	}
}

func TestRestoredReaderOfAChainSendsEachRowOnce(t *testing.T) {
	t.Parallel()
	r := newShop(t, billing(shortWindow))
	r.Create(strings.NewReplacer("name: j", "name: first", "subject: billing.rows", "pack: 5").Replace(shopJoin)).Work(worker.Options{})
	const reader = "name: j\nshards: 2\nkey: id\nmatch: all\ntimeout: 1h\nsources: {rows: {from: {join: first}}, c: {from: shop.c}}\nselect: [id]\noutput: {subject: billing.rows}"
	taken := r.takeBackup(reader)
	r.produceA(0, 3)
	r.produceB(0, 3)
	r.produce("shop.c", rows(0, 3, 3)...)
	for range 2 {
		w := r.Create(reader).Work(worker.Options{})
		r.holdsEachRow(12)
		w.Stop()
		r.restore(taken)
		r.outlastWindow()
	}
}

// The target has only each subject's last row, and the earlier ones must not come back.
func TestRestoredJoinLeavesTheLastRowsAlone(t *testing.T) {
	t.Parallel()
	for _, subject := range []string{"billing.{id}", "$KV.B.{id}"} {
		t.Run(subject, func(t *testing.T) {
			t.Parallel()
			r := newShop(t, billing(func(c *jetstream.StreamConfig) {
				shortWindow(c)
				c.Subjects, c.MaxMsgsPerSubject = append(c.Subjects, "$KV.B.>"), 1
			}))
			file := strings.Replace(shopJoin, "billing.rows", subject, 1)
			taken := r.takeBackup(file)
			r.produce("shop.b", `{"items":[{"id":0},{"id":1}]}`)
			r.produce("shop.a", rows(0, 2, 2)...)
			r.produce("shop.a", rows(2, 8, 2)...)
			var written []uint64
			for range 2 {
				w := r.Create(file).Work(worker.Options{})
				r.settles(8, 0, 0)
				w.Stop()
				r.holds("BILLING", `{"id":0,"n":6}`, `{"id":1,"n":7}`)
				written = append(written, r.stored("BILLING")[1].Seq)
				r.restore(taken)
				r.outlastWindow()
			}
			if written[0] != written[1] {
				t.Errorf("the restored join wrote to the target, whose last row went from sequence %d to %d", written[0], written[1])
			}
		})
	}
}

func TestResumedShardSendsEachRowOnce(t *testing.T) {
	t.Parallel()
	r := newShop(t, billing(shortWindow))
	w := r.Create(shopJoin).Work(worker.Options{})
	r.produceA(0, 6)
	r.produceB(0, 5)
	r.holdsEachRow(20)
	w.Crash() // so that the snapshots are from before the rows
	testkit.Must(t, r.Store.NATS.Stream(names.OutStream("j")).Purge(t.Context()))
	r.outlastWindow()
	for number := range r.Spec.Shards {
		_, err := shard.In(r.Store, number).Resume(t.Context(), r.Store.Output)
		testkit.Must(t, err)
	}
	r.produceB(5, 6)
	r.Work(worker.Options{})
	testkit.Eventually(t, "all rows are made again", func() bool { return len(r.Rows()) == 24 })
	r.await("they are settled", func(s *forwarded.State) bool { return s.Sent == 20+24 })
	if got, want := r.lines("BILLING"), slices.Sorted(slices.Values(r.Rows())); !slices.Equal(got, want) {
		t.Errorf("the target has %q, want %q", got, want)
	}
}
