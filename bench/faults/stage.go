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

func (s stage) supplant(killed, by program) error {
	s.killAll(killed)
	return s.add(by)
}

func (s stage) killAll(p program) {
	for _, w := range s.running(p) {
		s.crew.kill(w)
	}
}

func (s stage) dismissAll(p program) error {
	for _, w := range s.running(p) {
		if err := s.crew.dismiss(s.ctx, w); err != nil {
			return err
		}
	}
	return nil
}
