// Package apply makes the changes to a running join that someone must ask for.
package apply

import (
	"context"
	"fmt"
	"slices"

	"github.com/jetjoin/jetjoin/internal/store"
)

// outcome has a sentence for each change that was made, for each that waits to be
// confirmed, and for whatever else there is to know.
type outcome struct{ done, asked, notes []string }

// Run applies the streams' settings and raises the join to the newest rules. What cannot
// be undone it does only if confirmed. It returns what it did, or would do.
func Run(ctx context.Context, s *store.Store, confirmed bool) (lines []string, _ error) {
	rules, err := currentRules(ctx, s)
	if err != nil {
		return nil, err
	}
	first, err := streams(ctx, s, confirmed)
	if err != nil {
		return nil, err
	}
	second, err := raise(ctx, s, rules, confirmed)
	done, asked := slices.Concat(first.done, second.done), slices.Concat(first.asked, second.asked)
	switch lines = slices.Concat(done, second.notes, asked); {
	case err != nil:
	case len(lines) == 0:
		lines = []string{fmt.Sprintf("join %s has the newest rules, %d, and its streams agree with the file: there is nothing to apply", s.Spec.Name, rules.Version)}
	case len(asked) > 0 && len(done) == 0:
		lines = append(lines, "nothing was changed: add --yes to do it")
	case len(asked) > 0:
		lines = append(lines, "what cannot be undone was left: add --yes to do it")
	}
	return lines, err
}
