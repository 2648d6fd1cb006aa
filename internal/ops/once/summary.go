package once

import (
	"fmt"
	"strings"

	"github.com/jetjoin/jetjoin/internal/engine/joinfile"
	"github.com/jetjoin/jetjoin/internal/engine/spec"
	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/ops/describe"
)

// Summary says in a few lines what a run did, given the selected fields that
// no record had.
func Summary(join *spec.Spec, counts mark.Counts, unseen []string) (lines []string) {
	lines = append(lines, "key: "+describe.KeyWithOrigin(join))
	rows := counts.Rows
	for i, source := range join.Sources {
		c := counts.Sources[i]
		rows -= c.OversizeRows
		line := fmt.Sprintf("%s: %d in, %d joined", source.Name, c.In, c.Joined-c.Evicted)
		if c.Dropped > 0 {
			line += fmt.Sprintf(", %d dropped", c.Dropped)
		}
		var reasons []string
		var dead uint64
		for r, n := range c.Letters() {
			if dead += n; n > 0 {
				reasons = append(reasons, fmt.Sprintf("%d %s", n, mark.Reasons[r]))
			}
		}
		if dead > 0 {
			line += fmt.Sprintf(", %d dead (%s)", dead, strings.Join(reasons, ", "))
		}
		lines = append(lines, line)
	}
	lines = append(lines, fmt.Sprintf("rows: %d", rows))
	if rows == 0 {
		lines = append(lines, "warning: no rows: check that the sources have the key, spelled and valued alike; --dead FILE gives each record's reason")
	}
	if !join.Timed() && (join.Match != spec.MatchOne || join.Timeout != joinfile.DefaultTimeout) {
		lines = append(lines, "warning: the sources have no `time`, so the window was not tried, and a live run may join less: set `time` on each, to $time if the files have when each message was stored")
	}
	for _, field := range unseen {
		lines = append(lines, fmt.Sprintf("warning: the selected field %q was never seen in any record", field))
	}
	return lines
}
