package forward_test

import (
	"fmt"
	"testing"

	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

const windowJoin = `name: j
shards: 1
key: id
sources: {a: {from: shop.a, time: at}}
window: {size: 1h%s}
lateness: 0s
idle: 1d
compute: {v: 'string(len(a))'}
select: [v, "$window.final as final"]
output:
  subject: `

// inHour produces a record in some hour of a day, and waits until the join has given so many rows in all.
func (r *rig) inHour(hour, rows int) {
	r.t.Helper()
	r.produce("shop.a", fmt.Sprintf(`{"id":1,"hour":%d,"at":"2020-01-01T%02[1]d:30:00Z"}`, hour))
	testkit.Eventually(r.t, "the rows are given", func() bool { return len(r.Rows()) >= rows })
}

func TestRestoredWindowSendsEachRowOnce(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		updates string
		rows    []int // after each record
	}{
		"final rows": {"", []int{0, 0, 1, 2, 3}},
		"updates":    {", updates: 1ms", []int{1, 2, 4, 6, 8}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, file := newShop(t, billing(shortWindow)), fmt.Sprintf(windowJoin, c.updates)+"billing.rows"
			taken := r.takeBackup(file)
			w := r.Work(worker.Options{})
			for i, hour := range []int{1, 1, 2, 3} {
				r.inHour(hour, c.rows[i])
			}
			r.holdsEachRow(c.rows[3])
			w.Stop()
			r.restore(taken)
			r.outlastWindow()
			r.Create(file).Work(worker.Options{})
			r.inHour(4, c.rows[4])
			r.holdsEachRow(c.rows[4])
		})
	}
}

func TestBucketKeepsTheWindowThatEndsLast(t *testing.T) {
	t.Parallel()
	r := newShop(t, docs(10))
	r.Create(fmt.Sprintf(windowJoin, ", updates: 1ms") + "$KV.DOCS.last").Work(worker.Options{})
	r.inHour(1, 1)
	r.inHour(2, 3)
	r.inHour(2, 4)
	r.inHour(1, 5) // late, and so revises the first window
	r.inHour(1, 6)
	r.settles(6, 0, 0)
	if last := r.stored("KV_DOCS"); string(last[len(last)-1].Data) != `{"v":"2","final":false}` {
		t.Errorf("the bucket has had %v, and should end with the second window's 2", r.histories("KV_DOCS"))
	}
}

func TestRestoredWindowLeavesEachKeyOfABucketAtItsLastRow(t *testing.T) {
	t.Parallel()
	const file = `name: j
shards: 1
key: id
sources: {a: {from: shop.a, time: at}}
window: {size: 1h, updates: 1ms}
lateness: 0s
idle: 1d
compute: {count: len(a), hour: 'first(a).hour'}
select: [id, hour, count, "$window.final as final"]
output: {subject: "$KV.DOCS.{id}.{hour}"}`
	row := func(hour, count int, final bool) string {
		return fmt.Sprintf(`{"id":1,"hour":%d,"count":%d,"final":%t}`, hour, count, final)
	}
	r := newShop(t, docs(10))
	taken := r.takeBackup(file)
	w := r.Work(worker.Options{})
	r.inHour(1, 1)
	r.inHour(1, 2)
	r.inHour(2, 4)
	r.settles(4, 0, 0)
	w.Stop()
	r.restore(taken)
	r.Create(file).Work(worker.Options{})
	r.inHour(2, 0)
	r.awaitHistories("KV_DOCS", map[string]string{
		"$KV.DOCS.1.1": row(1, 1, false) + " " + row(1, 2, false) + " " + row(1, 2, true),
		"$KV.DOCS.1.2": row(2, 1, false) + " " + row(2, 2, false),
	})
}
