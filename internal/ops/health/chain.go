package health

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/jetjoin/jetjoin/internal/ops/status"
	"github.com/jetjoin/jetjoin/internal/store"
)

// These are the diagnoses of a join that reads other joins.

// readTime bounds the reading of each other join, since a login that may not read that join gets no answer.
const readTime = 2 * time.Second

// cause is why a chain stands still: what is the matter with the first join that does not merely
// wait for another.
type cause struct {
	join string
	// state follows the join's name in a sentence.
	state, remedy string
}

func joinBehind(r *facts, found *findings) {
	for _, s := range r.RoutedSources() {
		if s.Waiting == "" {
			continue
		}
		c, known := r.causes[s.Join]
		if !known {
			c = causeSeenBy(s)
		}
		way := ""
		if c.join != s.Join {
			way = ", through join " + s.Join + ","
		}
		*found = append(*found, status.Problem{
			Join: c.join, Remedy: c.remedy,
			Detail: fmt.Sprintf("source %s: later records and timeouts are held back%s because join %s %s", s.Name, way, c.join, c.state),
		})
	}
}

// causeSeenBy returns what a source can tell of the join that it waits for, without that join's report.
func causeSeenBy(s status.RouterSource) cause {
	return cause{s.Join, s.Waiting, "run its workers, and see worker status --join " + s.Join}
}

// findCauses returns a cause for each join that the reported join waits for.
func findCauses(ctx context.Context, s *store.Store, report *status.Report) map[string]cause {
	causes := map[string]cause{}
	for _, source := range report.RoutedSources() {
		if _, known := causes[source.Join]; source.Waiting != "" && !known {
			causes[source.Join] = firstCause(ctx, s, source)
		}
	}
	return causes
}

// firstCause follows a chain upstream from a source that waits, for as far as the joins can be
// read. Joins cannot form a cycle.
func firstCause(ctx context.Context, s *store.Store, waiting status.RouterSource) cause {
	other, report, err := readOther(ctx, s, waiting.Join)
	if err != nil {
		return causeSeenBy(waiting)
	}
	Diagnose(report, report.Time)
	if i := slices.IndexFunc(report.Problems, holdsRowsBack); i >= 0 {
		problem := report.Problems[i]
		return cause{report.Join, "is blocked: " + problem.Detail, "for join " + report.Join + ": " + problem.Remedy}
	}
	for _, source := range report.RoutedSources() {
		if source.Waiting != "" {
			return firstCause(ctx, other, source)
		}
	}
	if report.Phase != nil {
		return cause{report.Join, "is " + report.Phase.Name, "it goes on by itself; worker status --join " + report.Join + " shows how far it is"}
	}
	return causeSeenBy(waiting)
}

func readOther(ctx context.Context, s *store.Store, join string) (*store.Store, *status.Report, error) {
	ctx, cancel := context.WithTimeout(ctx, readTime)
	defer cancel()
	other, err := s.Other(ctx, join)
	if err != nil {
		return nil, nil, err
	}
	report, err := status.Collect(ctx, other)
	return other, report, err
}

// holdsRowsBack reports whether a problem keeps rows from being made. The forwarder's problems do not.
func holdsRowsBack(p status.Problem) bool {
	return p.Health == status.Blocked && p.Kind != targetBlockedKind && p.Kind != forwarderStoppedKind
}

const targetBlockedKind, forwarderStoppedKind = "target_blocked", "forwarder_stopped"
