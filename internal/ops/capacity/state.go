package capacity

import (
	"fmt"
	"slices"
	"time"

	"github.com/jetjoin/jetjoin/internal/spec"
)

// These are about what a thing takes besides its own bytes.
const (
	memoryOverhead = 130
	fileOverhead   = 90  // before compression
	dedupeMemory   = 96  // of a record that dedupe remembers, whatever its size
	viewRowMemory  = 256 // of a view's row, which is not kept itself
	lookupMemory   = 80  // of a view's row, for each table that it looks up by another key than its own
)

// part is one kind of a join's state, in all its shards together.
type part struct {
	what         string // in the plural
	count        float64
	memory, file float64 // the bytes of each, in the one place or the other
	// limit is the setting that limits the part, if one does, and most is what that allows in all shards.
	limit string
	most  float64
}

func recordsPart(what string, count float64, load Load) part {
	return part{what: what, count: count, memory: float64(load.Size) + memoryOverhead, file: float64(load.Size) + fileOverhead}
}

// stateOf returns what a join holds when it holds the most.
func stateOf(join *spec.Spec, load Load) (parts []part) {
	switch spec.FormOf(join) {
	case spec.FormMatch:
		parts = waitingRecords(join, load)
	case spec.FormWindow:
		parts = windowState(join, load)
	case spec.FormView:
		parts = viewRows(join, load)
	}
	if spec.FormOf(join) != spec.FormView {
		parts = append(parts, waitingRows(join, load)...)
		parts = append(parts, remembered(join, load)...)
		for i := range parts {
			parts[i].limitBy("max_waiting", join.MaxWaiting, join.Shards)
		}
	}
	parts = append(parts, expiredRecords(join, load)...)
	for i := range join.Tables {
		parts = append(parts, entries(join, &join.Tables[i], load))
	}
	return parts
}

func (p *part) limitBy(setting string, bytes int64, shards int) {
	if bytes > 0 {
		p.limit, p.most = setting, float64(bytes)*float64(shards)
	}
}

// behindClock returns how long a wait lasts, since event time trails the records by lateness.
func behindClock(join *spec.Spec, wait time.Duration) time.Duration {
	if join.Timed() {
		return wait + join.Lateness
	}
	return wait
}

func waitingRecords(join *spec.Spec, load Load) []part {
	if len(join.Sources) == 1 {
		return nil
	}
	wait := behindClock(join, spec.WholeWait(join))
	return []part{recordsPart("waiting records, if each waits the whole "+spec.DurationText(wait), load.Rate.over(wait), load)}
}

// expiredRecords is what a match remembers so that a late record gives no row that lacks a partner.
func expiredRecords(join *spec.Spec, load Load) []part {
	const size = 40
	canLack := join.Match == spec.MatchCollect || slices.ContainsFunc(join.Sources, func(s spec.Source) bool { return s.Optional || s.Pick != "" })
	if spec.FormOf(join) != spec.FormMatch || len(join.Sources) == 1 || !join.Timed() || !canLack {
		return nil
	}
	return []part{{what: "records whose wait has ended, remembered for keep: " + spec.DurationText(join.Keep), count: load.Rate.over(join.Keep), memory: size, file: size}}
}

func waitingRows(join *spec.Spec, load Load) []part {
	var wait time.Duration
	for _, t := range join.Tables {
		wait = max(wait, t.Wait)
	}
	if wait == 0 {
		return nil
	}
	rate, _ := rowRate(join, load)
	return []part{recordsPart("rows, if each waits "+spec.DurationText(wait)+" for a table", rate.over(wait), load)}
}

func remembered(join *spec.Spec, load Load) []part {
	var within time.Duration
	for _, source := range join.Sources {
		within = max(within, source.Dedupe.Within)
	}
	if within == 0 {
		return nil
	}
	return []part{{what: "records that dedupe remembers for " + spec.DurationText(within), count: load.Rate.over(within), memory: dedupeMemory, file: fileOverhead}}
}

func entries(join *spec.Spec, t *spec.Table, load Load) part {
	p := recordsPart("entries of table "+t.Name, float64(load.Keys), load)
	if !spec.Divided(join, t) && join.Shards > 1 {
		p.what, p.count = fmt.Sprintf("%s, which is copied to each of the %d shards", p.what, join.Shards), p.count*float64(join.Shards)
	}
	if t.Time != "" {
		p.what += ", with one version of each key"
	}
	p.limitBy("max_held of table "+t.Name, t.MaxHeld, join.Shards)
	return p
}

func viewRows(join *spec.Spec, load Load) []part {
	p := part{what: "rows of the view, with what they look up", count: float64(load.Keys), memory: viewRowMemory, file: fileOverhead}
	for i := range join.Tables {
		if !spec.Divided(join, &join.Tables[i]) {
			p.memory, p.file = p.memory+lookupMemory, p.file+fileOverhead
		}
	}
	return []part{p}
}

// rowRate returns how many rows a join makes a second, and the assumption behind that.
func rowRate(join *spec.Spec, load Load) (_ Rate, assumption string) {
	switch spec.FormOf(join) {
	case spec.FormView:
		return load.Rate, "each change gives one row, and goes to one shard; a change of a copied table goes to every shard, and may give many rows"
	case spec.FormWindow:
		return windowRowRate(join, load)
	default:
		return load.Rate, "each record gives one row or one dead letter"
	}
}
