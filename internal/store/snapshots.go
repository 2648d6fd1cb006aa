package store

import (
	"bufio"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"hash"
	"io"
	"iter"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/names"
)

// Snapshots are ordinary objects of the join's object store, but are written
// without the client's help. It would send up to 4000 chunks ahead, which a
// server refuses, and would give them a random subject, where those of an
// interrupted upload could never be found again.

// PutSnapshot stores what write writes, under a name never used before.
func (s *Shard) PutSnapshot(ctx context.Context, name string, write func(io.Writer) error) error {
	chunkSize := min(512<<10, int(s.store.JS.Conn().MaxPayload()))
	up := &upload{ctx: ctx, shard: s, chunkSize: chunkSize, digest: sha256.New()}
	up.info = jetstream.ObjectInfo{ObjectMeta: jetstream.ObjectMeta{Name: name}, Bucket: names.Bucket(s.name), NUID: name}
	chunks := bufio.NewWriterSize(up, chunkSize)
	err := write(chunks)
	if err == nil {
		err = chunks.Flush()
	}
	if err == nil {
		err = up.finish()
	}
	if err != nil {
		// A full store needs the room back at once. Failing that, pruning does it.
		_ = s.DeleteSnapshot(ctx, name)
		return fmt.Errorf("storing snapshot %s: %w", name, err)
	}
	return nil
}

type upload struct {
	ctx       context.Context
	shard     *Shard
	chunkSize int
	digest    hash.Hash
	info      jetstream.ObjectInfo
}

func (u *upload) Write(data []byte) (int, error) {
	for chunk := range slices.Chunk(data, u.chunkSize) {
		if _, err := u.shard.store.Publish(u.ctx, &nats.Msg{Subject: names.ObjectChunks(u.shard.name, u.info.NUID), Data: chunk}); err != nil {
			return 0, err
		}
		u.info.Chunks++
	}
	u.info.Size += uint64(len(data))
	return u.digest.Write(data)
}

func (u *upload) finish() error {
	u.info.Digest = jetstream.GetObjectDigestValue(u.digest)
	meta, err := json.Marshal(u.info)
	if err == nil {
		_, err = u.shard.store.Publish(u.ctx, &nats.Msg{Subject: names.ObjectMeta(u.shard.name, u.info.Name), Data: meta})
	}
	return err
}

// GetSnapshot has read read a snapshot. It returns ErrNotFound if there is
// none, and any failure to fetch it in place of what read makes of that.
func (s *Shard) GetSnapshot(ctx context.Context, name string, read func(io.Reader) error) error {
	stream := names.ObjectStream(s.name)
	meta, err := s.store.Last(ctx, stream, names.ObjectMeta(s.name, name))
	if err != nil {
		return err
	}
	var info jetstream.ObjectInfo
	if json.Unmarshal(meta.Data, &info) != nil || info.Deleted || info.NUID == "" {
		return ErrNotFound
	}
	next, stop := iter.Pull2(s.store.Scan(ctx, Span{stream, names.ObjectChunks(s.name, info.NUID), 1, meta.Seq}))
	defer stop()
	down := &download{next: next}
	if err := read(down); down.failure == nil {
		return err
	}
	return down.failure
}

type download struct {
	next    func() (*shardlog.Entry, error, bool)
	unread  []byte
	failure error
}

func (d *download) Read(into []byte) (int, error) {
	for len(d.unread) == 0 {
		chunk, err, more := d.next()
		if !more {
			return 0, io.EOF
		} else if err != nil {
			d.failure = err
			return 0, err
		}
		d.unread = chunk.Data
	}
	n := copy(into, d.unread)
	d.unread = d.unread[n:]
	return n, nil
}

// Snapshots returns the names of the shard's snapshots, whole or not, oldest first.
// With very many shards, the newest may be left out.
func (s *Shard) Snapshots(ctx context.Context) ([]string, error) {
	stored, err := s.store.objectSubjects(ctx)
	if err != nil {
		return nil, err
	}
	var found []string
	for subject := range stored {
		if name, own := names.SnapshotOn(s.name, s.number, subject); own {
			found = append(found, name)
		}
	}
	slices.Sort(found)
	return slices.Compact(found), nil
}

// objectList is the subjects of the object store, which can be listed only all together.
type objectList struct {
	mu       sync.Mutex
	subjects map[string]uint64
	fetched  time.Time
}

// objectSubjects lets very many shards share one listing, or their work would grow
// with the square of their number.
func (s *Store) objectSubjects(ctx context.Context) (map[string]uint64, error) {
	const manyShards, sharedFor = 32, 10 * time.Second
	list := &s.objects
	list.mu.Lock()
	defer list.mu.Unlock()
	if s.Spec.Shards <= manyShards || time.Since(list.fetched) > sharedFor {
		info, err := s.Info(ctx, names.ObjectStream(s.Spec.Name), jetstream.WithSubjectFilter(">"))
		if err != nil {
			return nil, err
		}
		list.subjects, list.fetched = info.State.Subjects, time.Now()
	}
	return list.subjects, nil
}

// DeleteSnapshot leaves nothing of a snapshot, not even a tombstone.
func (s *Shard) DeleteSnapshot(ctx context.Context, name string) error {
	stream := names.ObjectStream(s.name)
	if err := s.store.Purge(ctx, stream, jetstream.WithPurgeSubject(names.ObjectMeta(s.name, name))); err != nil {
		return err
	}
	return s.store.Purge(ctx, stream, jetstream.WithPurgeSubject(names.ObjectChunks(s.name, name)))
}
