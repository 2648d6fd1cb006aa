//go:build unix

package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/jetjoin/jetjoin/bench/internal/cluster"
	"github.com/jetjoin/jetjoin/internal/worker/fleet"
)

// How long a fault lasts.
const (
	brief = fleet.LeaseTime / 4
	long  = fleet.LeaseTime * 3 / 2
	// election is about how long a silent leader goes unreplaced.
	election = 7 * time.Second
)

// fault is one kind of harm. It is healed by the time inject returns.
type fault struct {
	name   string
	lasts  time.Duration
	inject func(strike) error
}

// strike is one occurrence of a fault.
type strike struct {
	*rig
	ctx   context.Context
	lasts time.Duration
	// luck picks the victim.
	luck int
}

var (
	longFreeze = fault{"freeze a worker for longer than a lease", long, strike.freeze}

	mishaps = []fault{
		longFreeze,
		{"freeze a worker for less than a lease", brief, strike.freeze},
		{"SIGKILL a worker and replace it at once", fleet.LeaseTime, strike.killAndReplace},
		{"SIGKILL a worker while it hands over", fleet.LeaseTime, strike.killMidway},
		{"SIGKILL a worker and leave its shards to the rest", long, strike.kill},
		{"SIGTERM a worker", brief, strike.terminate},
		{"scale 1 → 5 → 2", 2 * brief, strike.scale},
		{"cut every connection", 0, strike.cutAll},
		{"black-hole a worker", long, strike.blackHole},
		{"lose a worker's replies", brief, strike.deafenWorker},
		{"lose the feeder's replies", brief, strike.deafenFeeder},
	}
	outages = []fault{
		{"SIGKILL the server that leads a stream", brief, strike.killLeader},
		{"freeze the server that leads a stream", election, strike.freezeLeader},
		{"restart every server", 0, strike.restartServers},
	}
)

// deck is the kinds of fault that a run draws from.
type deck struct{ mishaps, outages []fault }

// newDeck has the kinds with some text in their names.
func newDeck(text string) (deck, error) {
	other := func(f fault) bool { return !strings.Contains(f.name, text) }
	d := deck{slices.DeleteFunc(slices.Clone(mishaps), other), slices.DeleteFunc(slices.Clone(outages), other)}
	if len(d.mishaps)+len(d.outages) == 0 {
		return d, fmt.Errorf("no fault has %q in its name", text)
	}
	return d, nil
}

// deal returns n faults, starting with one of each kind. After that an outage
// comes a third as often as the others, because each costs an election.
func (d deck) deal(n int, random *rand.Rand) (dealt []fault) {
	for hand := 0; len(dealt) < n; hand++ {
		kinds := d.mishaps
		if hand%3 == 0 {
			kinds = slices.Concat(kinds, d.outages)
		}
		for _, i := range random.Perm(len(kinds)) {
			dealt = append(dealt, kinds[i])
		}
	}
	return dealt[:n]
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
