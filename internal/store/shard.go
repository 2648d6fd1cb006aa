package store

import (
	"context"

	"github.com/jetjoin/jetjoin/internal/format/bucket"
	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/store/logs"
	"github.com/jetjoin/jetjoin/internal/store/snapshots"
)

// Shard is what JetStream holds of one shard: its log, its snapshots, its mark and its state.
type Shard struct {
	*logs.Log
	*snapshots.Shard

	store  *Store
	number int
}

// Shard returns one of the join's shards.
func (s *Store) Shard(number int) *Shard {
	return &Shard{s.Logs.Of(number), s.Snapshots.Of(number), s, number}
}

// Mark is [output.Stream.Mark] for this shard.
func (s *Shard) Mark(ctx context.Context) (*mark.Mark, uint64, error) {
	return s.store.Output.Mark(ctx, s.number)
}

// State is [joinbucket.Bucket.ShardState] for this shard.
func (s *Shard) State(ctx context.Context) (bucket.ShardState, error) {
	return s.store.Bucket.ShardState(ctx, s.number)
}

// SetState is [joinbucket.Bucket.SetShardState] for this shard.
func (s *Shard) SetState(ctx context.Context, stopped string) error {
	return s.store.Bucket.SetShardState(ctx, s.number, stopped)
}

// IsRead reports whether another join reads this join's rows.
func (s *Shard) IsRead(ctx context.Context) bool { return s.store.Output.IsRead(ctx) }
