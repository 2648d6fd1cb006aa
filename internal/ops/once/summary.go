package once

import (
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/ingest"
	"github.com/jetjoin/jetjoin/internal/ops/describe"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// Result is what became of a run's records.
type Result struct {
	input    *ingest.Merger
	join     *spec.Spec
	mark     *mark.Mark
	reader   *record.Reader // that has read them all
	replaced replacedKeys
}

// Summary says in a few lines what the run did.
func (r *Result) Summary() []string { return append(r.counts(), r.warnings()...) }

func (r *Result) counts() []string {
	lines := []string{"key: " + describe.KeyWithOrigin(r.join)}
	for i, source := range r.join.Sources {
		c := r.mark.Counts.Sources[i]
		letters := c.Letters()
		for reason, n := range c.DeadRows {
			letters[reason] -= n
		}
		lines = append(lines, fmt.Sprintf("%s: %d in, %d joined", source.Name, c.In, c.Joined-c.Evicted)+
			ifAny(c.Filtered, "filtered")+ifAny(c.Repeated, "repeated")+ifAny(c.Dropped, "dropped")+dead(letters))
	}
	for i := range r.join.Tables {
		lines = append(lines, r.table(i))
	}
	return append(lines, r.rows())
}

func (r *Result) table(i int) string {
	c, t := r.mark.Counts.Tables[i], r.mark.Tables[i]
	line := fmt.Sprintf("table %s: %d in", r.join.Tables[i].Name, c.In) + ifAny(c.Filtered, "filtered") + dead(c.Dead) +
		"; " + plural(uint64(t.Keys), "key") + ifAny(uint64(t.Versions), english.PluralWord(t.Versions, "version", "")) + ", " + humanize.Bytes(uint64(t.Bytes))
	if r.isView() { // which may look a key up any number of times
		return line
	}
	return line + "; " + plural(t.Hits, "hit") + ", " + plural(t.Misses, "miss")
}

// rows returns the summary's line about rows. In a join with one source, dead letters and drops are
// counted on that source's line instead.
func (r *Result) rows() string {
	if r.isView() {
		return r.viewRows()
	}
	var letters [len(mark.Reasons)]uint64
	var dropped uint64
	for _, c := range r.mark.Counts.Sources {
		for reason, n := range c.DeadRows {
			letters[reason] += n
		}
	}
	for _, t := range r.mark.Tables {
		if len(r.join.Sources) > 1 || spec.FormOf(r.join) == spec.FormWindow {
			dropped += t.Dropped
		}
	}
	counts := &r.mark.Counts
	line := fmt.Sprintf("rows: %d", counts.StoredRows())
	if others := ifAny(counts.RowsFiltered, "filtered") + ifAny(dropped, "dropped") + dead(letters); others != "" {
		line += ", besides" + others[len(","):]
	}
	return line
}

func plural(n uint64, noun string) string {
	return fmt.Sprintf("%d %s", n, english.PluralWord(int(min(n, 2)), noun, ""))
}

func ifAny(n uint64, what string) string {
	if n == 0 {
		return ""
	}
	return fmt.Sprintf(", %d %s", n, what)
}

func dead(letters [len(mark.Reasons)]uint64) string {
	var reasons []string
	var all uint64
	for reason, n := range letters {
		if all += n; n > 0 {
			reasons = append(reasons, fmt.Sprintf("%d %s", n, mark.Reasons[reason]))
		}
	}
	return ifAny(all, "dead ("+strings.Join(reasons, ", ")+")")
}
