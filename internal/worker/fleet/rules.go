package fleet

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/jetjoin/jetjoin/internal/format"
	"github.com/jetjoin/jetjoin/internal/format/bucket"
	"github.com/jetjoin/jetjoin/internal/store"
)

// negotiate returns the rules that follow from the stored ones, the living members,
// and a version that someone wants. Every member works them out alike.
func negotiate(rules bucket.Rules, alive []Member, want format.Version) bucket.Rules {
	rules.Wanted = max(rules.Wanted, rules.Agreed, want)
	if allKnow(alive, rules.Wanted) {
		rules.Agreed = rules.Wanted
	}
	return rules
}

func allKnow(members []Member, v format.Version) bool {
	return !slices.ContainsFunc(members, func(m Member) bool { return !m.Knows(v) })
}

// discover returns the stored rules or, where there are none, those that the join
// has: its marks' if it has been worked on, and else the newest that all know.
func (t *leaseTable) discover(ctx context.Context, v view, alive []Member, newest format.Version) (bucket.Rules, error) {
	if v.rules.Agreed >= format.First {
		return v.rules, nil
	}
	version, err := t.store.MarkVersion(ctx)
	if version == 0 {
		for version = newest; !allKnow(alive, version); {
			version--
		}
	}
	return bucket.Rules{Agreed: version, Wanted: version}, err
}

// settle stores what has become of the rules, and returns it.
func (t *leaseTable) settle(ctx context.Context, v view, alive []Member, newest, want format.Version) (bucket.Rules, error) {
	rules, err := t.discover(ctx, v, alive, newest)
	if rules = negotiate(rules, alive, want); err == nil && rules != v.rules {
		err = t.setRules(ctx, v, rules)
	}
	return rules, err
}

// Rules returns the version that a join decides by, or would if a worker started now.
func Rules(ctx context.Context, s *store.Store, r Roster) (bucket.Rules, error) {
	return (&leaseTable{store: s}).discover(ctx, r.view, r.Members, format.Newest)
}

// Raise asks for the newest rules, which cannot be undone. It returns the members
// that must go before they start.
func Raise(ctx context.Context, s *store.Store) (behind []string, _ error) {
	for {
		r, err := Look(ctx, s)
		if err == nil {
			_, err = (&leaseTable{store: s}).settle(ctx, r.view, r.Members, format.Newest, format.Newest)
		}
		if !errors.Is(err, store.ErrConflict) {
			return r.Behind(format.Newest), err
		}
		time.Sleep(beatTime / 10) // for the replica that was read to catch up
	}
}
