package catalog

import (
	"context"

	"github.com/jetjoin/jetjoin/internal/format/bucket"
	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// UseStoredShards has the join go by the stored number of shards, whatever its file says.
// Call it while the join is being opened.
func (j *Join) UseStoredShards(stored *bucket.Settings) {
	j.FileShards = j.Spec.Shards
	j.Spec, j.Growths = spec.WithShards(j.Spec, stored.Spec.Shards), stored.Growths
}

// StoredTopology reads the join's topology as it is now, which may be later than [Join.Topology].
func (j *Join) StoredTopology(ctx context.Context) (names.Topology, error) {
	stored, err := j.Bucket.Settings(ctx)
	if err != nil {
		return names.Topology{}, err
	}
	return spec.TopologyOf(stored.Spec).After(stored.Growths), nil
}

// CheckTopology returns [names.ErrGrown] if the join has more shards than when it was opened.
func (j *Join) CheckTopology(ctx context.Context) error {
	now, err := j.StoredTopology(ctx)
	if err == nil && now.Count() > j.Spec.Shards {
		return names.ErrGrown
	}
	return err
}
