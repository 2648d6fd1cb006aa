//go:build unix

package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/jetjoin/jetjoin/bench/internal/cluster"
	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/ops/status"
)

func (s strike) fillAccount() error { return s.whileFull(accountLimit, nil) }

func (s strike) fillServer() error { return s.whileFull(serverLimit, nil) }

// fillAndKill leaves a torn commit to a worker that did not send it.
func (s strike) fillAndKill() error {
	return s.whileFull([]limit{accountLimit, serverLimit}[s.luck%2], s.killAndReplace)
}

// whileFull keeps the storage at a limit for a while, with a mishap unless nil.
func (s strike) whileFull(l limit, mishap func() error) error {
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
	if err != nil {
		return err
	}
	s.wait()
	if err := h.leave(s.ctx); err != nil {
		return err
	}
	s.flow.expectRefusals(election) // the other servers learn of the room late
	return nil
}

// tear fills one server's storage so that a commit stops in mid-batch. It holds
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
			return fmt.Errorf("no commit was torn: %w", err)
		}
	}
}

// torn reports whether the output soon stays without a mark at its end, where
// every whole commit has one.
func (s strike) torn() (bool, error) {
	const looks, pause = 5, 20 * time.Millisecond
	name := s.store.Spec.Name
	var before uint64
	for range looks {
		sleep(s.ctx, pause)
		last, err := s.store.NATS.Stream(names.OutStream(name)).Last(s.ctx, names.Own(name)+">")
		if err != nil {
			return false, err
		}
		if last.Seq == before && !strings.HasPrefix(last.Subject, strings.TrimSuffix(names.Marks(name), ">")) {
			return true, nil
		}
		before = last.Seq
	}
	return false, nil
}
