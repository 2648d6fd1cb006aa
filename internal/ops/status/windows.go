package status

import (
	"time"

	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/term"
)

// Windows describes the open windows of a shard, or of all. It is nil in a join of another form.
type Windows struct {
	// Open counts each key's windows that have records and are yet to close.
	Open uint64 `json:"open"`
	// NextClose is the first end of any of them. With event time it is a time on the shard's clock.
	NextClose time.Time `json:"next_close,omitzero"`
}

func windowsOf(join *spec.Spec, marks ...*mark.Mark) *Windows {
	if spec.FormOf(join) != spec.FormWindow {
		return nil
	}
	w := new(Windows)
	for _, m := range marks {
		if w.Open += uint64(m.Windows); w.NextClose.IsZero() || !m.NextClose.IsZero() && m.NextClose.Before(w.NextClose) {
			w.NextClose = m.NextClose
		}
	}
	return w
}

func (w *Windows) String() string {
	if w.NextClose.IsZero() {
		return term.Count(w.Open) + " open"
	}
	return term.Count(w.Open) + " open, and the next closes at " + w.NextClose.Format(time.RFC3339Nano)
}
