package once

import (
	"context"

	"github.com/jetjoin/jetjoin/internal/spill"
)

// chunkSize only sets the size of writes, since these files never go to JetStream.
const chunkSize = 256 << 10

// newColdStore returns an operator's store in some resources, or if they are nil in the process's default.
func newColdStore(ctx context.Context, resources *spill.Resources) *spill.Store {
	if resources == nil {
		resources = spill.Shared(spill.Limits{})
	}
	return resources.NewStore(ctx, chunkSize)
}
