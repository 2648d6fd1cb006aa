package backup

import (
	"context"
	"io"

	"github.com/jetjoin/jetjoin/internal/format/bucket"
	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/natsx"
)

// copiedShard is a shard in a backup, as a [replay.Storage].
type copiedShard struct {
	backup  *Backup
	number  int
	mark    *shardlog.Entry
	bundles map[shardlog.Kind][]shardlog.Entry // of each kind that NextBundle has been asked for
}

func (s copiedShard) log() stream { return s.backup.manifest.Inputs[s.number] }

func (s copiedShard) State(context.Context) (bucket.ShardState, error) {
	if _, started := s.backup.manifest.Keys[names.ShardKey(s.number)]; !started {
		return bucket.ShardState{}, natsx.ErrNotFound
	}
	return bucket.ShardState{}, nil
}

func (s copiedShard) Mark(context.Context) (*mark.Mark, uint64, error) {
	if s.mark == nil {
		return nil, 0, natsx.ErrNotFound
	}
	m, err := mark.Decode(s.mark.Data)
	return m, s.mark.Seq, err
}

func (s copiedShard) Bounds(context.Context) (natsx.Bounds, error) {
	return natsx.Bounds{First: s.log().First, Last: s.log().Last}, nil
}

func (s copiedShard) Scan(_ context.Context, from, to uint64) entries {
	return s.log().scan(s.backup.dir, from, to)
}

func (s copiedShard) Next(ctx context.Context, seq uint64) (shardlog.Entry, error) {
	for e, err := range s.Scan(ctx, seq, natsx.Forever) {
		if err != nil {
			return shardlog.Entry{}, err
		}
		return *e, nil
	}
	return shardlog.Entry{}, natsx.ErrNotFound
}

// NextBundle reads the log's files only once, because they can be read only from their start.
func (s copiedShard) NextBundle(ctx context.Context, kind shardlog.Kind, seq uint64) (shardlog.Entry, error) {
	if _, read := s.bundles[kind]; !read {
		s.bundles[kind] = nil
		for e, err := range s.Scan(ctx, seq, natsx.Forever) {
			if err != nil {
				return shardlog.Entry{}, err
			} else if kind.Of(e) {
				s.bundles[kind] = append(s.bundles[kind], *e)
			}
		}
	}
	for ; len(s.bundles[kind]) > 0; s.bundles[kind] = s.bundles[kind][1:] { // a replay never goes back
		if next := s.bundles[kind][0]; next.Seq >= seq {
			return next, nil
		}
	}
	return shardlog.Entry{}, natsx.ErrNotFound
}

func (s copiedShard) GetSnapshot(_ context.Context, name string, read func(io.Reader) error) error {
	if copied := s.backup.manifest.Snapshots[s.number]; copied.Name == name {
		return copied.File.read(s.backup.dir, read)
	}
	return natsx.ErrNotFound
}
