package apply

import (
	"context"
	"fmt"
	"slices"

	"github.com/jetjoin/jetjoin/internal/ops/plan"
	"github.com/jetjoin/jetjoin/internal/store"
)

// streams brings the streams in line with the file: if confirmed, even where that deletes rows.
func streams(ctx context.Context, s *store.Store, confirmed bool) (outcome, error) {
	changes, err := plan.StreamChanges(ctx, s)
	if err != nil || len(changes) == 0 {
		return outcome{}, err
	}
	if err := refusal(changes); err != nil {
		return outcome{}, err
	}
	// What was harmless a moment ago is not confirmed, should it have ceased to be.
	deletes := slices.ContainsFunc(changes, func(c plan.Change) bool { return c.By == plan.ByApply })
	if err := s.Streams.ApplyChanges(ctx, confirmed && deletes); err != nil {
		return outcome{}, err
	}
	var o outcome
	for _, c := range changes {
		switch {
		case c.By == plan.ByRun:
			o.done = append(o.done, fmt.Sprintf("changed %s", c))
		case confirmed:
			o.done = append(o.done, fmt.Sprintf("changed %s, which deletes %s", c, c.Loss()))
		default:
			o.asked = append(o.asked, fmt.Sprintf("%s would delete %s", c, c.Loss()))
		}
	}
	return o, nil
}
