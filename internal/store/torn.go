package store

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/synadia-io/orbit.go/jetstreamext"

	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/format/names"
)

// countingTime bounds one look for torn rows. What it finds may be those of a whole
// batch or of another owner, and only the mark can tell.
const countingTime = 2 * time.Second

// CountTorn adds to torn the shard's rows and dead letters that are stored after
// those counted, and returns their batches. After an error, what it has added stands.
// If there seems no end to them it returns ErrConflict: read the mark, and go on.
func (s *Store) CountTorn(ctx context.Context, shard int, torn *mark.Torn) (batches []string, _ error) {
	name := s.Spec.Name
	for filter, surplus := range map[string]*mark.Surplus{names.Out(name, shard): &torn.Rows, names.DeadLettersIn(name, shard): &torn.Letters} {
		var deadline time.Time
		for e, err := range s.Walk(ctx, Span{names.OutStream(name), filter, surplus.After + 1, Forever - 1}) {
			if err != nil {
				return batches, err
			}
			surplus.After = e.Seq
			if batch := nats.Header(e.Header).Get(jetstreamext.BatchIDHeader); batch != "" { // else no owner wrote it
				surplus.Count += Lines(e.Data)
				batches = slices.Compact(append(batches, batch))
			}
			if deadline = cmp.Or(deadline, time.Now().Add(countingTime)); time.Now().After(deadline) {
				return batches, ErrConflict
			}
		}
	}
	return batches, nil
}

// Lines is how many rows or dead letters a message of the output stream holds.
func Lines(data []byte) uint64 { return uint64(max(bytes.Count(data, []byte("\n")), 1)) }
