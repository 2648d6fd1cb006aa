// Package apply makes the changes to a running join that someone must ask for.
package apply

import (
	"context"
	"fmt"
	"slices"

	"github.com/jetjoin/jetjoin/internal/ops/plan"
	"github.com/jetjoin/jetjoin/internal/store"
	"github.com/jetjoin/jetjoin/internal/store/growth"
)

// outcome has a sentence for each change that was made, and for each that waits to be confirmed.
type outcome struct{ done, asked []string }

// Run applies the streams' settings and the number of shards. What cannot be undone it does only if confirmed.
// It returns what it did, or would do.
func Run(ctx context.Context, s *store.Store, confirmed bool) (lines []string, _ error) {
	growing, note, err := plan.ShardChanges(ctx, s, s.FileShards)
	if err == nil {
		err = refusal(growing)
	}
	if err != nil {
		return nil, err
	}
	result, err := streams(ctx, s, confirmed)
	if err == nil {
		err = result.grow(ctx, s, growing, confirmed)
	}
	if err != nil {
		return result.done, err
	}
	switch lines = slices.Concat(result.done, result.asked); {
	case len(lines) == 0:
		lines = []string{fmt.Sprintf("the streams of join %s agree with the file: there is nothing to apply", s.Spec.Name)}
	case len(result.asked) > 0 && len(result.done) == 0:
		lines = append(lines, "nothing was changed: add --yes to do it")
	case len(result.asked) > 0:
		lines = append(lines, "what cannot be undone was left: add --yes to do it")
	}
	if note != "" {
		lines = append(lines, "note: "+note)
	}
	return lines, nil
}

// refusal returns an error for the first change that is refused.
func refusal(changes []plan.Change) error {
	if i := slices.IndexFunc(changes, func(c plan.Change) bool { return c.By == plan.ByNothing }); i >= 0 {
		return fmt.Errorf("%s is refused, and nothing was changed: %s", changes[i], changes[i].Refused)
	}
	return nil
}

// grow begins the growth that changes has, if it has one and that is confirmed.
func (o *outcome) grow(ctx context.Context, s *store.Store, changes []plan.Change, confirmed bool) error {
	for _, c := range changes {
		if !confirmed {
			o.asked = append(o.asked, fmt.Sprintf("%s: %s", c, c.Growth))
			continue
		}
		if err := growth.Begin(ctx, s, s.FileShards); err != nil {
			return fmt.Errorf("%s: %w", c, err)
		}
		o.done = append(o.done, fmt.Sprintf("changed %s: the workers now divide the shards, and worker status shows how far they are", c))
	}
	return nil
}
