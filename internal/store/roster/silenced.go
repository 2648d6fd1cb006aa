package roster

import (
	"slices"
	"time"
)

// WithSilenced returns the roster as it was when the last heartbeat could be stored. It is for a
// full storage, in which a member's silence says nothing about the member.
func (r Roster) WithSilenced() Roster {
	if len(r.view.Members) == 0 {
		return r
	}
	// As the storage fills, one member's heartbeat may fit for a while after another's does not.
	const spread = 30 * time.Second
	last := slices.MaxFunc(r.view.Members, func(a, b Member) int { return a.Beat.Compare(b.Beat) })
	r.Members = r.view.Alive(last.Beat.Add(-spread))
	return r
}
