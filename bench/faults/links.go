//go:build unix

package main

import (
	"context"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/bench/internal/cluster"
	"github.com/jetjoin/jetjoin/internal/ops/status"
)

// mirrorLag is ten of the mirror mode's timeouts.
const mirrorLag = 5 * time.Second

// createMirror makes the producers' stream on the leaf, and the mirror of it that
// the mirror mode reads.
func createMirror(ctx context.Context, hub jetstream.JetStream) error {
	// This goes over the link, so the mirror will not start by waiting to try again.
	leaf, err := jetstream.NewWithDomain(hub.Conn(), cluster.LeafDomain)
	if err != nil {
		return err
	}
	if _, err := createStream(ctx, leaf, jetstream.StreamConfig{Name: "ORIGIN", Subjects: []string{"own.>"}}); err != nil {
		return err
	}
	origin := &jetstream.StreamSource{Name: "ORIGIN", Domain: cluster.LeafDomain}
	_, err = createStream(ctx, hub, jetstream.StreamConfig{Name: "MIRROR", Mirror: origin})
	return err
}

// stallLink ends with all that the link has swallowed arriving late.
func (s strike) stallLink() error {
	defer s.leaf.Link.Hold(0)
	return s.blockLink()
}

// cutLink loses what is on its way, and lets the leaf's next tries fail.
func (s strike) cutLink() error {
	s.leaf.Link.Cut()
	defer s.leaf.Link.Cut()
	return s.blockLink()
}

// blockLink fails unless the join falls behind a load that goes on.
func (s strike) blockLink() error {
	s.leaf.Link.Hold(cluster.Requests | cluster.Replies)
	sleep(s.ctx, s.lasts/2)
	midway := int(s.flow.stored.Load())
	sleep(s.ctx, s.lasts/2)
	return s.watch(s.ctx, "the join has fallen behind", func(report *status.Report) error {
		if read(report.Totals) > midway {
			return final{fmt.Errorf("%d records are read, so some went round the link", read(report.Totals))}
		}
		if int(s.flow.stored.Load()) == midway {
			return fmt.Errorf("the load stands still at %d records", midway)
		}
		return nil
	})
}
