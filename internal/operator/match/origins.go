package match

import (
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// This is what tells a row from all others, and says where it stands among the rows of
// all shards. It decides nothing.

// origins has those of a store's records, by ref. It stays nil while no record has one.
type origins []record.Origin

func (all *origins) set(r ref, origin record.Origin) {
	if lacking := int(r) + 1 - len(*all); lacking > 0 {
		if !origin.Known() {
			return
		}
		*all = append(*all, make(origins, lacking)...)
	}
	(*all)[r] = origin
}

func (all origins) of(r ref) record.Origin {
	if int(r) >= len(all) {
		return record.Origin{}
	}
	return all[r]
}

// Origin returns the origin of a Row's Members[i], and its stored time in Unix nanoseconds.
func (o *outcome) Origin(i int) (_ record.Origin, stored int64) {
	r := refOf(o.Members[i])
	return o.store.origins.of(r), o.store.slot(r).stored
}

// Matched returns when a Row's records were matched, in Unix nanoseconds, however long the
// row has waited for a table since. It is comparable between shards, and among the rows of
// one key it never falls.
//
// It is a log time, except for a collected row on event time. There the log time at which
// a window closes depends on how busy its shard is, so it is the time on the shard's clock.
func (o *outcome) Matched() int64 {
	c := o.core
	made := c.moment()
	if o.store == &c.pending.store {
		made = c.pending.rows[refOf(o.Members[0])].made
	}
	if c.timed && c.join.Match == spec.MatchCollect {
		return made.now
	}
	return made.log
}
