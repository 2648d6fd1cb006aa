//go:build unix

package main

import (
	"context"
	"syscall"
	"time"

	"github.com/jetjoin/jetjoin/bench/internal/cluster"
)

// strike is one occurrence of a fault.
type strike struct {
	*rig
	ctx   context.Context
	lasts time.Duration
	// luck picks the victim.
	luck int
}

func (s strike) victim() *worker { return s.crew.workers[s.luck%len(s.crew.workers)] }

func (s strike) wait() { sleep(s.ctx, s.lasts) }

func (s strike) freeze() error {
	s.victim().Signal(syscall.SIGSTOP)
	s.wait()
	s.victim().Signal(syscall.SIGCONT)
	return nil
}

func (s strike) kill() error {
	s.crew.kill(s.victim())
	return s.replace()
}

func (s strike) killEveryone() error {
	n := len(s.crew.workers)
	s.crew.close()
	s.wait()
	return s.crew.scale(s.ctx, n)
}

func (s strike) killAndReplace() error {
	s.crew.kill(s.victim())
	_, err := s.crew.hire()
	return err
}

func (s strike) killMidway() error {
	s.victim().Signal(syscall.SIGTERM)
	sleep(s.ctx, time.Duration(s.luck)%(30*time.Millisecond))
	return s.killAndReplace()
}

func (s strike) terminate() error {
	if err := s.crew.dismiss(s.ctx, s.victim()); err != nil {
		return err
	}
	return s.replace()
}

func (s strike) replace() error {
	s.wait()
	_, err := s.crew.hire()
	return err
}

func (s strike) scale() error {
	for _, n := range []int{1, 5} {
		if err := s.crew.scale(s.ctx, n); err != nil {
			return err
		}
		sleep(s.ctx, s.lasts/2)
	}
	return s.crew.scale(s.ctx, 2)
}

func (s strike) cutAll() error {
	s.feederProxy.Cut()
	for _, w := range s.crew.workers {
		w.proxy.Cut()
	}
	return nil
}

// blackHole ends with the worker's last commits arriving, long after their time.
func (s strike) blackHole() error {
	s.victim().proxy.Hold(cluster.Requests | cluster.Replies)
	s.wait()
	s.victim().proxy.Hold(0)
	return nil
}

func (s strike) deafenWorker() error { return s.deafen(s.victim().proxy) }

func (s strike) deafenFeeder() error { return s.deafen(s.feederProxy) }

// deafen leaves a client not knowing that its writes were stored.
func (s strike) deafen(proxy *cluster.Proxy) error {
	proxy.Hold(cluster.Replies)
	s.wait()
	proxy.Cut()
	return nil
}
