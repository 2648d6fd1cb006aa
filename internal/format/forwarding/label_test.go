package forwarding_test

import (
	"math"
	"testing"

	"github.com/jetjoin/jetjoin/internal/format/forwarding"
)

func TestLabelIsReadAsWritten(t *testing.T) {
	t.Parallel()
	id := forwarding.ID{Place: forwarding.Place{Seq: 42, Line: 2}, Stamp: 1000}
	for _, label := range []forwarding.Label{
		{Began: 10, ID: id, Shard: 3},
		{Began: 10, ID: id, Shard: 3, Due: 999, Number: 9},
		{Began: 10, ID: id, Shard: 3, Due: 999, Number: 9, Order: forwarding.Order{Matched: 997, Seq: 11, Index: 1, Arrived: 12}},
		{ID: id, Due: 1, Order: forwarding.Order{Matched: math.MinInt64, Seq: 1}}, // a clock that has not started
	} {
		for messageID, text := range map[string]string{
			id.Text("j"): label.Encode(false),
			forwarding.MessageID("j", label.Began, []forwarding.Fingerprint{{1}}): label.Encode(true),
		} {
			if got, ok := forwarding.ParseLabel("j", messageID, text); !ok || got != label {
				t.Errorf("%+v is written as %s with the id %s, and read as %+v", label, text, messageID, got)
			}
			if _, ok := forwarding.ParseLabel("other", messageID, text); ok {
				t.Errorf("%s is taken for an id of another join", messageID)
			}
		}
	}
	want := forwarding.Label{Began: 10, ID: id, Shard: 3, Due: 999, Number: 9}
	if got, _ := forwarding.ParseLabel("j", "j.a.AQAAAAAAAAAAAAAAAAAAAA", "vA8GARJUBA"); got != want {
		t.Errorf("a stored label is read as %+v", got)
	}
	if got, ok := forwarding.ParseLabel("j", id.Text("j"), ""); !ok || got != (forwarding.Label{ID: id}) {
		t.Errorf("an id without a label is read as %+v", got)
	}
	for _, text := range []string{"", "AgQG", "1.2.3", "vA8GARJUgA"} {
		if _, ok := forwarding.ParseLabel("j", "j.a.AQAAAAAAAAAAAAAAAAAAAA", text); ok {
			t.Errorf("%q is taken for a label", text)
		}
	}
}

func TestWhichRowReplacesWhich(t *testing.T) {
	t.Parallel()
	row := func(shard int, number uint64, matched int64, index uint32) forwarding.Label {
		return forwarding.Label{Shard: shard, Number: number, Due: 100, Order: forwarding.Order{Matched: matched, Seq: 1, Index: index}}
	}
	held := row(0, 5, 50, 5)
	for name, c := range map[string]struct {
		row           forwarding.Label
		sameKey, want bool
	}{
		"a later one":                          {row(1, 1, 51, 0), false, true},
		"an earlier one that waited":           {row(0, 6, 49, 9), false, false},
		"itself, made again":                   {held, true, false},
		"one from later in the message":        {row(1, 1, 50, 6), false, true},
		"one from earlier in the message":      {row(0, 6, 50, 4), false, false},
		"its key's next, of an earlier record": {row(0, 6, 50, 4), true, true},
		"its key's last, made again":           {row(0, 4, 50, 6), true, false},
		"one without an order, due earlier":    {forwarding.Label{Shard: 1, Number: 1, Due: 99}, false, false},
		"one of its key without an order":      {forwarding.Label{Number: 6, Due: 49}, true, true},
		"one of the first version":             {forwarding.Label{}, false, true},
		"one of a join that was created again": {forwarding.Label{Began: 1, Number: 1}, true, true},
	} {
		if got := c.row.Replaces(&held, c.sameKey); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

func TestWhichRowOnEventTimeReplacesWhich(t *testing.T) {
	t.Parallel()
	row := func(number uint64, due, matched, arrived int64) forwarding.Label {
		return forwarding.Label{Number: number, Due: due, Order: forwarding.Order{Matched: matched, Seq: 10 - number, Arrived: arrived}}
	}
	held := row(5, 100, 50, 90)
	for name, c := range map[string]struct {
		row           forwarding.Label
		sameKey, want bool
	}{
		"an earlier one that is due later":         {row(6, 101, 49, 91), false, false},
		"one of the same time that arrived later":  {row(6, 100, 50, 91), false, true},
		"one of the same time that arrived sooner": {row(4, 101, 50, 89), false, false},
		"its key's next, of an earlier time":       {row(6, 101, 49, 91), true, true},
		"its key's last, of a later time":          {row(4, 99, 51, 89), true, false},
		"itself, made again later":                 {row(5, 101, 50, 90), true, false},
		"its key's next, after a restore":          {row(1, 200, 51, 190), true, true},
		"one on log time that is due earlier":      {row(4, 99, 99, 0), false, false},
		"one on log time that is due later":        {row(6, 101, 101, 0), false, true},
	} {
		if got := c.row.Replaces(&held, c.sameKey); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
