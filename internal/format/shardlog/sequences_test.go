package shardlog_test

import (
	"slices"
	"testing"

	"github.com/jetjoin/jetjoin/internal/format/shardlog"
)

func TestSequences(t *testing.T) {
	var set shardlog.Sequences
	for _, seq := range []uint64{10, 11, 12, 12, 15, 13} {
		set = set.Append(seq)
	}
	if set != "10+3,2+1" || set.End() != 16 {
		t.Errorf("got %q, which ends at %d", set, set.End())
	}
	for seq, want := range map[uint64]shardlog.Sequences{10: "", 12: "10+2", 15: "10+3", 16: set} {
		if got := set.Before(seq); got != want {
			t.Errorf("before %d: got %q, want %q", seq, got, want)
		}
	}
	for seq := range uint64(20) {
		if want := slices.Contains([]uint64{10, 11, 12, 15}, seq); set.Has(seq) != want {
			t.Errorf("has %d: got %v, want %v", seq, !want, want)
		}
	}
}
