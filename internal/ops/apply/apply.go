// Package apply makes the changes to a running join that someone must ask for.
package apply

import (
	"context"
	"fmt"

	"github.com/jetjoin/jetjoin/internal/format"
	"github.com/jetjoin/jetjoin/internal/ops/status"
	"github.com/jetjoin/jetjoin/internal/store"
	"github.com/jetjoin/jetjoin/internal/worker/fleet"
)

// Rules raises a join to the newest rules if confirmed, and returns what it did or
// would do.
func Rules(ctx context.Context, s *store.Store, confirmed bool) (lines []string, _ error) {
	roster, err := fleet.Look(ctx, s)
	if err != nil {
		return nil, err
	}
	rules, err := status.RulesOf(ctx, s, roster)
	if err != nil {
		return nil, err
	}
	name := s.Spec.Name
	switch {
	case rules.Version > format.Newest:
		return nil, fmt.Errorf("join %q has rules %d, and this program knows only up to %d: upgrade it", name, rules.Version, format.Newest)
	case rules.Version == format.Newest:
		return []string{fmt.Sprintf("join %s has the newest rules, %d: there is nothing to apply", name, rules.Version)}, nil
	case !confirmed && rules.Wanted < format.Newest:
		return []string{
			fmt.Sprintf("join %s would change from rules %d to %d, and could then no longer be rolled back to a release that knows only %d", name, rules.Version, format.Newest, rules.Version),
			"nothing was changed: add --yes to do it",
		}, nil
	case !confirmed:
		return rules.Notes(), nil
	}
	behind, err := fleet.Raise(ctx, s)
	if err != nil {
		return nil, err
	}
	if len(behind) > 0 {
		rules.Wanted, rules.Behind = format.Newest, behind
		return rules.Notes(), nil
	}
	return []string{fmt.Sprintf("join %s now has rules %d: each shard changes to them at a snapshot, as soon as it has an owner", name, format.Newest)}, nil
}
