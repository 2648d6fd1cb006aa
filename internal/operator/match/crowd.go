package match

import (
	"slices"

	"github.com/jetjoin/jetjoin/internal/record"
)

// crowd is what a core remembers of a key whose collected rows are abridged. It only
// saves time: forgetting it, as a snapshot does, changes no outcome.
type crowd struct {
	// joined has, by source, a window in which every record is in a row.
	joined []window
	bulk   bulk
}

// bulk is records that by themselves make a row too large.
type bulk struct {
	arrays  []*record.Pick // the fields that were measured
	windows []window       // by source: where the records are
	size    int            // of their values together
}

var nowhere = window{forever, never}

func (w window) has(t int64) bool { return w.from <= t && t <= w.to }

func (c *Join) crowdOf(r ref) *crowd {
	key := c.store.key(r)
	if c.crowds[string(key)] == nil {
		c.crowds[string(key)] = &crowd{joined: slices.Repeat([]window{nowhere}, len(c.join.Sources))}
	}
	return c.crowds[string(key)]
}

// enterCrowd notes a record that begins to wait.
func (c *Join) enterCrowd(r ref) {
	if cr := c.crowds[string(c.store.key(r))]; cr != nil {
		if rec := c.store.slot(r); cr.joined[rec.source].has(rec.time) {
			cr.joined[rec.source].to = rec.time - 1
		}
	}
}

// leaveCrowd notes a record that has left the index.
func (c *Join) leaveCrowd(r ref) {
	key, rec := c.store.key(r), c.store.slot(r)
	switch cr := c.crowds[string(key)]; {
	case cr == nil:
	case c.index.find(r, c.row)[anchor] == none:
		delete(c.crowds, string(key))
	case cr.bulk.size > 0 && cr.bulk.windows[rec.source].has(rec.time):
		cr.bulk = bulk{}
	}
}

// arrays returns the fields that an abridged row has as arrays if any record has them.
func (o *outcome) arrays() (arrays []*record.Pick) {
	for _, column := range o.core.reader.Columns() {
		for i := range column.Picks {
			p := &column.Picks[i]
			if p.OfRow() || p.Source >= len(o.core.join.Sources) {
				break
			}
			if p.Source != anchor {
				arrays = append(arrays, p)
				break
			}
			if _, found := o.appendValue(nil, p, refOf(o.Members[anchor])); found {
				break
			}
		}
	}
	return arrays
}

// surelyExceeds reports whether an abridged row has a bulk that is over the limit.
func (o *outcome) surelyExceeds(limit int) bool {
	w, a := windowed{o.core}, refOf(o.Members[anchor])
	b := &w.crowdOf(a).bulk
	for source, span := range b.windows {
		if own := w.window(a, source); span.from < own.from || span.to > own.to {
			return false
		}
	}
	return b.size > limit && slices.Equal(b.arrays, o.arrays())
}

// weigh finds the bulk of an abridged row that is over the limit. It takes the latest
// records, since those stay longest in the windows of the rows to come.
func (o *outcome) weigh(limit int) {
	w, a := windowed{o.core}, refOf(o.Members[anchor])
	b := bulk{arrays: o.arrays(), windows: slices.Repeat([]window{nowhere}, len(w.join.Sources))}
	var value []byte
	for _, p := range b.arrays {
		span := &b.windows[p.Source]
		w.store.descend(w.index.find(a, w.row)[p.Source], w.window(a, p.Source), func(r ref) bool {
			var found bool
			if value, found = o.appendValue(value[:0], p, r); found {
				t := w.store.slot(r).time
				*span, b.size = window{min(span.from, t), max(span.to, t)}, b.size+len(value)+len(",")
			}
			return b.size <= limit
		})
	}
	w.crowdOf(a).bulk = b
}
