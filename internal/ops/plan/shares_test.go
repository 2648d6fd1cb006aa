package plan_test

import (
	"slices"
	"testing"
	"time"

	"github.com/jetjoin/jetjoin/internal/ops/plan"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

// The shares are of records that find their partners, in which no table has a say.
func TestSharesAreTheSameWithATable(t *testing.T) {
	t.Parallel()
	const file = "name: j\nkey: id\nshards: 2\ntimeout: 10s\nretries: 0\nlateness: 1m\nsources: {a: {time: t}, b: {time: t}}\n"
	want := []plan.Timeout{{Seconds: 5, Joined: 0.25}, {Seconds: 10, Joined: 0.5, ThisFile: true}, {Seconds: 20, Joined: 0.75}, {Seconds: 50, Joined: 1}}
	for name, table := range map[string]string{
		"no table": "",
		"required": "tables: {c: {key: id, by: a:id}}",
		"optional": "tables: {c: {key: id, by: a:id, optional: true}}",
		"dropping": "tables: {c: {key: id, by: a:id, unmatched: drop, wait: 0s}}",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			fx := testkit.New(t, file+table)
			if table != "" {
				fx.Publish("c", `{"id":1}`)
			}
			fx.Publish("a", `{"id":1,"t":1700000000}`, `{"id":2,"t":1700000000}`, `{"id":3,"t":1700000000}`, `{"id":4,"t":1700000000}`)
			fx.Publish("b", `{"id":1,"t":1700000001}`, `{"id":2,"t":1700000007}`, `{"id":3,"t":1700000015}`, `{"id":4,"t":1700000030}`)
			fx.Work(worker.Options{})
			fx.AwaitIn(8)
			if got := replay(t, fx, file+table, time.Time{}).Timeouts; !slices.Equal(got, want) {
				t.Errorf("got %v, want %v", got, want)
			}
		})
	}
}
