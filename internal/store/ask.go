package store

import (
	"cmp"
	"context"
	"errors"

	"github.com/jetjoin/jetjoin/internal/format/shardlog"
)

// ErrGrowing means that a view cannot be asked for rows until every key has its shard.
var ErrGrowing = errors.New("the join's shards are growing")

// AskForRows has a view's shard give the rows of some keys again, as far as one bundle holds them. Each key is
// the value of a Join-Key, or is empty for all the keys that have rows.
func (s *Store) AskForRows(ctx context.Context, shard int, keys []string) error {
	now, err := s.StoredTopology(ctx)
	if _, growing := now.Unfinished(); err != nil || growing || now.Count() != s.Spec.Shards {
		return cmp.Or(err, ErrGrowing)
	}
	w, err := shardlog.OpenBundleWriter(ctx, s.Shard(shard), shardlog.Retry, s.MaxMessage()/2, 0) // half is for the cursors of worker retry
	if err == nil {
		err = w.HashBy(now)
	}
	if err != nil {
		return err
	}
	for _, key := range keys {
		if !w.Add(new(shardlog.RowRequest(s.Spec.Tables[0].Name, key))) {
			break
		}
	}
	return w.Send(ctx, shardlog.Label{})
}
