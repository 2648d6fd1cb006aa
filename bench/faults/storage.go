//go:build unix

package main

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/jetjoin/jetjoin/bench/internal/cluster"
	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/ops/status"
)

func (s strike) fillAccount() error { return s.whileFull(accountLimit, nil) }

func (s strike) fillServer() error { return s.whileFull(serverLimit, nil) }

// fillAndKill leaves a torn commit to a worker that did not send it.
func (s strike) fillAndKill() error {
	return s.whileFull([]limit{accountLimit, serverLimit}[s.luck%2], s.killAndReplace)
}

var errNoTear = errors.New("no commit was torn")

// whileFull keeps the storage at a limit for a while, with a mishap unless nil. Tearing a commit takes luck, so
// it has a few tries.
func (s strike) whileFull(l limit, mishap func() error) (err error) {
	for range 3 {
		if err = s.fill(l, mishap); !errors.Is(err, errNoTear) {
			break
		}
	}
	return err
}

func (s strike) fill(l limit, mishap func() error) error {
	var login []nats.Option
	if l == serverLimit {
		login = append(login, nats.UserInfo(cluster.Neighbour, cluster.Neighbour))
	}
	js, err := dial(s.direct(), "", login...)
	if err != nil {
		return err
	}
	defer js.Conn().Close()
	h, err := newHog(s.ctx, js, l, s.site.servers)
	if err != nil {
		return err
	}

	s.flow.expectRefusals(2 * patience)
	if s.site.servers == 1 {
		err = s.tear(h)
	} else {
		err = h.fillRoughly(s.ctx)
	}
	if err == nil && mishap != nil {
		err = mishap()
	}
	if errors.Is(err, errNoTear) {
		return cmp.Or(h.leave(s.ctx), err)
	} else if err != nil {
		return err
	}
	s.wait()
	if err := h.leave(s.ctx); err != nil {
		return err
	}
	s.flow.expectRefusals(election) // the other servers learn of the room late
	return nil
}

// tear fills one server's storage so that a commit stops half-way. It holds
// the commits back meanwhile, and lets them loose on less room than they need.
func (s strike) tear(h *hog) error {
	if err := h.storeCrumbs(s.ctx, rand.New(rand.NewPCG(uint64(s.luck), 0))); err != nil {
		return err
	}
	var router string
	err := s.await(s.ctx, "there are rows", func(report *status.Report) bool {
		if report.Router != nil {
			router = report.Router.Owner
		}
		return report.Rows > 0
	})
	if err != nil {
		return err
	}
	hold := func(directions cluster.Direction) {
		for _, w := range s.crew.workers {
			if w.id != router { // or the others would have nothing to commit
				w.proxy.Hold(directions)
			}
		}
	}
	hold(cluster.Requests)
	sleep(s.ctx, brief/2)
	if err := errors.Join(h.fillExactly(s.ctx), h.dropCrumb(s.ctx)); err != nil {
		return err
	}
	hold(0)
	for {
		if torn, err := s.torn(); torn || err != nil {
			return err
		}
		if err := h.dropCrumb(s.ctx); err != nil {
			return fmt.Errorf("%w: %w", errNoTear, err)
		}
	}
}

// torn reports whether some shard's output soon stays ahead of the shard's mark. A commit in steps is ahead
// only for a moment, unless it is torn.
func (s strike) torn() (bool, error) {
	const looks, pause = 3, 30 * time.Millisecond
	before := make([]mark.Position, s.store.Spec.Shards)
	wasAhead := make([]bool, len(before))
	for range looks {
		sleep(s.ctx, pause)
		for shard := range before {
			m, seq, err := s.store.Output.Mark(s.ctx, shard)
			if err != nil {
				return false, err
			}
			torn := m.Torn.At(seq)
			if err := s.store.Output.CountTorn(s.ctx, shard, &torn); err != nil && !errors.Is(err, natsx.ErrConflict) {
				return false, err
			}
			ahead := torn.Count() > 0
			if ahead && wasAhead[shard] && m.Position == before[shard] {
				return true, nil
			}
			before[shard], wasAhead[shard] = m.Position, ahead
		}
	}
	return false, nil
}
