package output

import (
	"context"
	"errors"
	"slices"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/natsx/pattern"
)

// Durable consumers of the output stream are all the user's: jetjoin's own are ephemeral.

// consumersBehind returns the durable consumers that have yet to acknowledge a row or dead letter below the
// sequence before. kept is how far the stream may be trimmed: before, or the first such message if there is
// any.
func (s *Stream) consumersBehind(ctx context.Context, out *jetstream.StreamInfo, before uint64) (behind []string, kept uint64, _ error) {
	if out.State.Consumers == 0 || before <= out.State.FirstSeq {
		return nil, before, nil
	}
	consumers, err := s.stream.Consumers(ctx)
	if err != nil {
		return nil, 0, err
	}
	kept = before
	for _, c := range consumers {
		if c.Config.Durable == "" {
			continue
		}
		first, err := s.firstUnacknowledged(ctx, &c)
		if err != nil {
			return nil, 0, err
		}
		if first < before {
			behind, kept = append(behind, c.Name), min(kept, first)
		}
	}
	slices.Sort(behind)
	return behind, kept, nil
}

// firstUnacknowledged returns a sequence before which a consumer needs no row or dead letter,
// or Forever if it needs none. The consumer's own position will not do, because it stays put for
// as long as no message passes the consumer's filters.
func (s *Stream) firstUnacknowledged(ctx context.Context, c *jetstream.ConsumerInfo) (uint64, error) {
	done := c.AckFloor.Stream
	if c.NumAckPending == 0 {
		done = c.Delivered.Stream
	}
	first := natsx.Forever
	for _, filter := range natsx.FiltersOf(&c.Config) {
		for _, kind := range s.filters() {
			if !pattern.OverlapsAny([]string{kind}, filter) {
				continue
			}
			// A filter may also let marks through, which hold nothing back.
			seq, err := s.nextSeq(ctx, filter, done+1)
			if err == nil && seq != natsx.Forever {
				seq, err = s.nextSeq(ctx, kind, seq)
			}
			if err != nil {
				return 0, err
			}
			first = min(first, seq)
		}
	}
	return first, nil
}

// nextSeq returns the first sequence from a given one that has a message on a subject, or Forever.
func (s *Stream) nextSeq(ctx context.Context, filter string, from uint64) (uint64, error) {
	e, err := s.stream.Next(ctx, filter, from)
	if errors.Is(err, natsx.ErrNotFound) {
		return natsx.Forever, nil
	}
	return e.Seq, err
}

// ConsumersBehind returns the durable consumers that have yet to acknowledge a row or dead letter
// that is older than output.max_age.
func (t Trimmer) ConsumersBehind(ctx context.Context) ([]string, error) {
	out, err := t.stream.Info(ctx)
	if err != nil {
		return nil, err
	}
	young, err := KeptByAge(ctx, t.join.NATS, out, AgeLimit(&out.Config))
	if err != nil {
		return nil, err
	}
	behind, _, err := t.output.consumersBehind(ctx, out, young)
	return behind, err
}
