package store

import (
	"slices"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/spec"
)

// ConfigsOfAll returns the streams that some joins need, with those of from.create and output.create.
// A subject can be in one stream only, so it goes to the first join that asks for it.
// No server is asked, so a join that sets no replicas gets one, which any server takes.
func ConfigsOfAll(joins []*spec.Spec) (configs []jetstream.StreamConfig) {
	for _, join := range joins {
		configs = append(configs, Configs(join)...)
		for _, made := range slices.Concat(FromConfigs(join), TargetConfigs(join)) {
			made.Subjects = slices.DeleteFunc(made.Subjects, func(subject string) bool { return slices.ContainsFunc(configs, holds(subject)) })
			if shared := slices.IndexFunc(configs, func(c jetstream.StreamConfig) bool { return c.Name == made.Name }); shared >= 0 {
				configs[shared].Subjects = append(configs[shared].Subjects, made.Subjects...)
			} else if len(made.Subjects) > 0 {
				configs = append(configs, made)
			}
		}
	}
	for i := range configs {
		configs[i].Replicas = max(configs[i].Replicas, 1)
	}
	return configs
}
