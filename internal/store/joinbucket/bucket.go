// Package joinbucket is a join's own KV bucket. It holds the join's settings, the workers'
// leases, the state of each shard, and how far other joins have read this join's rows.
package joinbucket

import (
	"context"
	"errors"
	"strings"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/natsx"
)

// Bucket is the KV bucket of one join.
type Bucket struct {
	nats   *natsx.Client
	join   string // its name
	stream natsx.Stream

	readership readership
}

// New returns the bucket of the named join, and asks the server nothing.
func New(nats *natsx.Client, join string) *Bucket {
	return &Bucket{nats: nats, join: join, stream: nats.Stream(names.KVStream(join))}
}

// Key returns the value of a key, or ErrNotFound. The entry's Seq is the key's revision.
func (b *Bucket) Key(ctx context.Context, key string) (shardlog.Entry, error) {
	return b.stream.Last(ctx, names.KVSubject(b.join, key))
}

// Keys returns the values of the keys that match a filter and were set after a revision.
// They may come from a replica that is behind.
func (b *Bucket) Keys(ctx context.Context, filter string, after uint64) (map[string]shardlog.Entry, error) {
	entries, err := b.stream.All(ctx, names.KVSubject(b.join, filter), after)
	return b.byKey(entries), err
}

// keysFromLeader is [Bucket.Keys] that is never behind, at one request a key.
func (b *Bucket) keysFromLeader(ctx context.Context, filter string) (map[string]shardlog.Entry, error) {
	entries, err := b.stream.AllFromLeader(ctx, names.KVSubject(b.join, filter), 0)
	return b.byKey(entries), err
}

func (b *Bucket) byKey(entries []shardlog.Entry) map[string]shardlog.Entry {
	values := make(map[string]shardlog.Entry, len(entries))
	for _, e := range entries {
		values[strings.TrimPrefix(e.Subject, names.KVSubject(b.join, ""))] = e
	}
	return values
}

// PutKey sets a key, and returns its revision.
func (b *Bucket) PutKey(ctx context.Context, key string, value []byte) (uint64, error) {
	return b.nats.PublishToBucket(ctx, names.KVSubject(b.join, key), value)
}

// SwapKey sets a key if it is still at a revision, which is zero for a key that is
// not there. Otherwise it returns ErrConflict.
func (b *Bucket) SwapKey(ctx context.Context, key string, revision uint64, value []byte) error {
	_, err := b.AdvanceKey(ctx, key, revision, value)
	return err
}

// AdvanceKey is [Bucket.SwapKey] that also returns the key's new revision.
func (b *Bucket) AdvanceKey(ctx context.Context, key string, revision uint64, value []byte) (uint64, error) {
	return b.nats.PublishToBucket(ctx, names.KVSubject(b.join, key), value, jetstream.WithExpectLastSequencePerSubject(revision))
}

// ForgetKey leaves nothing of a key, not even a tombstone.
func (b *Bucket) ForgetKey(ctx context.Context, key string) error {
	return b.stream.Purge(ctx, jetstream.WithPurgeSubject(names.KVSubject(b.join, key)))
}

// Nudge tells the join's workers to read the bucket now, and not at their next poll. It may not arrive.
func (b *Bucket) Nudge() { b.nats.Notify(names.Nudge(b.join)) }

// Nudges returns a channel that receives after one or more calls of [Bucket.Nudge] by
// any process, until stop is called.
func (b *Bucket) Nudges() (_ <-chan struct{}, stop func(), _ error) {
	return b.nats.Notifications(names.Nudge(b.join))
}

// LastingKeys returns the values in the bucket that a backup keeps: all but the leases, the list of
// workers, and the key that is held while a failed creation is undone.
func (b *Bucket) LastingKeys(ctx context.Context) (map[string][]byte, error) {
	name := b.join
	info, err := b.stream.Info(ctx, jetstream.WithSubjectFilter(">"))
	if err != nil {
		return nil, err
	}
	values := map[string][]byte{}
	for subject := range info.State.Subjects {
		key := strings.TrimPrefix(subject, names.KVSubject(name, ""))
		if key == names.UndoKey || strings.HasPrefix(key, names.MemberKey("")) || strings.HasPrefix(key, names.LeaseKey("")) {
			continue
		}
		if e, err := b.Key(ctx, key); err != nil && !errors.Is(err, natsx.ErrNotFound) {
			return nil, err
		} else if len(e.Data) > 0 {
			values[key] = e.Data
		}
	}
	return values, nil
}
