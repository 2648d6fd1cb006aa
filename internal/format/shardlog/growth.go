package shardlog

import (
	"bytes"
	"context"
	"maps"
	"strconv"
	"strings"

	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// Passed is the kind of bundle in which a parent passes on the records that a producer has
// hashed by an earlier number of shards. Only a join without from has it.
const Passed Kind = "passed"

// ShardsHeader is the number of shards that the producer of a table's change hashes by. A
// parent does not pass the change on to the children below that number, which have it already.
const ShardsHeader = "Join-Shards"

// PassedIndex starts the indexes of passed records. Such a record is played between two entries
// of the child's log, so its position is the earlier entry's sequence, with an index after any real one.
const PassedIndex = 1_000_000_000

// IsPassed reports whether a position is that of a passed record.
func IsPassed(at record.Position) bool { return at.Index >= PassedIndex }

// Of reports whether an entry of a shard's log is of this kind.
func (k Kind) Of(e *Entry) bool {
	if !strings.HasSuffix(e.Subject, string(k)) {
		return false
	}
	last, own := names.ReadLog(e.Subject)
	return own && Kind(last) == k
}

// IsBarrier reports whether a shard that decides for its share of a number of shards must be
// divided before it plays an entry. The barrier is the first bundle with a higher [Label.Shards]:
// the router's or, in a join without a router, one of the kind Retry.
func IsBarrier(e *Entry, join *spec.Spec, shards int) bool {
	kind := Retry
	if join.Routed() {
		kind = Router
	}
	if !kind.Of(e) {
		return false
	}
	// Every entry is asked about, so the label is not decoded. Shards is its second field.
	_, after, _ := bytes.Cut(e.Data[:min(len(e.Data), 32)], []byte(`,"shards":`))
	end := bytes.IndexAny(after, ",}")
	if end < 0 {
		return false
	}
	said, _ := strconv.Atoi(string(after[:end])) // zero for a bundle that Decode will refuse
	return said > shards
}

// HashBy has the writer's bundles say how many shards their sender knows of. It fails with
// [names.ErrGrown] if the log's last bundle says more.
func (w *BundleWriter) HashBy(topology names.Topology) error {
	if w.label.Shards > topology.Count() {
		return names.ErrGrown
	}
	if topology.HasGrown() {
		w.shards = topology.Count()
	}
	return nil
}

// Divide brings one kind of bundle through a growth, for a parent and its children. The writers
// must be new, and have been told of the growth by [BundleWriter.HashBy].
//
// The parent gets a bundle with the new number, which stops any sender that hashes by the old one.
// Each child that has no bundle then gets a copy, and so goes on from the parent's cursors. No
// sender may append anything else to the parent's log before Divide has succeeded.
func Divide(ctx context.Context, parent *BundleWriter, children []*BundleWriter) error {
	last := Label{Time: parent.label.Time, Lag: parent.label.Lag, ClockLimits: parent.label.ClockLimits}
	if parent.label.Shards < parent.shards {
		if err := parent.Send(ctx, last); err != nil {
			return err
		}
	}
	for _, child := range children {
		if child.previous > 0 {
			continue
		}
		child.Cursors = maps.Clone(parent.Cursors)
		if err := child.Send(ctx, last); err != nil {
			return err
		}
	}
	return nil
}

// ReadItems returns a bundle's label and its items, which may share the entry's memory.
func ReadItems(e *Entry) (label Label, items []Item, _ error) {
	label, encoded, err := openBundle(new([]byte), e.Data)
	if err != nil {
		return label, nil, err
	}
	runs, err := new(itemReader).read(label.Version, e.Seq, encoded)
	for i := range runs {
		for more := true; more; more = runs[i].next() {
			items = append(items, runs[i].Item)
		}
	}
	return label, items, err
}

// Event returns the event of an item in a bundle of the kind Passed.
func (item *Item) Event() *Event { return new(Decoder).sayItem(item, Passed) }
