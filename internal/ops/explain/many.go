package explain

import (
	"fmt"
	"strings"

	"github.com/jetjoin/jetjoin/internal/format/deadletter"
	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// A table with many is explained by the value that it is looked up by, since that says which shard has the
// records. A story then has the changes that put a record in that array, and those that took one out.

// ofArrays reports whether the keys are those of a table with many.
func (q *search) ofArrays() bool {
	input := spec.InputIndex(q.store.Spec, q.Table)
	return spec.KindOf(q.store.Spec, input).IsTable() && spec.HasMany(spec.TableOf(q.store.Spec, input))
}

// noteArray says what the key of a table with many was taken for, or a record's own key would seem to be missing.
func (q *search) noteArray(st *story) {
	if q.ofArrays() {
		t := spec.TableOf(q.store.Spec, spec.InputIndex(q.store.Spec, q.Table))
		st.hint(fmt.Sprintf("table %s has many, so these are its records whose %s is %s", t.Name, strings.Join(t.Many, ", "), st.key))
	}
}

// storyOf returns the story of the record just read, or nil.
func (q *search) storyOf(read *record.Reading) *story {
	if q.ofArrays() {
		return q.exact[string(read.Group)]
	}
	return q.exact[string(read.RawKey)]
}

// storyOfLetter returns the story of a dead letter's record, or nil.
func (q *search) storyOfLetter(l *deadletter.Letter) *story {
	if !q.ofArrays() {
		return q.exact[Key(l.Key).id()]
	}
	for _, st := range q.stories {
		if st.records[q.placeOf(l.Shard, record.Position{Seq: l.Seq, Index: l.Index})] != nil {
			return st
		}
	}
	return nil
}

// onElement adds a change to the stories of the array that its record joins, and of any that it leaves.
func (r *logSearch) onElement(read *record.Reading, keep func(*story) *finding) {
	joined := r.storyOf(read)
	for _, st := range r.stories {
		if st.shard != r.number {
			continue
		}
		left := st.elements[string(read.RawKey)] || st.elements[string(read.OldKey)] || read.Truncates
		if st != joined && !left {
			continue
		}
		found := keep(st)
		if read.Bare {
			found.body = "a change to the record with the key " + Key(read.Key()).String()
		}
		if read.Ignored() {
			continue
		}
		if found.leaves = st != joined; read.Truncates || st.elements == nil {
			st.elements = map[string]bool{}
		}
		delete(st.elements, string(read.OldKey))
		if st.elements[string(read.RawKey)] = true; found.leaves {
			delete(st.elements, string(read.RawKey))
		}
	}
}

// onElementOutcome notes what became of a change that onElement has kept.
func (r *logSearch) onElementOutcome(o *operator.Outcome) {
	if len(o.Members) != 1 || o.Kind == operator.DeadRow { // which, in a view, has only the place of the last change
		return
	}
	for _, st := range r.stories {
		if found := st.records[r.placeOf(r.number, o.Members[0].Position)]; found != nil {
			found.replayed.note(o, nil)
		}
	}
}
