package join_test

import (
	"bytes"
	"fmt"
	"testing"
	"time"

	"github.com/jetjoin/jetjoin/pkg/join"
)

func TestAWindowGoesOnFromASnapshot(t *testing.T) {
	t.Parallel()
	var seen []string
	emit := func(o *join.Outcome) bool {
		from, until := o.Window()
		if o.Kind == join.Row {
			row, _ := o.AppendRow(nil, 100)
			seen = append(seen, fmt.Sprint(o.Key(), from.Format(time.Kitchen), "-", until.Format(time.Kitchen), string(row)))
		} else if o.Kind != join.Added || !from.IsZero() || !o.Members[0].Settled {
			t.Errorf("got the outcome %+v", o)
		}
		return true
	}
	core, err := join.New(parse(t, "{name: j, shards: 1, key: id, window: 1h, sources: {a: {}}, compute: {v: 'sum(a, .v)'}, select: [v]}"), 0, emit)
	must(t, err)
	core.Tick(start)
	core.Add(record(1, "a", `{"id":1,"v":0.1}`))
	var snapshot bytes.Buffer
	must(t, core.Snapshot(&snapshot))
	core, err = join.Restore(&snapshot, emit)
	must(t, err)
	core.Add(record(2, "a", `{"id":1,"v":0.2}`))
	end, _ := core.NextTick()
	core.Tick(end)
	prints(t, `[[1]10:00AM-11:00AM{"v":0.3}]`, seen)
}
