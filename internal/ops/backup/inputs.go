package backup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"

	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// This file copies the input that a cut needs: the ends of the logs, and of the streams that from.create made.

func (c *cut) noteRouter(ctx context.Context, n int) error {
	shard := &c.shards[n]
	label, seq, err := c.store.Shard(n).LastBundle(ctx, shardlog.Router)
	if _, _, isChild := c.store.Topology().Parent(n); isChild && !c.store.Spec.Routed() && err == nil {
		_, seq, err = c.store.Shard(n).LastBundle(ctx, shardlog.Passed) // whose cursor the parent needs
	}
	shard.routed, shard.base, shard.cursors = seq, label.Base, shardlog.Cursors{}
	maps.Copy(shard.cursors, shard.mark.Routed)
	maps.Copy(shard.cursors, label.Cursors)
	return err
}

// findPlaces works out how far the router had come.
func (c *cut) findPlaces() {
	c.floors, c.manifest.Places = shardlog.Cursors{}, nil
	all, furthest := make([]shardlog.Cursors, len(c.shards)), shardlog.Cursors{}
	for n, shard := range c.shards {
		all[n] = shard.cursors
		for source, cursor := range shard.cursors {
			if c.floors[source].Before(floorOf(cursor)) {
				c.floors[source] = floorOf(cursor)
			}
			if furthest[source].Before(cursor) {
				furthest[source] = cursor
			}
		}
	}
	for _, origin := range c.store.StreamsRead() {
		input := spec.Input(c.store.Spec, origin.Input)
		p := place{origin.Stream, shardlog.SentTo(all, origin.CursorName, origin.Start), furthest[origin.CursorName]}
		if input.From.Join != "" {
			p = place{Stream: origin.Stream}
			for cursor := range furthest.Of(input.Name) {
				p.Furthest.Seq = max(p.Furthest.Seq, cursor.Seq)
			}
		}
		c.manifest.Places = append(c.manifest.Places, p)
	}
}

// floorOf returns c's floor as a cursor of its own, with c's generation. So two floors can be compared even if
// a table was loaded again between them, or a stream has gone back.
func floorOf(c shardlog.Cursor) shardlog.Cursor {
	return shardlog.Cursor{Load: c.Load, Rewinds: c.Rewinds, Seq: c.Floor}
}

var errPastCut = errors.New("the entry is past the cut")

// copyLog copies a log from its snapshot or its last bundles, whichever is earlier.
func (c *cut) copyLog(ctx context.Context, n int) error {
	shard := &c.shards[n]
	needed := min(shard.mark.Snapshot.Seq+1, cmp.Or(shard.retried, natsx.Forever), cmp.Or(shard.base, shard.routed, natsx.Forever))
	if c.manifest.Snapshots[n].Name == "" {
		needed = 1
	}
	routed, retried := shardlog.Router.Subject(c.manifest.Join, n), shardlog.Retry.Subject(c.manifest.Join, n)
	return c.copyTail(ctx, &c.manifest.Inputs[n], needed, func(e *shardlog.Entry) error {
		switch {
		case e.Subject == retried && e.Seq > shard.retried:
			return errOvertaken // it may speak of dead letters that lie past the marks
		case e.Subject == routed && e.Seq > shard.routed && c.raisesFloor(e):
			return errPastCut
		}
		return nil
	})
}

// raisesFloor reports whether a bundle has a higher floor than the cut recorded. A floor claims that every
// shard has been sent its records up to that sequence. The copies of the other shards' logs may lack those
// records, so such a bundle must stay out of the backup.
func (c *cut) raisesFloor(bundle *shardlog.Entry) bool {
	label, _, _ := shardlog.ReadLabel(bundle.Data) // one that cannot be read vouches for nothing
	for source, cursor := range label.Cursors {
		if c.floors[source].Before(floorOf(cursor)) {
			return true
		}
	}
	return false
}

func (c *cut) copyUnrouted(ctx context.Context, input *stream) error {
	needed := natsx.Forever
	for _, p := range c.manifest.Places {
		if p.Stream == input.Config.Name {
			needed = min(needed, p.Next)
		}
	}
	return c.copyTail(ctx, input, needed, func(*shardlog.Entry) error { return nil })
}

// copyTail copies a stream from a sequence to its end, or until admit says errPastCut.
func (c *cut) copyTail(ctx context.Context, input *stream, needed uint64, admit func(*shardlog.Entry) error) error {
	name := input.Config.Name
	info, err := c.store.NATS.Stream(name).Info(ctx)
	if err != nil {
		return err
	}
	input.Last = info.State.LastSeq
	input.First = min(max(input.First, needed), input.Last+1)
	input.Files, err = writeMessages(c.dir, name+".tail.s2", func(yield func(*shardlog.Entry, error) bool) {
		for e, err := range c.scan(ctx, name, input.First, input.Last) {
			if err == nil {
				err = admit(e)
			}
			if errors.Is(err, errPastCut) {
				input.Last = e.Seq - 1
				return
			} else if !yield(e, err) {
				return
			}
		}
	})
	if err != nil {
		return err
	}
	if first, err := c.firstWhole(ctx, name, input.Files, input.First, input.Last); err != nil || first == input.First {
		return err
	}
	return fmt.Errorf("stream %s: %w", name, errOvertaken)
}

// firstWhole returns the first sequence from which a copy of the range from..to is sure to be complete. That
// is later than from if the live stream was trimmed during the copying.
func (c *cut) firstWhole(ctx context.Context, name string, copied []file, from, to uint64) (uint64, error) {
	if from > to || len(copied) > 0 && copied[0].Messages == to+1-from {
		return from, nil
	}
	info, err := c.store.NATS.Stream(name).Info(ctx)
	if err != nil {
		return 0, err
	}
	return min(max(info.State.FirstSeq, from), to+1), nil
}

func (c *copier) scan(ctx context.Context, name string, from, to uint64) entries {
	return func(yield func(*shardlog.Entry, error) bool) {
		for e, err := range c.store.NATS.Scan(ctx, natsx.Span{Stream: name, Filter: ">", From: from, To: to}) {
			if c.progress.Step(); !yield(e, err) {
				return
			}
		}
	}
}
