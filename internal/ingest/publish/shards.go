package publish

import (
	"context"
	"strconv"
	"time"

	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/store"
)

// topologyWatch keeps up with a join that grows. Being behind loses nothing, since the shards
// pass on what is hashed by an earlier number.
type topologyWatch struct {
	store   *store.Store
	known   names.Topology
	checked time.Time
}

// latest returns the join's topology, which it reads again if that was last tried a while ago.
func (w *topologyWatch) latest() names.Topology {
	const trusted, patience = 2 * time.Second, time.Second
	if time.Since(w.checked) > trusted && w.store.NATS.Connected() {
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		defer cancel()
		if now, err := w.store.StoredTopology(ctx); err == nil {
			w.known = now
		}
		w.checked = time.Now()
	}
	return w.known
}

// followTopology has the next batch hashed by the number of shards that the join has now.
func (p *Packer) followTopology() {
	if p.topology == nil {
		return
	}
	now := p.topology.latest()
	shards := now.ForProducers()
	if p.shardsHeader = ""; now.HasGrown() {
		p.shardsHeader = strconv.Itoa(shards)
	}
	if shards == p.join.Shards {
		return
	}
	p.join = spec.WithShards(p.join, shards)
	p.reader, _ = record.NewReader(p.join) // NewPacker has made one of the same expressions
	var subjects int
	p.destinations, subjects = destinations(p.join)
	p.packs = make([]pack, subjects)
}
