package plan

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/nats-io/nats.go"

	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/store"
	"github.com/jetjoin/jetjoin/internal/store/growth"
)

const settingShards = "shards"

// Growth is what it takes to raise the number of shards.
type Growth struct {
	// Streams is how many logs are created.
	Streams int `json:"streams"`
	// LargestShard is the bytes of the largest shard's state, which each of its new shards reads once.
	LargestShard int64 `json:"largest_shard_bytes"`
	// Copied is the bytes that the new shards' copies of tables add to the join's state.
	Copied int64 `json:"copied_bytes"`
	// Backlog is the unread messages of the logs. A shard is divided only when it has read its own.
	Backlog uint64 `json:"backlog"`
	// Fed says that producers hash their records themselves.
	Fed bool `json:"fed"`
}

func (g *Growth) String() string {
	text := fmt.Sprintf("it creates %s, and each shard pauses while its state, of at most %s, is divided",
		english.Plural(g.Streams, "stream", ""), humanize.Bytes(uint64(g.LargestShard)))
	if g.Backlog > 0 {
		text += fmt.Sprintf("; the shards first read their backlog of %s", english.Plural(int(g.Backlog), "message", ""))
	}
	if g.Copied > 0 {
		text += fmt.Sprintf("; the new shards' copies of tables take %s more", humanize.Bytes(uint64(g.Copied)))
	}
	if g.Fed {
		text += "; a producer that goes on hashing by the old number loses nothing"
	}
	return text
}

// ShardChanges returns the change from the join's number of shards to a file's, if there is one.
// A file that still has one of the join's earlier numbers asks for no change, and gets a note instead.
func ShardChanges(ctx context.Context, s *store.Store, to int) (_ []Change, note string, _ error) {
	from := s.Topology().Count()
	if to == from {
		return nil, "", nil
	} else if s.Topology().Had(to) {
		return nil, fmt.Sprintf("this file has shards: %d, but the join has grown to %d, and workers and feeders go by that", to, from), nil
	}
	c := Change{Setting: settingShards, From: strconv.Itoa(from), To: strconv.Itoa(to), By: ByApply}
	err := growth.Check(ctx, s, to)
	if err == nil {
		c.Growth, err = measureGrowth(ctx, s, to)
	} else if ctx.Err() == nil && !natsx.IsTransient(err) && !errors.Is(err, nats.ErrPermissionViolation) {
		c.By, c.Refused, err = ByNothing, err.Error(), nil
	}
	return []Change{c}, "", err
}

func measureGrowth(ctx context.Context, s *store.Store, to int) (*Growth, error) {
	from := s.Topology().Count()
	g := &Growth{Streams: to - from, Fed: !s.Spec.Routed()}
	for n := range from {
		m, _, err := s.Output.Mark(ctx, n)
		if err != nil {
			return nil, err
		}
		log, err := s.Shard(n).Bounds(ctx)
		if err != nil {
			return nil, err
		}
		g.LargestShard, g.Backlog = max(g.LargestShard, m.Size()), g.Backlog+log.Last-min(m.Seq, log.Last)
		g.Copied += copiedBytes(s.Spec, m) * int64(to/from-1)
	}
	return g, nil
}

// copiedBytes is the size of the tables of which every shard has a whole copy.
func copiedBytes(join *spec.Spec, m *mark.Mark) (bytes int64) {
	for i, t := range m.Tables {
		if !spec.Divided(join, &join.Tables[i]) {
			bytes += t.Bytes
		}
	}
	return bytes
}
