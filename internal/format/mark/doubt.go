package mark

import (
	"slices"
	"time"

	"github.com/jetjoin/jetjoin/internal/engine/record"
	"github.com/jetjoin/jetjoin/internal/engine/spec"
)

// doubtLasts is how long sound times leave a doubt standing, so that one wrong
// producer among several is not hidden by the others.
const doubtLasts = time.Minute

// Doubt says that a source's times are numbers that are likely to be misread.
// It decides nothing, and the first release ignores it.
type Doubt struct {
	Source     string `json:"source"`
	TimeFormat string `json:"time_format"` // the one to set
	Detail     string `json:"detail"`
	// Seen is the stamp of the last entry that had such a time.
	Seen time.Time `json:"seen"`
}

// Doubts has at most one [Doubt] for each source.
type Doubts []Doubt

// Note takes the reading of a record of a source, from an entry with the given stamp.
func (d *Doubts) Note(source string, found *record.Reading, stamp time.Time) {
	i := slices.IndexFunc(*d, func(doubt Doubt) bool { return doubt.Source == source })
	switch {
	case found.Doubt == nil:
		if i >= 0 && !found.Time.IsZero() && stamp.Sub((*d)[i].Seen) >= doubtLasts {
			*d = slices.Delete(*d, i, i+1)
		}
	case i < 0:
		*d = append(*d, Doubt{source, found.Doubt.Format, found.Doubt.Advice(source), stamp.UTC()})
	default:
		(*d)[i].Seen = stamp.UTC()
	}
}

// under returns the doubts that a join's settings leave open. It changes d.
func (d Doubts) under(join *spec.Spec) Doubts {
	return slices.DeleteFunc(d, func(doubt Doubt) bool {
		i := spec.InputIndex(join, doubt.Source)
		return i < 0 || spec.Input(join, i).TimeFormat != ""
	})
}
