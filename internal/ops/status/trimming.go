package status

import (
	"context"

	"github.com/jetjoin/jetjoin/internal/store"
)

// Trimming is how far the output stream is trimmed.
type Trimming struct {
	store.Retention
	// Readers are the joins that read this one, if any of them still needs its oldest message.
	Readers []string
}

func (t *Trimming) collect(ctx context.Context, s *store.Store) (err error) {
	if t.Retention, err = s.OutputTrimmer().Retention(ctx); err != nil || t.Age == 0 || t.Now.Sub(t.Oldest) <= t.Age {
		return err
	}
	unread, err := s.FirstUnread(ctx)
	if err == nil && unread <= t.First {
		t.Readers, err = s.Readers(ctx)
	}
	return err
}
