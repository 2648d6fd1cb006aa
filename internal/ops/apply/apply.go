// Package apply makes the changes to a running join that someone must ask for.
package apply

import (
	"context"
	"fmt"
	"slices"

	"github.com/jetjoin/jetjoin/internal/store"
)

// outcome has a sentence for each change that was made, and for each that waits to be confirmed.
type outcome struct{ done, asked []string }

// Run applies the streams' settings. What cannot be undone it does only if confirmed.
// It returns what it did, or would do.
func Run(ctx context.Context, s *store.Store, confirmed bool) (lines []string, _ error) {
	result, err := streams(ctx, s, confirmed)
	if err != nil {
		return nil, err
	}
	switch lines = slices.Concat(result.done, result.asked); {
	case len(lines) == 0:
		lines = []string{fmt.Sprintf("the streams of join %s agree with the file: there is nothing to apply", s.Spec.Name)}
	case len(result.asked) > 0 && len(result.done) == 0:
		lines = append(lines, "nothing was changed: add --yes to do it")
	case len(result.asked) > 0:
		lines = append(lines, "what cannot be undone was left: add --yes to do it")
	}
	return lines, nil
}
