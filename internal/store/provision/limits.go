package provision

import (
	"fmt"
	"maps"
	"slices"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// plan is what is to be done to a join's streams, and the limits that it must fit.
type plan struct {
	join  *spec.Spec
	steps []step
	// replicas are those of a stream that is to be made.
	replicas int

	tiers map[string]jetstream.Tier // empty if one set of limits covers all streams
	tier  jetstream.Tier            // that those replicas fall under
	owner string                    // of those limits, in words
}

func newPlan(join *spec.Spec, replicas int, account *jetstream.AccountInfo) *plan {
	if len(account.Tiers) == 0 {
		return &plan{join: join, replicas: replicas, tier: account.Tier, owner: "the account"}
	}
	// The info also lists tiers that have streams and are no longer granted.
	maps.DeleteFunc(account.Tiers, func(_ string, tier jetstream.Tier) bool { return tier.Limits == jetstream.AccountLimits{} })
	name := fmt.Sprintf("R%d", replicas)
	return &plan{join: join, replicas: replicas, tiers: account.Tiers, tier: account.Tiers[name], owner: "tier " + name + " of the account"}
}

// replicasOf returns the replicas that one of the plan's streams ends with.
func (p *plan) replicasOf(stream string) int {
	return p.steps[slices.IndexFunc(p.steps, func(st step) bool { return st.want.Name == stream })].want.Replicas
}

// byteLimit fits the byte limit of a config from [Configs] to the account.
func (p *plan) byteLimit(have *jetstream.StreamConfig, want jetstream.StreamConfig) int64 {
	// A full bucket or object store would keep the logs from being trimmed.
	bestUnlimited := want.Name == names.KVStream(p.join.Name) || want.Name == names.ObjectStream(p.join.Name)
	switch required := p.tier.Limits.MaxBytesRequired; {
	case !required && bestUnlimited:
		return -1
	case required && have != nil && (want.MaxBytes <= 0 || bestUnlimited && have.MaxBytes <= 0 && have.Replicas == want.Replicas):
		return have.MaxBytes // an operator's, or from before the requirement
	}
	return want.MaxBytes
}

// usage is what streams take of a tier.
type usage struct {
	streams int
	// bytes is the sum of the streams' byte limits, which is what the account's info shows. reserved is what
	// counts against the account's limit: the same sum or, in an account without tiers, each limit times the
	// stream's replicas.
	bytes, reserved int64
}

func (p *plan) usage() (before, after usage) {
	add := func(u *usage, config *jetstream.StreamConfig) {
		if config == nil || p.tiers != nil && config.Replicas != p.replicas {
			return
		}
		u.streams++
		if config.MaxBytes > 0 && config.Storage == jetstream.FileStorage {
			u.bytes, u.reserved = u.bytes+config.MaxBytes, u.reserved+config.MaxBytes*p.copies(config.Replicas)
		}
	}
	for _, st := range p.steps {
		add(&before, st.have)
		add(&after, &st.want)
	}
	return before, after
}

func (p *plan) copies(replicas int) int64 {
	if p.tiers != nil {
		return 1
	}
	return int64(replicas)
}
