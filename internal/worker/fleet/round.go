package fleet

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/jetjoin/jetjoin/internal/format"
	"github.com/jetjoin/jetjoin/internal/format/bucket"
	"github.com/jetjoin/jetjoin/internal/store"
)

// round tells the others that this member lives, reads what they have written, and
// takes one step towards the plan.
func (f *Fleet) round(ctx context.Context) error {
	v, err := f.beatAndRead(ctx)
	if err != nil {
		return err
	}
	now := f.now(v)
	alive := v.alive(now)
	rules, err := f.table.settle(ctx, v, alive, f.config.Reads, f.config.Needs)
	if errors.Is(err, store.ErrConflict) {
		return nil // whoever came first sends a nudge
	} else if err != nil {
		return err
	}
	f.agree(rules.Agreed)
	if f.lastRound.Swap(new(time.Now())) == nil {
		f.store.Nudge()
	}
	ctx, cancel := context.WithTimeout(ctx, stepTime)
	defer cancel()
	// A member that does not know the rules counts for nothing, and nor do its leases.
	f.steer(ctx, v, slices.DeleteFunc(alive, func(m Member) bool { return !m.Knows(rules.Agreed) }))
	for _, m := range v.members {
		if now.Sub(m.beat) > forgetTime {
			return f.table.forget(ctx, m.Session)
		}
	}
	return nil
}

// beatAndRead returns a view that includes this member's beat, and so all that
// was written before it.
func (f *Fleet) beatAndRead(ctx context.Context) (view, error) {
	if !f.store.Connected() {
		return view{}, nats.ErrDisconnected
	}
	ctx, cancel := context.WithTimeout(ctx, stepTime)
	defer cancel()
	revision, err := f.table.announce(ctx, f.session, f.self())
	for err == nil {
		var v view
		if v, err = f.table.read(ctx); err != nil {
			return v, err
		}
		if self, _ := find(v.members, f.session); self.revision >= revision {
			return v, nil
		}
		time.Sleep(5 * time.Millisecond) // for the replica to catch up
	}
	return view{}, err
}

func (f *Fleet) self() bucket.Member {
	m := bucket.Member{ID: f.config.ID, Slots: f.config.Slots, Leaving: f.leaving, Reads: f.config.Reads, Declines: map[string]string{}}
	for _, r := range f.runners {
		if r.declined != "" {
			m.Declines[r.Name] = r.declined
		}
	}
	return m
}

// now returns the server time that members are judged at.
func (f *Fleet) now(v view) time.Time {
	self, _ := find(v.members, f.session)
	if !f.lastBeat.IsZero() && self.beat.Sub(f.lastBeat) > LeaseTime-2*beatTime {
		f.interrupted, f.resumed = f.lastBeat, self.beat
	}
	if f.lastBeat = self.beat; self.beat.Sub(f.resumed) < LeaseTime {
		return f.interrupted
	}
	return self.beat
}

func (f *Fleet) agree(version format.Version) {
	if was := format.Version(f.agreed.Swap(int64(version))); version > max(was, f.config.Reads) {
		f.config.Logger.Error("this worker stands by, because the join has newer rules than it knows: upgrade it", "rules", version, "knows", f.config.Reads)
	}
}

// steer takes one step towards the plan for each job, given the members that count.
func (f *Fleet) steer(ctx context.Context, v view, able []Member) {
	holders := make([]string, len(f.runners))
	for i, r := range f.runners {
		holder, _ := find(able, v.leases[r.Name].holder)
		holders[i] = holder.Session
	}
	self, counts := find(able, f.session)
	owners := plan(able, holders[:len(f.config.Spread)], func(m *Member, slot int) bool {
		return m.offers(slot) && m.Declines[f.runners[slot].Name] == ""
	})
	for _, holder := range holders[len(owners):] {
		owners = append(owners, cmp.Or(holder, self.Session))
	}
	for i, r := range f.runners {
		wanted := counts && owners[i] == f.session && !f.leaving && r.declined == "" && r.Needs <= f.Rules()
		f.steerJob(ctx, r, v.leases[r.Name], holders[i], wanted)
	}
}

// steerJob is given the job's lease, and its holder if that one counts.
func (f *Fleet) steerJob(ctx context.Context, r *runner, l lease, holder string, wanted bool) {
	mine := holder == f.session
	if wanted && holder == "" {
		mine = f.table.swap(ctx, r.Name, l, f.session) == nil
	}
	switch {
	case r.running() && !mine && holder != "":
		r.cutOff()
	case r.running() && !wanted:
		r.askToStop()
	case r.running():
	case mine && wanted && time.Now().After(r.notBefore):
		r.start(f.ended)
	case mine && !wanted && f.table.swap(ctx, r.Name, l, "") == nil:
		mine = false
		f.store.Nudge()
	case holder == "" && time.Now().After(r.notBefore):
		r.declined = "" // no one else can read it either, and it may have been mended
	}
	r.setHeld(mine)
}
