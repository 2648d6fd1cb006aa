package memory

import (
	"log/slog"
	"strings"
	"testing"

	"github.com/jetjoin/jetjoin/internal/engine/spec"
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
