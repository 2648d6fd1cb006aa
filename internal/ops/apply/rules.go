package apply

import (
	"context"
	"fmt"

	"github.com/jetjoin/jetjoin/internal/format"
	"github.com/jetjoin/jetjoin/internal/ops/status"
	"github.com/jetjoin/jetjoin/internal/store"
	"github.com/jetjoin/jetjoin/internal/worker/fleet"
)

func currentRules(ctx context.Context, s *store.Store) (status.Rules, error) {
	roster, err := fleet.Look(ctx, s)
	if err != nil {
		return status.Rules{}, err
	}
	rules, err := status.RulesOf(ctx, s, roster)
	if err == nil && rules.Version > format.Newest {
		err = fmt.Errorf("join %q has rules %d, and this program knows only up to %d: upgrade it", s.Spec.Name, rules.Version, format.Newest)
	}
	return rules, err
}

// raise takes a join to the newest rules, if confirmed.
func raise(ctx context.Context, s *store.Store, rules status.Rules, confirmed bool) (outcome, error) {
	name := s.Spec.Name
	switch {
	case rules.Version == format.Newest:
		return outcome{}, nil
	case !confirmed && rules.Wanted < format.Newest:
		return outcome{asked: []string{fmt.Sprintf("join %s would change from rules %d to %d, and could then no longer be rolled back to a release that knows only %[2]d",
			name, rules.Version, format.Newest)}}, nil
	case !confirmed:
		return outcome{notes: rules.Notes()}, nil
	}
	behind, err := fleet.Raise(ctx, s)
	if err != nil {
		return outcome{}, err
	}
	if len(behind) > 0 {
		rules.Wanted, rules.Behind = format.Newest, behind
		return outcome{done: rules.Notes()}, nil
	}
	return outcome{done: []string{fmt.Sprintf("join %s now has rules %d: each shard changes to them at a snapshot, as soon as it has an owner", name, format.Newest)}}, nil
}
