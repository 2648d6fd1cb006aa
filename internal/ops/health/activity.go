package health

import (
	"cmp"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/ops/status"
)

// activity is what has become of one source's or table's records on all shards, ever and lately.
type activity struct {
	Name         string
	IsTable      bool
	IsBucket     bool
	Ever, Recent mark.Fates
	// Losses are the recent ones.
	Losses mark.Losses
	// Heard is the log time of its last record, if a mark says.
	Heard time.Time
}

// String names it for a sentence.
func (a activity) String() string {
	if a.IsTable {
		return "table " + a.Name
	}
	return "source " + a.Name
}

func (r *facts) activityAt(now time.Time) (all []activity) {
	if r.Settings == nil {
		return nil
	}
	for _, name := range mark.FateNames(r.Settings) {
		all = append(all, activity{Name: cmp.Or(name, status.Unknown)})
	}
	old := make([]mark.Fates, len(all))
	for _, shard := range r.Shards {
		m := shard.Mark
		ever, before := m.Fates(r.Settings), m.OldFates(r.Settings, now)
		for i := range all {
			all[i].Ever, old[i] = all[i].Ever.Plus(ever[i]), old[i].Plus(before[i])
			all[i].Losses = all[i].Losses.Plus(m.RecentLosses(i, now))
			if at := m.Recent.HeardAt(i); at.After(all[i].Heard) {
				all[i].Heard = at
			}
		}
	}
	for i := range all {
		a := &all[i]
		// What the router has told a log and no shard has read is recent too.
		if read, routed := r.RoutedInput(a.Name); routed {
			a.Ever.Missed, a.Ever.Unsure = read.Missed, read.Unsure
		}
		a.Recent, a.IsTable = a.Ever.Since(old[i]), i > len(r.Settings.Sources)
		a.IsBucket = a.IsTable && r.Settings.Tables[i-1-len(r.Settings.Sources)].Bucket != ""
	}
	return all
}
