package plan

import (
	"iter"
	"slices"
	"sort"

	"github.com/jetjoin/jetjoin/internal/record"
)

// merge merges several series of arrivals in order of time. It gives the records rising positions,
// which are the same in every pass even if older records have been deleted meanwhile.
func merge(all []arrivals) arrivals {
	type head struct {
		arrival
		next func() (arrival, error, bool)
	}
	return func(yield func(arrival, error) bool) {
		var heads []*head // the earliest first
		advance := func(h *head) (err error) {
			var more bool
			if h.arrival, err, more = h.next(); more && err == nil {
				heads = slices.Insert(heads, sort.Search(len(heads), func(i int) bool { return !heads[i].at.Before(h.at) }), h)
			}
			return err
		}
		for _, one := range all {
			next, stop := iter.Pull2(one)
			defer stop()
			if err := advance(&head{next: next}); err != nil {
				yield(arrival{}, err)
				return
			}
		}
		for seq := uint64(0); len(heads) > 0; {
			h := heads[0]
			heads, seq = slices.Delete(heads, 0, 1), max(seq+1, uint64(max(h.at.UnixNano(), 0)))
			if h.record.Position = (record.Position{Seq: seq}); !yield(h.arrival, nil) {
				return
			}
			if err := advance(h); err != nil {
				yield(arrival{}, err)
				return
			}
		}
	}
}
