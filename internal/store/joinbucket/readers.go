package joinbucket

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/bucket"
	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/version"
)

// Readers returns the joins that have said that they read this one's rows.
func (b *Bucket) Readers(ctx context.Context) (joins []string, _ error) {
	keys, err := b.keysFromLeader(ctx, names.ReaderKey(">"))
	for key, e := range keys {
		if len(e.Data) > 0 {
			joins = append(joins, strings.TrimPrefix(key, names.ReaderKey("")))
		}
	}
	return joins, err
}

// FirstUnread returns the first sequence of the output stream that one of the
// [Bucket.Readers] may still need, or [natsx.Forever] if there are none.
func (b *Bucket) FirstUnread(ctx context.Context) (uint64, error) {
	keys, err := b.keysFromLeader(ctx, names.ReaderKey(">"))
	first := natsx.Forever
	for _, e := range keys {
		if len(e.Data) > 0 {
			var reader bucket.Reader
			_ = json.Unmarshal(e.Data, &reader) // one that cannot be understood may need everything
			first = min(first, max(reader.Next, 1))
		}
	}
	return first, err
}

// readership is what [Bucket.IsRead] last found.
type readership struct {
	mu    sync.Mutex
	asked time.Time
	read  bool
}

// IsRead reports whether another join reads this join's rows: see [Bucket.Readers]. The answer is cached for a
// second. If the server does not answer, IsRead returns the previous answer.
func (b *Bucket) IsRead(ctx context.Context) bool {
	r := &b.readership
	r.mu.Lock()
	defer r.mu.Unlock()
	if time.Since(r.asked) < time.Second {
		return r.read
	}
	r.asked = time.Now()
	r.mu.Unlock() // so that a server that does not answer holds up one caller only
	readers, err := b.Readers(ctx)
	if r.mu.Lock(); err == nil {
		r.read = len(readers) > 0
	}
	return r.read
}

// PutReader records that another join reads this join's rows, and needs none before a sequence.
func (b *Bucket) PutReader(ctx context.Context, reader string, next uint64) error {
	data, err := json.Marshal(bucket.Reader{Version: version.Newest, Next: next})
	if err == nil {
		_, err = b.PutKey(ctx, names.ReaderKey(reader), data)
	}
	if err != nil {
		return fmt.Errorf("registering as a reader of join %q: %w", b.join, err)
	}
	return nil
}
