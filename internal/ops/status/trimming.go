package status

import (
	"context"

	"github.com/jetjoin/jetjoin/internal/store"
	"github.com/jetjoin/jetjoin/internal/store/output"
)

// Trimming is how far the output stream is trimmed.
type Trimming struct {
	output.Retention
	// Readers are the joins that read this one, if any of them still needs its oldest message.
	Readers []string
	// Consumers are the durable consumers that have yet to acknowledge an overdue message.
	Consumers []string
	// Unlisted says why the consumers are not known, if they are not.
	Unlisted error
}

func (t *Trimming) collect(ctx context.Context, s *store.Store) (err error) {
	if t.Retention, err = s.Output.Trimmer().Retention(ctx); err != nil || t.Age == 0 || t.Now.Sub(t.Oldest) <= t.Age {
		return err
	}
	t.Consumers, t.Unlisted = s.Output.Trimmer().ConsumersBehind(ctx)
	unread, err := s.Bucket.FirstUnread(ctx)
	if err == nil && unread <= t.First {
		t.Readers, err = s.Bucket.Readers(ctx)
	}
	return err
}
