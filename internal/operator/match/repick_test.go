package match_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/record"
)

func TestRowCollectedBeforeAPickHasTheWinner(t *testing.T) {
	t.Parallel()
	const file = "name: j\nshards: 1\nkey: k\nmatch: collect\ntimeout: 10s\nselect: [b:n]\n" +
		"sources: {a: {%s}, b: {%[1]s%s}}\ntables: {d: {key: k, by: 'a:k', wait: 1h}}"
	for _, timing := range []string{"", "time: t, "} {
		for pick, want := range map[string]string{"first": `{"n":0}`, "nearest": `{"n":2}`, "last": `{"n":5}`} {
			var got string
			core := newCore(t, fmt.Sprintf(file, timing, ""), func(o *operator.Outcome) bool {
				if o.Kind == operator.Row {
					row, _ := o.AppendRow(nil, 100)
					got += string(row)
				}
				return true
			})
			add := func(n int, source string, second int) {
				at := epoch.Add(time.Duration(second) * time.Second)
				core.Tick(at)
				core.Add(&record.Record{
					Position: record.Position{Seq: uint64(n + 1)}, Source: source, Stored: at,
					Data: fmt.Appendf(nil, `{"k":1,"n":%d,"t":%d}`, n, at.Unix()),
				})
			}
			for n, second := range []int{0, 3, 3, 5, 7, 9} {
				add(n, string("bbbabb"[n]), second)
			}
			core.Tick(epoch.Add(10 * time.Minute))
			reconfigure(t, core, fmt.Sprintf(file, timing, "pick: "+pick))
			if add(6, "d", 600); got != want {
				t.Errorf("%spick: %s: got %s, want %s", timing, pick, got, want)
			}
		}
	}
}
