package once

import (
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/record"
)

// A bundle of the first version has room for one item of maxItem bytes, or several of bundleSize.
const maxItem, bundleSize = maxMessage - 256, 256 << 10

// places gives records the positions that they would have in a log of such bundles.
// Dead letters show them, so they are the same in every version.
type places struct {
	at    record.Position // of the next record, if it fits
	bytes int             // in its bundle so far
}

func newPlaces() *places { return &places{at: record.Position{Seq: 2}} }

// next returns a record's position, unless it is too large for any.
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
