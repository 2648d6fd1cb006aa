package status

import (
	"context"
	"errors"

	"github.com/jetjoin/jetjoin/internal/format"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/store"
)

// Router is the progress of a join that reads the user's own streams.
type Router struct {
	Owner string `json:"owner"` // empty for none
	// Stopped says why no worker can be the router, if none can.
	Stopped string         `json:"stopped,omitempty"`
	Sources []RouterSource `json:"sources"`
}

// RouterSource is how far one source has been read.
type RouterSource struct {
	Name   string `json:"name"`
	Stream string `json:"stream"`
	// Backlog is the stream's unread messages, those of other subjects included.
	Backlog uint64 `json:"backlog"`
	// Missed counts the stream's messages that were deleted before they were read.
	Missed uint64 `json:"missed"`
	// Problem says why the stream cannot be read, if it cannot.
	Problem string `json:"problem,omitempty"`
}

func (r *Router) collect(ctx context.Context, s *store.Store) error {
	furthest := shardlog.Cursors{}
	for shard := range s.Spec.Shards {
		label, _, err := s.Shard(shard).LastBundle(ctx, shardlog.Router)
		if format.IsNewer(err) {
			r.Stopped = err.Error()
			continue
		} else if err != nil {
			return err
		}
		for source, cursor := range label.Cursors {
			if furthest[source].Before(cursor) {
				furthest[source] = cursor
			}
		}
	}
	for i, origin := range s.Origins {
		name := s.Spec.Sources[i].Name
		cursor := furthest[name]
		source := RouterSource{Name: name, Stream: origin.Stream, Missed: cursor.Missed}
		info, err := s.Info(ctx, origin.Stream)
		switch {
		case errors.Is(err, store.ErrNoStream):
			source.Problem = "the stream has been deleted"
		case err != nil:
			return err
		case cursor.Outlived(info.State.FirstSeq, info.State.LastSeq, info.State.FirstTime):
			source.Problem = "the stream has been made anew or has lost its end"
		default:
			next := max(cursor.Seq, origin.Start, info.State.FirstSeq)
			source.Backlog = info.State.LastSeq + 1 - min(next, info.State.LastSeq+1)
		}
		r.Sources = append(r.Sources, source)
	}
	return nil
}
