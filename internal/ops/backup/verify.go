package backup

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/jetjoin/jetjoin/internal/format/bucket"
	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/replay"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/store/output"
)

// Backup is a backup that has been verified.
type Backup struct {
	dir      *os.Root
	manifest *manifest
	join     *spec.Spec

	waiting, rows, letters uint64
}

// Open verifies the backup in a directory. It needs no server.
func Open(ctx context.Context, path string) (*Backup, error) {
	dir, err := os.OpenRoot(path)
	if err != nil {
		return nil, err
	}
	var b *Backup
	m, err := readManifest(dir)
	if err == nil {
		b, err = verify(ctx, dir, m)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s cannot be restored: %w", path, err), dir.Close())
	}
	return b, nil
}

// Close lets go of the directory.
func (b *Backup) Close() error { return b.dir.Close() }

// verify checks every file of a backup. It then does for each shard what the shard's next owner
// would do: it replays the log from the snapshot, and compares the result with the mark.
func verify(ctx context.Context, dir *os.Root, m *manifest) (*Backup, error) {
	settings, err := bucket.DecodeSettings(m.Join, m.Keys[names.SettingsKey])
	if err != nil {
		return nil, err
	}
	b := &Backup{dir: dir, manifest: m, join: settings.Spec}
	if b.join.Name != m.Join || len(m.Snapshots) != b.join.Shards || len(m.Inputs) < b.join.Shards {
		return nil, fmt.Errorf("%s does not agree with the settings in it", manifestName)
	}
	files := m.files()
	if err := each(ctx, len(files), func(ctx context.Context, i int) error { return errors.Join(ctx.Err(), files[i].check(dir)) }); err != nil {
		return nil, err
	}
	marks, err := b.readOutput(ctx)
	if err != nil {
		return nil, err
	}
	for n := range b.join.Shards {
		committed, err := checkShard(ctx, replay.Shard{Spec: b.join, Number: n, Storage: copiedShard{backup: b, number: n, mark: marks[names.Mark(m.Join, n)], bundles: map[shardlog.Kind][]shardlog.Entry{}}})
		if err != nil {
			return nil, err
		} else if committed != nil {
			b.waiting += uint64(committed.Held)
		}
	}
	return b, nil
}

// checkShard replays a shard that has no owner. It reads only those parts of the snapshot's files that the replay
// needs: each chunk was checked as it was copied, and the backup's checksums cover the copies.
func checkShard(ctx context.Context, s replay.Shard) (*mark.Mark, error) {
	committed, _, err := s.Committed(ctx)
	if committed != nil {
		var p *replay.Player
		p, err = s.PlayUpTo(ctx, committed, committed.LastBegun())
		p.Close()
	}
	if _, damaged := errors.AsType[*replay.Damage](err); damaged {
		return nil, fmt.Errorf("shard %d is damaged, which worker resume mends on a live join: %w", s.Number, err)
	} else if err != nil {
		return nil, fmt.Errorf("shard %d: %w", s.Number, err)
	}
	return committed, ctx.Err()
}

// readOutput counts the rows and dead letters, and returns the marks by subject.
func (b *Backup) readOutput(ctx context.Context) (map[string]*shardlog.Entry, error) {
	marks, name := map[string]*shardlog.Entry{}, b.join.Name
	for e, err := range b.manifest.Output.scan(b.dir, 1, natsx.Forever) {
		if err := errors.Join(err, ctx.Err()); err != nil {
			return nil, err
		}
		switch n, _ := names.ShardOf(name, e.Subject); {
		case e.Subject == names.Out(name, n):
			b.rows += output.Lines(e.Data)
		case names.IsDead(name, e.Subject):
			b.letters++
		case e.Subject == names.Mark(name, n):
			marks[e.Subject] = e
		}
	}
	return marks, nil
}
