package natsx

import (
	"context"
	"errors"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/jetjoin/jetjoin/internal/format/stored"
)

// NextOfAny is [Stream.Next] for a message that matches any of some filters.
//
// The server takes one filter a request. So this looks no further than the stream's end before the first request, or
// it could miss a message that is stored between two of them.
func (s Stream) NextOfAny(ctx context.Context, filters []string, seq uint64) (first stored.Entry, _ error) {
	if len(filters) == 1 {
		return s.Next(ctx, filters[0], seq)
	}
	info, err := s.Info(ctx)
	if err != nil {
		return first, err
	}
	end := info.State.LastSeq
	if end < seq {
		return first, ErrNotFound
	}
	var mu sync.Mutex
	group, ctx := errgroup.WithContext(ctx)
	if group.SetLimit(1); s.UsesAPI() { // or else each takes a consumer, of which few may be allowed
		group.SetLimit(16)
	}
	for _, filter := range filters {
		group.Go(func() error {
			e, err := s.Next(ctx, filter, seq)
			if errors.Is(err, ErrNotFound) {
				return nil
			}
			mu.Lock()
			defer mu.Unlock()
			if err == nil && e.Seq <= end && (first.Seq == 0 || e.Seq < first.Seq) {
				first = e
			}
			return err
		})
	}
	if err := group.Wait(); err != nil || first.Seq > 0 {
		return first, err
	}
	return first, noneUpTo(end)
}
