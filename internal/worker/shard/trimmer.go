package shard

import (
	"context"
	"errors"
	"time"

	"github.com/jetjoin/jetjoin/internal/natsx"
)

// trimmer says how much of a log is older than keep.
type trimmer struct {
	storage   Storage
	keep      time.Duration
	notBefore time.Time
}

// due reports whether the log starts with an entry that has been read and is old.
func (t *trimmer) due(log natsx.Bounds, read uint64) bool {
	return log.First <= read && log.HasOlder(t.keep) && !time.Now().Before(t.notBefore)
}

// firstKept returns the sequence of the oldest entry that is younger than keep.
func (t *trimmer) firstKept(ctx context.Context, log natsx.Bounds) (uint64, error) {
	kept, err := t.storage.Since(ctx, log.Now.Add(-t.keep))
	if errors.Is(err, natsx.ErrNotFound) {
		return log.Last + 1, nil
	}
	return kept.Seq, err
}

// pauseAfter puts off the next trim, given when the last trim began. A trim may need a snapshot,
// and with a short keep and a large state those would otherwise take all of the owner's time.
func (t *trimmer) pauseAfter(start time.Time) {
	t.notBefore = start.Add(max(min(t.keep/4, time.Minute), 20*time.Since(start)))
}
