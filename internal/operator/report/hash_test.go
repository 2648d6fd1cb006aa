package report_test

import (
	"reflect"
	"testing"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/operator/report"
	"github.com/jetjoin/jetjoin/internal/record"
)

// The values are the first release's, which was given only kinds, reasons and positions.
func TestHashIsAsReleased(t *testing.T) {
	member := func(seq uint64, index uint32) operator.Member {
		return operator.Member{Position: record.Position{Seq: seq, Index: index}, Source: 1, Settled: true}
	}
	h := mark.Hash(0).Entry(1, at(1))
	same(t, "the first entry", h, 0x0452c8e639ff4f88)
	h = report.Hash(h, &operator.Outcome{Kind: operator.Row, Members: []operator.Member{member(1, 0), member(2, 3)}, Wait: 5})
	same(t, "a row", h, 0xfcd24cd136799129)
	h = report.Hash(h, &operator.Outcome{Kind: operator.Dead, Members: []operator.Member{member(4, 1)}, Reason: record.TimedOut, Detail: "any wording"})
	same(t, "a dead letter", h, 0x36dc403db8461231)
	h = report.Hash(h, &operator.Outcome{Kind: operator.Drop, Members: []operator.Member{member(5, 0)}})
	same(t, "a drop", h, 0x1449d4dbc087d8d5)
	h = report.Hash(h, &operator.Outcome{Kind: operator.Timeout, Members: []operator.Member{member(6, 2)}, Last: true})
	same(t, "a timeout", h, 0xa5c0821960414264)
	same(t, "the second entry", h.Entry(2, at(2)), 0x7e5ef1d4dac8c91b)
}

func at(second int) time.Time { return time.Date(2025, 1, 2, 3, 4, second, 6, time.UTC) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}
