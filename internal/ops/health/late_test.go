package health_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/jetjoin/jetjoin/internal/ops/status"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

// dated returns a record of some seconds into a day long ago.
func dated(id int, seconds int) string {
	return fmt.Sprintf(`{"id":%d,"at":%q}`, id, time.Date(2024, 1, 1, 0, 0, seconds, 0, time.UTC).Format(time.RFC3339))
}

func TestRecordThatArrivesAfterItsRow(t *testing.T) {
	t.Parallel()
	for match, window := range map[string]string{"one, retries: 0": "", "all": ", after: 10s", "collect": ", after: 10s"} {
		t.Run(match, func(t *testing.T) {
			t.Parallel()
			fx := testkit.New(t, fmt.Sprintf("{name: j, key: id, shards: 1, match: %s, timeout: 10s, lateness: 0s, idle: 1h, "+
				"sources: {a: {time: at}, b: {time: at, optional: true, unmatched: drop, dedupe: at%s}}}", match, window))
			w := fx.Work(worker.Options{})
			fx.Publish("a", dated(1, 0), dated(2, 0))
			fx.Publish("b", dated(2, 1), dated(3, 100))
			fx.Publish("a", dated(4, 100))
			// These are behind the clock and harm no row: one has no partner, and one is a repeat.
			fx.Publish("b", dated(5, 1), dated(2, 1))
			if r := fx.AwaitIn(7); r.Rows != 2 || r.Health != status.OK {
				t.Fatalf("want two rows and no problem:\n%s", r.Text())
			}

			fx.Publish("b", dated(1, 1))
			r := fx.AwaitIn(8)
			is(t, r, "degraded late_records", "source b: 1 record lately arrived after a partner had stopped waiting", "raise lateness")
			passes(t, r)

			// The next owner replays the log to the same hash, and does not count the record again.
			w.Crash()
			fx.Work(worker.Options{})
			fx.Publish("a", dated(6, 100))
			if r = fx.AwaitIn(9); r.Sources[1].TooLate != 1 {
				t.Errorf("got %+v", r.Sources[1])
			}
		})
	}
}

func TestLateDeadLetter(t *testing.T) {
	t.Parallel()
	fx := testkit.New(t, hasty+"name: j\nkey: id\nshards: 1\nlateness: 0s\nidle: 100ms\nsources: {a: {time: at}, b: {time: at}}")
	fx.Publish("a", dated(1, 100))
	fx.Publish("b", dated(1, 100))
	fx.Work(worker.Options{})
	becomes(t, fx, "ok")
	fx.Publish("a", dated(2, 100))
	fx.Publish("b", dated(2, 100), dated(3, 0))
	passes(t, becomes(t, fx, "degraded late_records", "source b: records that arrived behind the clock have lately given 1 late dead letter"))
}

func TestRowsThatOverflowWhileTheyWaitForATable(t *testing.T) {
	t.Parallel()
	fx := testkit.New(t, "{name: j, key: id, shards: 1, max_waiting: 2kB, sources: {a: {}, b: {}}, tables: {t: {key: id, by: id, wait: 1h}}}")
	fx.Work(worker.Options{})
	for _, record := range records(0, 10) {
		fx.Publish("a", record)
		fx.Publish("b", record)
	}
	r := fx.AwaitIn(20)
	is(t, r, "degraded overflow", "rows that waited for a table lately overflowed")
	passes(t, r)
}
