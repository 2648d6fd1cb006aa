package backup

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/replay"
	"github.com/jetjoin/jetjoin/internal/spill"
)

// coldSuffix ends the name of a copy of a file of cold state. Such a file is compressed already, and is copied as it is.
const coldSuffix = ".cold"

// coldFile is a file that a snapshot lists.
type coldFile struct {
	Name      string `json:"name"` // in the object store
	ChunkSize int64  `json:"chunk"`
	Copy      file   `json:"copy"`
}

// errFileLost says that the object store no longer has a file as it was written.
var errFileLost = errors.New("a file of the snapshot is lost")

// copyFiles copies the files that a copied snapshot lists, oldest first since those are the first to be deleted. It
// keeps what earlier tries have copied, and so catches up with an owner who keeps replacing the snapshot.
func (c *copier) copyFiles(ctx context.Context, shard int, s *snapshot) error {
	if s.Name == "" {
		return nil
	}
	var listing spill.Listing
	// A snapshot that cannot be read lists nothing. Verifying the backup finds out whether the shard needs it.
	_ = s.File.read(c.dir, func(r io.Reader) (err error) {
		_, listing, err = replay.ReadHead(bufio.NewReader(r))
		return err
	})
	slices.SortFunc(listing, func(a, b spill.ListedFile) int { return strings.Compare(a.Name, b.Name) })
	for _, listed := range listing {
		copied, done := c.coldFiles.Load(listed.Name)
		if !done {
			f, err := c.copyFile(ctx, shard, &listed)
			if err != nil {
				return err
			}
			copied = coldFile{listed.Name, listed.ChunkSize, f}
			c.coldFiles.Store(listed.Name, copied)
		}
		s.Cold = append(s.Cold, copied.(coldFile))
	}
	return nil
}

func (c *copier) copyFile(ctx context.Context, shard int, listed *spill.ListedFile) (file, error) {
	if strings.ContainsAny(listed.Name, `/\`) {
		return file{}, errFileLost
	}
	return writePlainFile(c.dir, listed.Name+coldSuffix, func(w io.Writer) error {
		for n := range listed.Sums {
			chunk, err := c.store.Shard(shard).GetChunk(ctx, listed.Name, n)
			if errors.Is(err, natsx.ErrNotFound) || err == nil && !listed.Matches(n, chunk) {
				return errFileLost
			} else if err != nil {
				return err
			}
			if _, err := w.Write(chunk); err != nil {
				return err
			}
			c.progress.Step()
		}
		return nil
	})
}

func (f coldFile) chunks() int { return int((f.Copy.Size + f.ChunkSize - 1) / max(f.ChunkSize, 1)) }

// chunk reads the nth chunk of the copy.
func (f coldFile) chunk(dir *os.Root, n int) ([]byte, error) {
	r, err := dir.Open(f.Copy.Name)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	return io.ReadAll(io.NewSectionReader(r, int64(n)*f.ChunkSize, f.ChunkSize))
}

func (r *restorer) putFile(ctx context.Context, shard int, f coldFile) error {
	return r.to.Shard(shard).PutFile(ctx, f.Name, func(yield func([]byte, error) bool) {
		for n := 0; n < f.chunks() && yield(f.chunk(r.dir, n)); n++ {
			r.progress.Step()
		}
	})
}

// ChunkSize is for what a replay of the backup spills, which is never stored.
func (copiedShard) ChunkSize() int64 { return 256 << 10 }

func (s copiedShard) GetChunk(_ context.Context, name string, n int) ([]byte, error) {
	for _, f := range s.backup.manifest.Snapshots[s.number].Cold {
		if f.Name == name {
			return f.chunk(s.backup.dir, n)
		}
	}
	return nil, natsx.ErrNotFound
}
