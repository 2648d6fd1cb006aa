package shard

import (
	"context"
	"log/slog"
	"slices"
	"sync"

	"github.com/jetjoin/jetjoin/internal/names"
)

// A snapshot lists only files that the snapshot before it lists, and new files that bear its own name. Names
// rise with each owner and each snapshot. So once a snapshot is committed, no later one can list an older
// file that it does not, and deleting such a file is safe even for an owner that has since been replaced.

// pruner deletes what the shard's committed snapshot has made needless. It works in the background, since
// a server takes a while to delete a large file.
type pruner struct {
	shard   Shard
	logger  *slog.Logger
	working sync.WaitGroup

	// These belong to the work in the background, while there is any.
	committed storedSnapshot
	searched  bool // no failed snapshot and no earlier owner has left a snapshot
}

func (p *pruner) wait() { p.working.Wait() }

// replace begins to delete the previous snapshot, and the files that named does not list. A committed mark must
// name that snapshot. The first call also deletes the snapshots that earlier owners left. Finding those means
// listing the snapshots of every shard, so it is not done each time.
func (p *pruner) replace(ctx context.Context, named storedSnapshot) {
	p.wait()
	previous := p.committed
	p.committed = named
	p.working.Go(func() {
		var err error
		if previous.Name != "" {
			err = p.shard.Storage.DeleteSnapshot(ctx, previous.Name)
		}
		switch {
		case err != nil:
		case !p.searched:
			err = p.shard.prune(ctx, named)
		case len(previous.files)+len(named.files) > 0:
			err = p.shard.pruneFiles(ctx, named.Name, named.files)
		}
		if p.searched = err == nil; err != nil {
			p.logger.Warn("cannot delete old snapshots", "error", err)
		}
	})
}

// searchAgain has the next replace look for what a failed snapshot has left.
func (p *pruner) searchAgain() {
	p.wait()
	p.searched = false
}

// makeRoom begins to delete the files of snapshots that were never committed, up to the named one. A crash
// in mid-upload may have left enough of them to keep every later snapshot out of a small object store.
func (p *pruner) makeRoom(ctx context.Context, upTo string) {
	p.wait()
	p.working.Go(func() { _ = p.shard.pruneFiles(ctx, upTo, p.committed.files) }) // the next failure tries again
}

// prune deletes the shard's snapshots that are older than named, and their files. A committed mark must refer to named.
func (s Shard) prune(ctx context.Context, named storedSnapshot) error {
	stored, err := s.Storage.Snapshots(ctx)
	for _, name := range stored {
		if err == nil && name < named.Name {
			err = s.Storage.DeleteSnapshot(ctx, name)
		}
	}
	if err != nil {
		return err
	}
	return s.pruneFiles(ctx, named.Name, named.files)
}

// pruneFiles deletes the files of the snapshots up to and including one, except for those to keep.
func (s Shard) pruneFiles(ctx context.Context, upTo string, keep []string) error {
	stored, err := s.Storage.Files(ctx)
	if err != nil {
		return err
	}
	return s.deleteFiles(ctx, slices.DeleteFunc(stored, func(file string) bool {
		return names.FirstToList(file) > upTo || slices.Contains(keep, file)
	}))
}

func (s Shard) deleteFiles(ctx context.Context, files []string) error {
	for _, file := range files {
		if err := s.Storage.DeleteFile(ctx, file); err != nil {
			return err
		}
	}
	return nil
}
