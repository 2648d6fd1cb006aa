package store

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/store/provision"
)

// Latest returns the join with the topology that is stored now. That is s itself, unless a growth
// has begun or finished since s was opened. The result is then for reading only.
func (s *Store) Latest(ctx context.Context) (*Store, error) {
	now, err := s.StoredTopology(ctx)
	switch {
	case natsx.IsAbsent(err): // the bucket has been made anew, and a worker is about to store the settings
		return s, nil
	case err != nil:
		return nil, err
	case slices.Equal(now.Growths(), s.Growths):
		return s, nil
	}
	join := *s.Join
	join.Spec, join.Growths = spec.WithShards(s.Spec, now.Count()), now.Growths()
	return New(&join, provision.Inspect), nil
}

// AddAncestors calls [mark.Statistics.AddAncestor] on a shard's mark for each of the shard's ancestors.
func (s *Store) AddAncestors(ctx context.Context, shard int, m *mark.Mark) error {
	for _, n := range s.Topology().Ancestors(shard) {
		ancestor, _, err := s.Output.Mark(ctx, n)
		if errors.Is(err, natsx.ErrNotFound) || errors.Is(err, mark.ErrUnreadable) {
			continue // the status reports the damage
		} else if err != nil {
			return fmt.Errorf("shard %d, which it was divided from: %w", n, err)
		}
		m.AddAncestor(&ancestor.Statistics)
	}
	return nil
}
