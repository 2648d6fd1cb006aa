package join

import (
	"io"
	"iter"
	"time"

	"github.com/jetjoin/jetjoin/internal/joinfile"
	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/operator/cold"
	"github.com/jetjoin/jetjoin/internal/operator/form"
	"github.com/jetjoin/jetjoin/internal/version"
)

// Core joins the records of one shard. It keeps all its state in memory, which only max_waiting and max_held limit.
// It is not safe for concurrent use.
type Core struct{ core form.Operator }

// Stats describes the state of a [Core].
type Stats = operator.Summary

// ErrNewerSnapshot is returned for a snapshot in a format from a later release.
var ErrNewerSnapshot = operator.ErrNewerSnapshot

// New returns the empty core of a shard.
//
// It calls emit with each outcome as it is decided, so a record with a million
// matches needs no memory for them. If emit returns false the core stops in
// mid-decision, and is of no further use.
func New(spec *Spec, shard int, emit func(*Outcome) bool) (*Core, error) {
	if err := joinfile.Check(spec); err != nil {
		return nil, err
	}
	return wrap(form.New(version.Newest, spec, shard, cold.None, passTo(emit)))
}

// Restore returns the core that wrote a snapshot, with the settings it had then.
func Restore(r io.Reader, emit func(*Outcome) bool) (*Core, error) {
	return wrap(form.Restore(r, cold.None, passTo(emit)))
}

func wrap(core form.Operator, err error) (*Core, error) {
	if err != nil {
		return nil, err
	}
	form.LimitMemories(core)
	return &Core{core}, nil
}

// Tick tells the core that the log has reached a time. An earlier time than it
// has seen changes nothing.
func (c *Core) Tick(t time.Time) { c.core.Tick(t) }

// NextTick returns the log time at which a Tick may next decide something, and
// false if nothing is waiting.
func (c *Core) NextTick() (time.Time, bool) { return c.core.NextTick() }

// Add takes a record that arrived at the time of the latest Tick. It keeps no reference to rec. The
// caller must leave out redeliveries: each call is a new record. Records that fall due together are
// handled in order of Position, and in no set order if they have the same Position.
func (c *Core) Add(rec *Record) { c.core.Add(rec) }

// Refuse makes a dead letter of a record that could not be brought to the
// core whole.
func (c *Core) Refuse(rec *Record, reason Reason, detail string) { c.core.Refuse(rec, reason, detail) }

// End closes every window, for input that has an end. No record may follow.
func (c *Core) End() { c.core.End() }

// Snapshot writes the core's whole state, with its settings.
func (c *Core) Snapshot(w io.Writer) error { return c.core.Snapshot(w) }

// Reconfigure moves the core's state to a new core with other settings, after
// which the old one is of no use. Running deadlines stay as they are.
func (c *Core) Reconfigure(spec *Spec) (*Core, error) {
	if err := joinfile.Check(spec); err != nil {
		return nil, err
	}
	return wrap(c.core, c.core.Reconfigure(spec))
}

// Spec returns the settings that the core decides by. Do not change them.
func (c *Core) Spec() *Spec { return c.core.Spec() }

// Stats describes the core's state.
func (c *Core) Stats() Stats { return c.core.Summary() }

// Held yields the records that the core holds, oldest first.
func (c *Core) Held() iter.Seq[Held] {
	return func(yield func(Held) bool) {
		for held := range form.HeldBy(c.core) {
			if !yield(Held{held.Member, held}) {
				return
			}
		}
	}
}

// Held is a record that a [Core] holds. It is valid until the core changes.
type Held struct {
	// In a Held, Member.Settled says that the record is already in a row.
	Member
	held form.Held
}

// Key returns the parts of the record's key.
func (h Held) Key() []string { return h.held.Key() }

// Record returns the record itself.
func (h Held) Record() Record { return h.held.Record() }

// Missing returns the names of the sources that it has no partner from.
func (h Held) Missing() []string { return h.held.Missing() }

// Until returns the time on the shard's clock at which its wait ends.
func (h Held) Until() time.Time { return h.held.Until() }
