package store

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/jetjoin/jetjoin/internal/names"
)

// usualWindow is the duplicate window that a server gives unless its limit is lower.
const usualWindow = 2 * time.Minute

// AdviseOnWindow says for how long a producer's retry is recognised, if that is less than usual.
func (s *Store) AdviseOnWindow(ctx context.Context, logger *slog.Logger) {
	name := s.Spec.Name
	var fed []string
	for _, origin := range s.Origins {
		if names.IsFromStream(name, origin.Stream) && !slices.Contains(fed, origin.Stream) {
			fed = append(fed, origin.Stream)
		}
	}
	if !s.Spec.Routed() {
		fed = []string{names.InStream(name, 0)}
	}
	for _, stream := range fed {
		if info, err := s.Info(ctx, stream); err == nil && info.Config.Duplicates < usualWindow {
			logger.Warn("the duplicate window is short: a record that a producer publishes again after it, under the same Nats-Msg-Id, is stored twice",
				"window", info.Config.Duplicates.String(), "usual", usualWindow.String(), "stream", stream)
		}
	}
}

// AdviseOnHistories warns of each table with time whose bucket keeps only a key's last value.
func (s *Store) AdviseOnHistories(ctx context.Context, logger *slog.Logger) {
	for i, t := range s.Spec.Tables {
		if t.Bucket == "" || t.Time == "" {
			continue
		}
		if extent, err := s.Source(len(s.Spec.Sources) + i).Extent(ctx); err == nil && extent.History == 1 {
			logger.Warn("a table has time, but its bucket keeps no history, so a version that is overwritten before the router reads it is lost, "+
				"and the rows that need it miss: run nats kv edit with --history 64", "table", t.Name, "bucket", t.Bucket)
		}
	}
}

// AdviseOnSnapshots warns if the object store has a limit that snapshots may reach.
func (s *Store) AdviseOnSnapshots(ctx context.Context, logger *slog.Logger) {
	// Each shard's next snapshot is stored before its last is deleted.
	need := 2 * int64(s.Spec.Shards) * s.Spec.WaitingLimit()
	if info, err := s.Info(ctx, names.ObjectStream(s.Spec.Name)); err == nil && info.Config.MaxBytes > 0 && info.Config.MaxBytes < need {
		logger.Warn("max_waiting allows more than the object store's limit holds, and without a snapshot no log is trimmed: "+
			"if many records will wait, raise max_bytes or lower max_waiting", "limit", size(info.Config.MaxBytes), "snapshots_at_most", size(need))
	}
}
