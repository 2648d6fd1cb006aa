package store

import (
	"context"
	"encoding/json"
	"strings"
	"sync"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/bucket"
	"github.com/jetjoin/jetjoin/internal/names"
)

// Readers returns the joins that have said that they read this one's rows.
func (s *Store) Readers(ctx context.Context) (joins []string, _ error) {
	keys, err := s.walkKeys(ctx, names.ReaderKey(">"), 0)
	for key, e := range keys {
		if len(e.Data) > 0 {
			joins = append(joins, strings.TrimPrefix(key, names.ReaderKey("")))
		}
	}
	return joins, err
}

// FirstUnread returns the first sequence of the output stream that one of the
// [Store.Readers] may still need, or [Forever] if there are none.
func (s *Store) FirstUnread(ctx context.Context) (uint64, error) {
	keys, err := s.walkKeys(ctx, names.ReaderKey(">"), 0)
	first := Forever
	for _, e := range keys {
		if len(e.Data) > 0 {
			var reader bucket.Reader
			_ = json.Unmarshal(e.Data, &reader) // one that cannot be understood may need everything
			first = min(first, max(reader.Next, 1))
		}
	}
	return first, err
}

// readership is what [Store.IsRead] last found.
type readership struct {
	mu    sync.Mutex
	asked time.Time
	read  bool
}

// IsRead reports whether the join has [Store.Readers]. The answer may be a second
// old, and is the last one where the server gives none.
func (s *Store) IsRead(ctx context.Context) bool {
	r := &s.readership
	r.mu.Lock()
	defer r.mu.Unlock()
	if time.Since(r.asked) < time.Second {
		return r.read
	}
	r.asked = time.Now()
	r.mu.Unlock() // so that a server that does not answer holds up one caller only
	readers, err := s.Readers(ctx)
	if r.mu.Lock(); err == nil {
		r.read = len(readers) > 0
	}
	return r.read
}

// IsRead is [Store.IsRead].
func (s *Shard) IsRead(ctx context.Context) bool { return s.store.IsRead(ctx) }
