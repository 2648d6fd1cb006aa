package plan

import (
	"fmt"
	"slices"

	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// windowNotes names the running values that a file adds, which the open windows lack.
func windowNotes(running, file *spec.Spec) (notes []string) {
	was, wasErr := record.NewReader(running)
	now, nowErr := record.NewReader(file)
	if wasErr != nil || nowErr != nil || was.Window() == nil || now.Window() == nil {
		return nil
	}
	for _, f := range now.Window().Folds {
		if slices.ContainsFunc(was.Window().Folds, func(kept *record.Fold) bool { return kept.Identity == f.Identity }) {
			continue
		}
		notes = append(notes, fmt.Sprintf("%s needs %s, which the open windows have not kept: in their rows, what is computed from it is null, "+
			"and if where reads it they become dead letters", f.Setting, spec.Shorten(f.String())))
	}
	return notes
}

// withoutUpdates returns settings by which each window gives one row, so that two files' rows can be paired.
func withoutUpdates(join *spec.Spec) *spec.Spec {
	final := *join
	final.Window.Updates = 0
	return &final
}
