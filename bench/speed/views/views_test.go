package views

import (
	"fmt"
	"testing"
	"time"

	"github.com/jetjoin/jetjoin/pkg/join"
)

func TestTheViewsEndWithTheModelsRows(t *testing.T) {
	t.Parallel()
	for _, v := range All {
		h := v.History(3000)
		spec, err := join.Parse(v.JoinFile("v", 1, 1))
		if err != nil {
			t.Fatal(err)
		}
		spec.Shards = 1
		rows, removals := h.Rows(), 0
		core, err := join.New(spec, 0, func(o *join.Outcome) bool {
			var line []byte
			switch o.Kind {
			case join.Row:
				line, _ = o.AppendRow(nil, 1000)
			case join.Removed:
				line, removals = fmt.Appendf(nil, `{"$removed":%q}`, o.Key()), removals+1
			}
			if err := rows.AddLines(line); err != nil {
				t.Error(err)
			}
			return true
		})
		if err != nil {
			t.Fatal(err)
		}
		for n := range h.Len() {
			core.Tick(time.UnixMilli(int64(n)))
			core.Add(&join.Record{Source: h.Table(n), Data: h.AppendChange(nil, n)})
		}
		if rows.Complete() == nil {
			t.Errorf("%s: the rows count as final before the last have settled", v.Name)
		}
		if core.End(); rows.Complete() != nil || removals == 0 {
			t.Errorf("%s: %v, with %d removals", v.Name, rows.Complete(), removals)
		}
	}
}
