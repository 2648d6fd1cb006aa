package once

import (
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/record"
)

// In a bundle of format version 1, a single item may have up to maxItem bytes, and several items
// may have up to bundleSize together.
const maxItem, bundleSize = maxMessage - 256, 256 << 10

// places gives records the positions that they would have in a log of version 1's bundles. Dead
// letters show these positions, so they must stay the same in every version.
type places struct {
	at    record.Position // of the next record, if it fits
	bytes int             // in its bundle so far
}

func newPlaces() *places { return &places{at: record.Position{Seq: 2}} }

// next returns the position of the next record. fits is false if the record is too large for any
// bundle.
func (p *places) next(rec *record.Record) (_ record.Position, fits bool) {
	size := shardlog.ItemSize(rec)
	if size > maxItem || p.bytes > 0 && p.bytes+size > bundleSize {
		*p = places{at: record.Position{Seq: p.at.Seq + 1}}
	}
	if size > maxItem {
		return record.Position{}, false
	}
	at := p.at
	p.at.Index, p.bytes = at.Index+1, p.bytes+size
	return at, true
}
