package output

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/synadia-io/orbit.go/jetstreamext"

	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// countingTime bounds one call of CountTorn. The rows that it finds may belong to a commit that was
// stored whole, or to another owner of the shard, and only reading the mark again can tell.
const countingTime = 2 * time.Second

// mostStrays limits the strays that a mark lists, to keep the mark small. A stray is a row of a torn
// batch that was stored although an earlier row of the batch was not. Strays past the limit are
// stored a second time.
const mostStrays = 10_000

// CountTorn counts what torn commits have stored for a shard. A commit is torn if the server stored
// some of its rows or dead letters but not its mark.
//
// It adds to torn the messages that come after those already counted, and what it has added stands
// even after an error. If more messages keep coming, another worker may own the shard: it then
// returns ErrConflict, and the caller should read the mark again.
func (s *Stream) CountTorn(ctx context.Context, shard int, torn *mark.Torn) error {
	name := s.join.Spec.Name
	for filter, surplus := range map[string]*mark.Surplus{names.Out(name, shard): &torn.Rows, names.DeadLettersIn(name, shard): &torn.Letters} {
		var deadline time.Time
		var last stretch
		for e, err := range s.join.NATS.Walk(ctx, natsx.Span{Stream: names.OutStream(name), Filter: filter, From: surplus.After + 1, To: natsx.Forever - 1}) {
			if err == nil {
				err = last.moveTo(ctx, s, e)
			}
			if err != nil {
				return err
			}
			if turn, err := strconv.ParseUint(nats.Header(e.Header).Get(mark.OversizeHeader), 10, 64); err == nil {
				torn.Oversize = append(slices.Clip(torn.Oversize), turn)
			}
			if s.isAppended(e) { // such a message is never out of turn
				surplus.Count, surplus.After = surplus.Count+Lines(e.Data), e.Seq
			} else {
				// A stray revision is stored again in its turn, or the revision before it would be the key's last.
				last.count(e, torn, surplus, surplus == &torn.Letters || !spec.Revises(s.join.Spec))
			}
			if deadline = cmp.Or(deadline, time.Now().Add(countingTime)); time.Now().After(deadline) {
				return natsx.ErrConflict
			}
		}
	}
	return nil
}

// stretch is a run of stored messages that were also next to each other in their batch.
type stretch struct {
	batch string // empty for a message of no batch
	start int64  // the sequence of the batch's first message, had none been left out; may be below 1
	first bool   // the stretch begins with the batch's first message
}

func stretchOf(e *shardlog.Entry) stretch {
	header := nats.Header(e.Header)
	place, _ := strconv.ParseInt(header.Get(jetstreamext.BatchSeqHeader), 10, 64) // the server has checked it
	return stretch{batch: header.Get(jetstreamext.BatchIDHeader), start: int64(e.Seq) + 1 - place}
}

// moveTo makes st the stretch that e is in.
func (st *stretch) moveTo(ctx context.Context, s *Stream, e *shardlog.Entry) error {
	own := stretchOf(e)
	if own.batch == st.batch && own.start == st.start {
		return nil
	}
	if *st = own; own.batch == "" || own.start < 1 {
		return nil
	}
	oldest, err := s.stream.Next(ctx, ">", uint64(own.start))
	st.first = stretchOf(&oldest) == own
	return err
}

func (st *stretch) count(e *shardlog.Entry, torn *mark.Torn, surplus *mark.Surplus, listStrays bool) {
	if surplus.After = e.Seq; st.batch == "" {
		return
	}
	if !slices.Contains(torn.Batches, st.batch) {
		torn.Batches = append(torn.Batches, st.batch)
	}
	switch {
	case !st.first:
		for line := range bytes.Lines(e.Data) {
			if listStrays && len(torn.Strays) < mostStrays {
				torn.Strays = append(slices.Clip(torn.Strays), mark.Sum(line))
			}
		}
	case strings.HasPrefix(st.batch, batchPrefix):
		surplus.Count += Lines(e.Data)
	default: // version 1 started each try from the mark, so its tries overlap
		if surplus.Batch != st.batch {
			surplus.Batch, surplus.InBatch = st.batch, 0
		}
		surplus.InBatch += Lines(e.Data)
		surplus.Count = max(surplus.Count, surplus.InBatch)
	}
}

// Lines is how many rows, removals or dead letters a message of the output stream holds.
func Lines(data []byte) uint64 { return uint64(max(bytes.Count(data, []byte("\n")), 1)) }
