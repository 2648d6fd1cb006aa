package shardlog

// A router that reads a join of many shards has a cursor for each of them, and few of those move
// from one bundle to the next. So most of its bundles have only the cursors that have changed, and
// name a base: the last bundle that has them all. A log keeps every bundle from the base on.

const (
	// fewCursors is how many cursors are simply written in every bundle.
	fewCursors = 16
	// mostAfterBase is how many bundles may follow a base, and so how many more must be read to
	// learn a log's cursors.
	mostAfterBase = 32
)

// cursorRun is a base and the bundles after it. The zero value has no base.
type cursorRun struct {
	base   uint64
	length int
}

// abridge returns a label with only the cursors that differ from those in told, or else the label as it is.
func (r cursorRun) abridge(label Label, told Cursors) Label {
	if len(label.Cursors) <= fewCursors || r.base == 0 || r.length == mostAfterBase {
		return label
	}
	changed := Cursors{}
	for name, cursor := range label.Cursors {
		if was, has := told[name]; !has || was != cursor {
			changed[name] = cursor
		}
	}
	if len(changed) <= len(label.Cursors)/2 {
		label.Cursors, label.Base = changed, r.base
	}
	return label
}

// add notes that a bundle has been stored at a sequence.
func (r *cursorRun) add(label Label, seq uint64) {
	if r.length++; label.Base == 0 {
		*r = cursorRun{base: seq}
	}
}
