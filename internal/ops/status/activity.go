package status

import (
	"time"

	"github.com/jetjoin/jetjoin/internal/format/mark"
)

// Activity is what has become of one source's records on all shards, ever and lately.
type Activity struct {
	Name         string
	Ever, Recent mark.Fates
	// Heard is the log time of its last record, if a mark says.
	Heard time.Time
}

func (r *Report) activityAt(now time.Time) (all []Activity) {
	if r.Settings == nil {
		return nil
	}
	for _, name := range append(r.Settings.SourceNames(), Unknown) {
		all = append(all, Activity{Name: name})
	}
	old := make([]mark.Fates, len(all))
	for _, shard := range r.Shards {
		m := shard.mark
		ever, before := m.Fates(r.Settings), m.OldFates(r.Settings, now)
		for i := range all {
			all[i].Ever, old[i] = all[i].Ever.Plus(ever[i]), old[i].Plus(before[i])
			if at := m.Recent.HeardAt(i); at.After(all[i].Heard) {
				all[i].Heard = at
			}
		}
	}
	// What the router has told a log and no shard has read is recent too.
	for i, source := range r.routed()[:min(len(r.routed()), len(all)-1)] {
		all[i].Ever.Missed, all[i].Ever.Unsure = source.Missed, source.Unsure
	}
	for i := range all {
		all[i].Recent = all[i].Ever.Since(old[i])
	}
	return all
}
