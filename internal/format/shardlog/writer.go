package shardlog

import (
	"context"
	"maps"
	"slices"

	"github.com/jetjoin/jetjoin/internal/version"
)

// targetSize is where a bundle counts as full. One large record may exceed it.
const targetSize = 256 << 10

// Log is what a [BundleWriter] needs of a shard's log.
type Log interface {
	// LastBundle returns the label and sequence of the last bundle of a kind, with all its cursors.
	// Both are zero when there is none.
	LastBundle(ctx context.Context, kind Kind) (Label, uint64, error)
	// AppendBundle appends a bundle if the last of its kind is still at previous,
	// and returns its sequence.
	AppendBundle(ctx context.Context, kind Kind, previous uint64, bundle []byte) (uint64, error)
}

// BundleWriter gathers and appends the bundles of one kind for one shard. Each append succeeds only
// if no other bundle of that kind has been appended since the writer's last.
//
// That is enough to copy each record exactly once, since whoever appends next must have read the
// last bundle's cursors. After an error, open a new writer and continue from its cursors. If the
// bundle is known not to be stored, Send may be called again instead.
type BundleWriter struct {
	// Cursors are sent with each bundle, and start as the cursors of the last bundle in the log.
	// The caller must move them past every record that it adds.
	Cursors Cursors

	log      Log
	kind     Kind
	shards   int // for the labels
	previous uint64
	label    Label // of the bundle at previous
	run      cursorRun
	room     int // for items, in one message
	items    []byte
	lead     Item // the last item that is not a sequel, without its data
	filtered Counts
	cleared  []string
	limits   ClockLimits
	bundle   []byte
}

// OpenBundleWriter returns a writer of messages of at most maxMessage bytes, whose
// labels will have at most the given number of cursors.
func OpenBundleWriter(ctx context.Context, log Log, kind Kind, maxMessage, cursors int) (*BundleWriter, error) {
	const labelSize, cursorSize = 256, 220 // with the headers, and with a long name
	label, previous, err := log.LastBundle(ctx, kind)
	if label.Cursors == nil {
		label.Cursors = Cursors{}
	}
	room := maxMessage - labelSize - cursors*cursorSize
	return &BundleWriter{Cursors: maps.Clone(label.Cursors), log: log, kind: kind, previous: previous, label: label, room: room}, err
}

// Room is the most that one item can take, as [AppendItem] encodes it.
func (w *BundleWriter) Room() int { return w.room }

// Empty reports whether there is no record to send or to count, and no table to clear.
func (w *BundleWriter) Empty() bool { return !w.HasItems() && w.filtered == nil && w.cleared == nil }

// HasItems reports whether a record has been added to the next bundle.
func (w *BundleWriter) HasItems() bool { return len(w.items) > 0 }

// Clear makes the next bundle empty a table, before any of the bundle's records are applied.
func (w *BundleWriter) Clear(table string) {
	if !slices.Contains(w.cleared, table) {
		w.cleared = append(w.cleared, table)
	}
}

// LimitClock makes the next bundle limit the clock for a source to the time earliest, unless the
// bundle already has an earlier limit.
func (w *BundleWriter) LimitClock(source string, earliest int64) {
	w.limits = w.limits.Lower(source, earliest)
}

// Filter makes the next bundle count a filtered record. In the label, each source's count takes as
// much room as a cursor.
func (w *BundleWriter) Filter(source string) {
	if w.filtered == nil {
		w.filtered = Counts{}
	}
	w.filtered[source]++
}

// Add puts a record in the next bundle, and returns false if there is no room. The caller should
// then call Send and add the record again. If the bundle was empty, the record is too large for any
// bundle.
func (w *BundleWriter) Add(item *Item) bool {
	before := len(w.items)
	sequel := before > 0 && item.follows(&w.lead)
	if sequel {
		w.items = appendSequel(w.items, item)
	} else {
		w.items = AppendItem(w.items, item)
	}
	if len(w.items) > w.room || before > 0 && len(w.items) > targetSize {
		w.items = w.items[:before]
		return false
	}
	if !sequel {
		header := w.lead.Header[:0]
		header = append(header, item.Header...)
		w.lead = *item
		w.lead.Header, w.lead.Data = header, nil
	}
	return true
}

// Send appends the records added so far, if any, under a label with the cursors.
func (w *BundleWriter) Send(ctx context.Context, label Label) (err error) {
	label.Version, label.Shards = version.Newest, w.shards
	for source, earliest := range label.ClockLimits {
		w.LimitClock(source, earliest)
	}
	label.ClockLimits = w.limits
	label.Cursors, label.Filtered, label.Cleared = w.Cursors, w.filtered, w.cleared
	label.Base = 0
	written := label
	if w.kind == Router { // whose cursors are never removed
		written = w.run.abridge(label, w.label.Cursors)
	}
	if w.bundle, err = AppendBundle(w.bundle[:0], written, w.items); err != nil {
		return err
	}
	seq, err := w.log.AppendBundle(ctx, w.kind, w.previous, w.bundle)
	if err == nil {
		w.run.add(written, seq)
		w.items, w.filtered, w.cleared, w.previous, w.label = w.items[:0], nil, nil, seq, label
		w.label.Cursors, w.limits = maps.Clone(label.Cursors), nil
	}
	return err
}

// Label returns the label of the last bundle in the log.
func (w *BundleWriter) Label() Label { return w.label }

// Last returns the sequence of the last bundle in the log.
func (w *BundleWriter) Last() uint64 { return w.previous }
