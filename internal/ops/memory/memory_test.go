package memory

import (
	"log/slog"
	"strings"
	"testing"

	"github.com/jetjoin/jetjoin/internal/spec"
)

func TestWarnsOnlyWhenMaxWaitingCannotFit(t *testing.T) {
	for _, c := range []struct {
		shards int
		limit  uint64
		want   string
	}{
		{8, 4e9, ""},
		{1, 512e6, ""},
		{8, 512e6, `max_waiting_that_fits="37 MB"`},
		{1, 32e6, `max_waiting_that_fits="0 B"`},
	} {
		var log strings.Builder
		warn(&spec.Spec{}, c.shards, c.limit, slog.New(slog.NewTextHandler(&log, nil)))
		if got := log.String(); !strings.Contains(got, c.want) || (got == "") != (c.want == "") {
			t.Errorf("%d shards in %d bytes logged %q, want %q", c.shards, c.limit, got, c.want)
		}
	}
}

func TestJoinsShareOneLimit(t *testing.T) {
	// Alone they need 76 MB and 448 MB, or with one shard each 70 MB and 112 MB.
	joins := []*spec.Spec{{Name: "small", Shards: 2, MaxWaiting: 4e6}, {Name: "large", Shards: 8, MaxWaiting: 32e6}}
	for _, c := range []struct {
		shards int
		limit  uint64
		want   string
	}{
		{0, 524e6, ""},
		{0, 500e6, `needed="524 MB" memory_limit="500 MB" largest_join=large largest_needs="448 MB"`},
		{1, 182e6, ""},
		{1, 181e6, `needed="182 MB"`},
	} {
		var log strings.Builder
		warnOfSum(joins, c.shards, c.limit, slog.New(slog.NewTextHandler(&log, nil)))
		if got := log.String(); !strings.Contains(got, c.want) || (got == "") != (c.want == "") {
			t.Errorf("%d shards in %d bytes logged %q, want %q", c.shards, c.limit, got, c.want)
		}
	}
}

func TestTablesCountInEachShard(t *testing.T) {
	join := &spec.Spec{Shards: 2, MaxWaiting: 10e6, Tables: []spec.Table{{MaxHeld: 20e6}, {MaxHeld: 70e6}}}
	var sum strings.Builder
	if warnOfSum([]*spec.Spec{join, join}, 0, 1e6, slog.New(slog.NewTextHandler(&sum, nil))); !strings.Contains(sum.String(), `needed="728 MB"`) {
		t.Errorf("two of it logged %q", &sum)
	}
	for limit, want := range map[uint64]string{364e6: "", 214e6: `max_held="90 MB" shards=2 memory_limit="214 MB" sum_that_fits="50 MB"`} {
		var log strings.Builder
		warn(join, 2, limit, slog.New(slog.NewTextHandler(&log, nil)))
		if got := log.String(); !strings.Contains(got, want) || (got == "") != (want == "") {
			t.Errorf("%d bytes logged %q, want %q", limit, got, want)
		}
	}
}
