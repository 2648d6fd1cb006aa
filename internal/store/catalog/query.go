package catalog

import (
	"context"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/natsx"
)

// ErrQueryHeld is returned for a query.subject that a stream holds.
var ErrQueryHeld = errors.New("the stream would store each request, and its ack would be taken for the answer: pick a subject that no stream holds")

// CheckQuerySubject returns [ErrQueryHeld] if a subject cannot be the join's query.subject.
func (j *Join) CheckQuerySubject(ctx context.Context, subject string) error {
	ctx, cancel := context.WithTimeout(ctx, natsx.RequestTimeout)
	defer cancel()
	streams, err := j.NATS.StreamNames(ctx, jetstream.WithStreamListSubject(subject))
	if err == nil && len(streams) > 0 {
		return fmt.Errorf("stream %s holds %s, which is query.subject, so %w", streams[0], subject, ErrQueryHeld)
	}
	return err
}
