package fleet

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/bucket"
	"github.com/jetjoin/jetjoin/internal/store/roster"
	"github.com/jetjoin/jetjoin/internal/version"
)

// round tells the others that this member lives, reads what they have written, and
// takes one step towards the plan.
func (f *Fleet) round(ctx context.Context) error {
	v, err := f.beatAndRead(ctx)
	if f.alone = err == nil && len(v.Members) == 1; err != nil {
		return err
	}
	now := f.now(v)
	f.started, f.vacant = cmp.Or(f.started, f.lastBeat), cmp.Or(f.vacant, f.lastBeat)
	alive := v.Alive(now)
	f.departures.Observe(v, alive, f.lastBeat)
	if f.lastRound.Swap(new(time.Now())) == nil {
		f.store.Bucket.Nudge()
	}
	f.assignJobs(ctx, v, alive)
	f.noteAgreement(alive)
	for _, m := range v.Members {
		if now.Sub(m.Beat) > forgetTime {
			_ = f.table.Forget(ctx, m.Session) // or the next round does
			break
		}
	}
	return nil
}

func (f *Fleet) noteAgreement(alive []roster.Member) {
	if f.vacant.IsZero() && !slices.ContainsFunc(alive, f.differs) {
		select {
		case f.agreed <- struct{}{}:
		default:
		}
	}
}

func (f *Fleet) differs(m roster.Member) bool {
	return m.File != f.config.File || m.Version != version.Newest
}

// beatAndRead returns a view that includes this member's beat, and so all that
// was written before it.
func (f *Fleet) beatAndRead(ctx context.Context) (roster.View, error) {
	self := f.self()
	revision, err := f.heartbeat.announce(ctx, self, f.period())
	f.unread++ // a beat that got no answer in time may yet be heard
	if err != nil {
		return roster.View{}, err
	}
	if f.alone {
		if v, known := f.table.AfterLoneBeat(f.session, self, revision); known {
			f.unread = 0
			return v, nil
		}
	}
	if revision < f.table.Revision() { // the bucket has been made anew
		f.table.Refresh()
	}
	ctx, cancel := context.WithTimeout(ctx, stepTime)
	defer cancel()
	for ; ; time.Sleep(5 * time.Millisecond) { // for the replica to catch up
		v, err := f.table.Read(ctx)
		if err != nil {
			return v, err
		}
		if i := slices.IndexFunc(v.Members, func(m roster.Member) bool { return m.Session == f.session }); i >= 0 && v.Members[i].Revision >= revision {
			f.unread = 0
			v.Members[i].Member = f.self()
			return v, nil
		}
	}
}

// self is what this member announces. A member that can write its heartbeat but cannot read the
// bucket says that it is leaving. Otherwise the others would give it shards that it never starts.
func (f *Fleet) self() bucket.Member {
	const mostUnread, mostTroubles = 3, 16
	m := bucket.Member{
		ID: f.config.ID, Slots: f.config.Slots, Leaving: f.leaving || f.unread >= mostUnread,
		Version: version.Newest, Troubles: map[string]string{}, Vacant: f.vacant,
		File: f.config.File, Started: f.started, Departures: f.departures.Recent(),
	}
	if f.config.Blocked != nil {
		m.Blocked = f.config.Blocked()
	}
	if f.config.Growing != nil {
		m.Growing = f.config.Growing()
	}
	if f.config.Usage != nil {
		m.Usage = f.config.Usage()
	}
	for _, r := range slices.Backward(f.runners) {
		if why := r.whyTroubled(); why != "" && len(m.Troubles) < mostTroubles {
			m.Troubles[r.Name] = why
		}
		if !r.declined.IsZero() {
			m.Declines = append(m.Declines, r.Name)
		}
	}
	return m
}

// now returns the server time at which to judge whether members are alive.
func (f *Fleet) now(v roster.View) time.Time {
	self, _ := roster.Find(v.Members, f.session)
	if !f.lastBeat.IsZero() && self.Beat.Sub(f.lastBeat) > roster.LeaseTime-2*beatTime {
		f.interrupted, f.resumed = f.lastBeat, self.Beat
	}
	if f.lastBeat = self.Beat; self.Beat.Sub(f.resumed) < roster.LeaseTime {
		return f.interrupted
	}
	return self.Beat
}
