package router

import (
	"context"

	"github.com/jetjoin/jetjoin/internal/format/bucket"
	"github.com/jetjoin/jetjoin/internal/store/catalog"
	"github.com/jetjoin/jetjoin/internal/store/source"
	"github.com/jetjoin/jetjoin/internal/worker/router/reader"
)

// Streams finds the streams that have come to hold the inputs' subjects since the join was created.
// [*source.Origins] documents the methods.
type Streams interface {
	// Update also returns the source of each origin.
	Update(ctx context.Context) ([]bucket.Origin, []reader.Source, error)
	LookUp(ctx context.Context, input int, reading []string) (found bool, _ error)
}

type storedStreams struct {
	*source.Origins
	join *catalog.Join
}

func (s storedStreams) Update(ctx context.Context) ([]bucket.Origin, []reader.Source, error) {
	origins, err := s.Origins.Update(ctx)
	return origins, sourcesOf(s.join, origins), err
}

// sourcesOf returns the source of each origin.
func sourcesOf(join *catalog.Join, origins []bucket.Origin) []reader.Source {
	sources := make([]reader.Source, len(origins))
	for _, read := range bucket.AllStreams(join.Spec, origins) {
		sources[read.Index] = source.New(join, read)
	}
	return sources
}
