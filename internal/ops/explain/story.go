package explain

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/deadletter"
	"github.com/jetjoin/jetjoin/internal/operator/form"
	"github.com/jetjoin/jetjoin/internal/record"
)

// Limits on what is kept, and so printed, of a hot key.
const (
	mostPartners = 5
	mostHints    = 5
	mostLookups  = 10
	mostBody     = 200 // bytes
)

// story is what has been found of one key.
type story struct {
	key     Key
	shard   int
	records map[place]*finding
	// limit is how many records to show. Older ones are given up, and floor is
	// then the oldest that was kept.
	limit int
	floor *finding
	hints []string
	// entries are what the tables hold now for the keys that the records look up.
	entries []Entry
	// elements are the keys in the array of a table with many, as far as the log has been read.
	elements map[string]bool
	windows  windows
}

// place locates a record. A record that was published to the wrong shard is not in its key's log.
// A record that is only in the user's stream has a negative shard, which stands for its input.
type place struct {
	shard int
	record.Position
}

// finding gathers what the log, the shard's state and the dead letters each say
// of one record. A record may appear in only one of the three.
type finding struct {
	place
	source string
	body   string
	sum    uint32 // of the whole body
	stored time.Time
	dated  time.Time // by its time field, if the join has one
	// logged is when it reached the log, if it is still there.
	logged  time.Time
	retried bool
	removes bool // it is a change that deletes its key
	leaves  bool // it is a change that takes a record out of the story's array
	// wholeRow says that this finding stands for all the records of a row that was retried.
	wholeRow bool

	held     *waiting
	queued   *queued
	letter   *deadletter.Letter
	unrouted *unrouted
	replayed replayed
	// rowLetters are the dead letters of the first few of the record's rows that could not be made.
	rowLetters []*deadletter.Letter
}

// noteHeld notes that the shard holds the record. It is called if the record waits for partners,
// and for each of the record's rows that waits for a table.
func (r *finding) noteHeld(held form.Held) {
	switch table, key, behind := held.Lookup(); {
	case table == "":
		r.held = &waiting{held.Settled, held.Missing(), held.Until(), held.OnHold()}
	case r.queued == nil:
		r.queued = &queued{tableKey{table, key}, behind, held.Until()}
	}
}

// queued is the wait of a record's first row that waits for a table.
type queued struct {
	tableKey // its key is empty if the row is not waiting for a particular key
	behind   bool
	until    time.Time
}

// waiting is a copy of a [form.Held], which stays valid after the operator is dropped.
type waiting struct {
	joined  bool
	missing []string
	until   time.Time
	onHold  time.Time // in the log's time; zero if it is not
}

// arrived is when the record last entered the join.
func (r *finding) arrived() time.Time {
	if r.retried {
		return r.logged
	}
	return r.stored
}

// time is what the record is matched by.
func (r *finding) time() time.Time { return cmp.Or(r.dated, r.arrived()) }

func (p place) compare(q place) int {
	return cmp.Or(cmp.Compare(p.shard, q.shard), cmp.Compare(p.Seq, q.Seq), cmp.Compare(p.Index, q.Index))
}

// byStored orders findings by stored time, then by shard, sequence and index. The order is the
// same whether a record was found in the log, the shard's state or a dead letter.
func byStored(a, b *finding) int { return cmp.Or(a.stored.Compare(b.stored), a.compare(b.place)) }

// keep adds r to the story and returns r, or returns the finding that the story already has at r's
// place. A record that is too old to show is returned but not added, so whatever is noted on it is
// discarded.
func (s *story) keep(r *finding) *finding {
	if known := s.records[r.place]; known != nil {
		return known
	}
	if s.floor == nil || byStored(r, s.floor) > 0 {
		if s.records[r.place] = r; len(s.records)/2 > s.limit {
			s.prune()
		}
	}
	return r
}

func (s *story) prune() {
	all := slices.SortedFunc(maps.Values(s.records), byStored)
	if excess := len(all) - s.limit; excess > 0 {
		for _, r := range all[:excess] {
			delete(s.records, r.place)
		}
		s.floor = all[excess]
	}
}

// inOrder returns the records to show, as they arrived.
func (s *story) inOrder() []*finding {
	s.prune()
	return slices.SortedFunc(maps.Values(s.records), func(a, b *finding) int {
		return cmp.Or(a.arrived().Compare(b.arrived()), a.compare(b.place))
	})
}

func (s *story) hint(text string) {
	if len(s.hints) < mostHints && !slices.Contains(s.hints, text) {
		s.hints = append(s.hints, text)
	}
}

func excerpt(data []byte) string {
	if len(data) <= mostBody {
		return string(data)
	}
	return strings.ToValidUTF8(string(data[:mostBody]), "") + "…"
}
