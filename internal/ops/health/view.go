package health

import "github.com/jetjoin/jetjoin/internal/term"

// rowsFailing lasts as long as its cause, since a row that goes on failing gives no further dead letter.
func rowsFailing(r *facts, found *findings) {
	if r.View != nil && r.View.Failed > 0 {
		found.add("worker tail --dead gives the keys and the causes: mend the records or the join file, and the rows come by themselves",
			"the view lacks the row of %s, which cannot be computed or is too large", term.CountOf(uint64(r.View.Failed), "key"))
	}
}
