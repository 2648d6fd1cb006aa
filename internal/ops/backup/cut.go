package backup

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/natsx"
)

var errOvertaken = errors.New("the join changed what the backup needed before that was copied")

// cut is the part of a backup that a restored join needs in order to go on: a state that a crash could have
// left. The cut is copied first, because the running join soon deletes the snapshots and log
// entries that the marks refer to.
//
// Whatever refers to something is read before that thing: the bucket, each mark and its
// snapshot, the logs, and then the streams that the router reads.
type cut struct {
	*copier
	shards []shardCut
	floors shardlog.Cursors // the highest that any shard's router bundle has
}

type shardCut struct {
	stored *shardlog.Entry // the mark as it is in the output; nil if the shard has not started
	mark   mark.Mark
	// retried and routed are the log sequences of the last bundles from worker retry and from the router. Each
	// bundle records how far its sender had come.
	retried, routed uint64
	base            uint64 // of the router's last bundle: see [shardlog.Label]
	cursors         shardlog.Cursors
}

func (c *cut) take(ctx context.Context) (err error) {
	m, shards := &c.manifest, c.store.Topology().Count()
	c.shards, m.Snapshots = make([]shardCut, shards), make([]snapshot, shards)
	if m.Keys, err = c.store.Bucket.LastingKeys(ctx); err != nil {
		return err
	}
	out, err := c.store.NATS.Stream(m.Output.Config.Name).Info(ctx)
	if err != nil {
		return err
	}
	m.Taken, m.Whole = out.TimeStamp.UTC(), out.State.LastSeq
	if err := each(ctx, len(m.Inputs), c.noteStart); err != nil {
		return err
	}
	if err := each(ctx, shards, c.copyState); err != nil {
		return err
	}
	if err := each(ctx, shards, c.noteRouter); err != nil {
		return err
	}
	c.findPlaces()
	if err := c.copyLogs(ctx); err != nil {
		return err
	}
	return each(ctx, len(m.Inputs)-shards, func(ctx context.Context, i int) error { return c.copyUnrouted(ctx, &m.Inputs[shards+i]) })
}

// noteStart records the first sequence that input stream i has as the cut begins. If the stream is a shard's
// log, it also records the sequence of the last bundle from worker retry.
func (c *cut) noteStart(ctx context.Context, i int) error {
	input := &c.manifest.Inputs[i]
	info, err := c.store.NATS.Stream(input.Config.Name).Info(ctx)
	if err != nil {
		return err
	}
	if input.First = max(info.State.FirstSeq, 1); i < len(c.shards) {
		_, c.shards[i].retried, err = c.store.Shard(i).LastBundle(ctx, shardlog.Retry)
	}
	return err
}

// copyState copies a shard's mark, its snapshot and the snapshot's files. If one is deleted meanwhile,
// copyState tries again with a later mark, which names a newer snapshot.
func (c *cut) copyState(ctx context.Context, n int) error {
	shard, name := &c.shards[n], c.manifest.Join
	for range tries {
		stored, err := c.store.NATS.Stream(names.OutStream(name)).Last(ctx, names.Mark(name, n))
		if errors.Is(err, natsx.ErrNotFound) {
			return nil
		} else if err != nil {
			return err
		}
		committed, err := mark.Decode(stored.Data)
		if err != nil {
			return fmt.Errorf("shard %d: %w", n, err)
		}
		shard.stored, shard.mark = &stored, *committed
		if c.manifest.Snapshots[n], err = c.copySnapshot(ctx, n, committed.Snapshot.Name); err != nil {
			return err
		}
		// A snapshot is deleted only after a mark has named another, so then the copy may be cut short.
		if replaced, err := c.isReplaced(ctx, n); err != nil {
			return err
		} else if replaced {
			continue
		}
		if err := c.copyFiles(ctx, n, &c.manifest.Snapshots[n]); !errors.Is(err, errFileLost) {
			return err
		}
		c.manifest.Snapshots[n] = snapshot{} // it is of no more use than a missing one
		if replaced, err := c.isReplaced(ctx, n); err != nil || !replaced {
			return err
		}
	}
	return fmt.Errorf("shard %d replaced its snapshot %d times while that was being copied: run the backup nearer to the server", n, tries)
}

// isReplaced reports whether a shard's mark now names another snapshot than the copied mark does.
func (c *cut) isReplaced(ctx context.Context, n int) (bool, error) {
	now, _, err := c.store.Output.Mark(ctx, n)
	return err == nil && now.Snapshot != c.shards[n].mark.Snapshot, err
}

// copySnapshot copies a shard's snapshot. A missing snapshot is no error here: verifying the
// backup finds out whether the shard needs it.
func (c *cut) copySnapshot(ctx context.Context, n int, name string) (snapshot, error) {
	if name == "" {
		return snapshot{}, nil
	}
	f, err := writeFile(c.dir, fmt.Sprintf("snapshot-%d.s2", n), func(w io.Writer) error {
		return c.store.Shard(n).GetSnapshot(ctx, name, func(r io.Reader) error {
			_, err := io.Copy(struct{ io.Writer }{w}, r)
			return err
		})
	})
	if errors.Is(err, natsx.ErrNotFound) {
		return snapshot{}, nil
	}
	return snapshot{Name: name, File: f}, err
}
