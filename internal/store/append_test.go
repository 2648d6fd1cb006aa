package store_test

import (
	"errors"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/testkit"
)

func TestAnyServerFencesAppendedRowsAndKeepsThemUntilCounted(t *testing.T) {
	t.Parallel()
	o := newOutput(t, testkit.Start(t, hub).Connect(t, ""))
	o.commit(0, mark.Torn{}, "a")
	o.commit(1, mark.Torn{}, "b")
	_, before, err := o.Output.Mark(t.Context(), 0)
	testkit.Must(t, err)
	for _, msg := range append(rowsOf(0, "1\n2\n", "3"), &nats.Msg{Subject: names.Dead("j", 0, "late", "a"), Data: []byte("{}")}) {
		testkit.Must(t, o.Output.Append(t.Context(), msg, 0, before))
	}
	o.commit(1, mark.Torn{}, "c")
	torn := mark.Torn{}.At(before)
	o.commit(0, torn) // a fence that has not counted them
	if err := o.Output.Append(t.Context(), rowsOf(0, "stale")[0], 0, before); !errors.Is(err, natsx.ErrConflict) {
		t.Errorf("a row after the fence got %v, want ErrConflict", err)
	}
	o.trimsTo("1\n2\n", "3", "c")

	testkit.Must(t, o.Output.CountTorn(t.Context(), 0, &torn))
	if torn.Rows.Count != 3 || torn.Letters.Count != 1 || len(torn.Strays)+len(torn.Batches) > 0 {
		t.Errorf("counted %+v, want 3 rows and a dead letter", torn)
	}
	o.commit(0, torn)
	o.trimsTo()
}
