// Package snapshots keeps the shards' snapshots in the join's object store.
//
// Snapshots are ordinary objects, but are written without the official client's help. That
// client would send up to 4000 chunks ahead, which a server refuses. It would also give them
// a random subject, where the chunks of an interrupted upload could never be found again.
package snapshots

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
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/store/catalog"
)

// Objects is a join's object store.
type Objects struct {
	join *catalog.Join
	list objectList
}

// New returns a join's object store.
func New(join *catalog.Join) *Objects { return &Objects{join: join} }

// Shard is the snapshots of one shard.
type Shard struct {
	all    *Objects
	join   *catalog.Join
	number int
}

// Of returns the snapshots of a shard.
func (s *Objects) Of(shard int) *Shard { return &Shard{s, s.join, shard} }

// PutSnapshot stores what write writes, under a name never used before.
func (s *Shard) PutSnapshot(ctx context.Context, name string, write func(io.Writer) error) error {
	chunkSize := min(512<<10, int(s.join.NATS.MaxPayload()))
	up := &upload{ctx: ctx, shard: s, chunkSize: chunkSize, digest: sha256.New()}
	up.info = jetstream.ObjectInfo{ObjectMeta: jetstream.ObjectMeta{Name: name}, Bucket: names.Bucket(s.join.Spec.Name), NUID: name}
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
		if _, err := u.shard.join.NATS.Publish(u.ctx, &nats.Msg{Subject: names.ObjectChunks(u.shard.join.Spec.Name, u.info.NUID), Data: chunk}); err != nil {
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
		_, err = u.shard.join.NATS.Publish(u.ctx, &nats.Msg{Subject: names.ObjectMeta(u.shard.join.Spec.Name, u.info.Name), Data: meta})
	}
	return err
}

// GetSnapshot calls read with the contents of a snapshot. It returns ErrNotFound if there is no such
// snapshot. If the download fails, it returns that failure and not read's error, so that a lost
// connection is not taken for a damaged snapshot.
func (s *Shard) GetSnapshot(ctx context.Context, name string, read func(io.Reader) error) error {
	stream := names.ObjectStream(s.join.Spec.Name)
	meta, err := s.join.NATS.Stream(stream).Last(ctx, names.ObjectMeta(s.join.Spec.Name, name))
	if err != nil {
		return err
	}
	var info jetstream.ObjectInfo
	if json.Unmarshal(meta.Data, &info) != nil || info.Deleted || info.NUID == "" {
		return natsx.ErrNotFound
	}
	next, stop := iter.Pull2(s.join.NATS.Scan(ctx, natsx.Span{Stream: stream, Filter: names.ObjectChunks(s.join.Spec.Name, info.NUID), From: 1, To: meta.Seq}))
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
	stored, err := s.all.objectSubjects(ctx)
	if err != nil {
		return nil, err
	}
	var found []string
	for subject := range stored {
		if name, own := names.SnapshotOn(s.join.Spec.Name, s.number, subject); own {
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

// objectSubjects lists the subjects in the object store. In a join with many shards it caches the list,
// because every shard listing every snapshot would take time quadratic in the number of shards.
func (s *Objects) objectSubjects(ctx context.Context) (map[string]uint64, error) {
	const manyShards, sharedFor = 32, 10 * time.Second
	list := &s.list
	list.mu.Lock()
	defer list.mu.Unlock()
	if s.join.Topology().Count() <= manyShards || time.Since(list.fetched) > sharedFor {
		info, err := s.join.NATS.Stream(names.ObjectStream(s.join.Spec.Name)).Info(ctx, jetstream.WithSubjectFilter(names.Objects(s.join.Spec.Name)))
		if err != nil {
			return nil, err
		}
		list.subjects, list.fetched = info.State.Subjects, time.Now()
	}
	return list.subjects, nil
}

// DeleteSnapshot leaves nothing of a snapshot, not even a tombstone.
func (s *Shard) DeleteSnapshot(ctx context.Context, name string) error {
	stream := names.ObjectStream(s.join.Spec.Name)
	if err := s.join.NATS.Stream(stream).Purge(ctx, jetstream.WithPurgeSubject(names.ObjectMeta(s.join.Spec.Name, name))); err != nil {
		return err
	}
	return s.join.NATS.Stream(stream).Purge(ctx, jetstream.WithPurgeSubject(names.ObjectChunks(s.join.Spec.Name, name)))
}
