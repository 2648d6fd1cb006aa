//go:build unix

package main

import (
	"context"
	"slices"
)

// stage is a rig whose workers are of several programs.
type stage struct {
	*rig
	ctx context.Context
}

func (s stage) running(p program) []*worker {
	return slices.DeleteFunc(slices.Clone(s.crew.workers), func(w *worker) bool { return w.program != p })
}

func (s stage) add(p program) error {
	s.crew.program = p
	_, err := s.crew.hire()
	return err
}
