package status

import (
	"cmp"
	"slices"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/bucket"
	"github.com/jetjoin/jetjoin/internal/store/roster"
)

// Member is a living worker.
type Member struct {
	ID string `json:"id"`
	// File is the fingerprint of its settings.
	File    string    `json:"file,omitempty"`
	Started time.Time `json:"started,omitzero"`
	Leaving bool      `json:"leaving,omitempty"`
	// Usage is that of the worker's process, with its other joins.
	Usage bucket.Usage `json:"usage,omitzero"`
}

// Departure is the end of a worker.
type Departure struct {
	ID string    `json:"id"`
	At time.Time `json:"at"`
	// Silent says that it did not hand over: it was killed, frozen or cut off.
	Silent bool `json:"silent"`
	// Crashes counts the silent departures in a row that end with this one.
	Crashes int `json:"crashes,omitempty"`

	// Lived is how long a silent worker had run.
	Lived time.Duration `json:"-"`
}

func (r *Report) addMembers(workers roster.Roster) {
	r.Workers, r.Members = []string{}, []Member{}
	for _, m := range workers.Members {
		r.Members = append(r.Members, Member{m.ID, m.File, m.Started.UTC(), m.Leaving, m.Usage})
	}
	slices.SortStableFunc(r.Members, func(a, b Member) int { return cmp.Compare(a.ID, b.ID) })
	for _, m := range r.Members {
		r.Workers = append(r.Workers, m.ID)
	}
	for _, d := range workers.Departures() {
		r.Departures = append(r.Departures, Departure{d.ID, d.At.UTC(), d.Silent, d.Crashes, d.At.Sub(cmp.Or(d.Started, d.At))})
	}
}
