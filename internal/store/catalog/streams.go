package catalog

import (
	"context"

	"github.com/jetjoin/jetjoin/internal/format/bucket"
	"github.com/jetjoin/jetjoin/internal/natsx"
)

// StreamsRead returns the streams that the join's inputs were read from when the join was opened.
func (j *Join) StreamsRead() []bucket.StreamRead { return bucket.StreamsRead(j.Spec, j.Origins) }

// StreamsReadNow is [Join.StreamsRead] with the streams that a router has found since.
func (j *Join) StreamsReadNow(ctx context.Context) ([]bucket.StreamRead, error) {
	switch stored, err := j.Bucket.Settings(ctx); {
	case natsx.IsAbsent(err): // the bucket has been lost, and a worker is about to store the settings again
		return j.StreamsRead(), nil
	case err != nil:
		return nil, err
	default:
		return bucket.StreamsRead(stored.Spec, stored.Origins), nil
	}
}
