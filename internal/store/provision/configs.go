package provision

import (
	"cmp"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/format/forwarding"
	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/record/subject"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/store/output"
)

// Configs returns the streams that a join needs: first the stream behind its KV bucket, then the object
// store's, the output stream, and the shards' logs. If the file has max_bytes, every stream gets a byte limit,
// because some accounts require that. Only the output stream sets a duplicate window, so the others get the
// server's default. Replicas is zero if the file does not set replicas.
func Configs(join *spec.Spec) []jetstream.StreamConfig {
	name := join.Name
	kv := baseConfig(join, names.KVStream(name), "settings and leases", names.KVSubject(name, ">"))
	kv.MaxMsgsPerSubject, kv.DenyDelete, kv.AllowRollup, kv.AllowDirect = 1, true, true, true
	kv.MaxBytes = min(kv.MaxBytes, 1_000_000+4_000*int64(join.Shards))

	objects := baseConfig(join, names.ObjectStream(name), "snapshots", names.ObjectChunks(name, ">"), names.ObjectMetas(name))
	objects.AllowRollup, objects.AllowDirect = true, true

	out := baseConfig(join, names.OutStream(name), "rows, dead letters and marks",
		names.Rows(name), names.DeadLetters(name), names.Marks(name))
	out = output.WithAgeLimit(out, join.Output.MaxAge)
	out.AllowAtomicPublish, out.AllowRollup, out.AllowMsgTTL = true, true, true
	out.Duplicates = 100 * time.Millisecond // the least there is: nothing here has an id

	configs := []jetstream.StreamConfig{kv, objects, out}
	for shard, log := range spec.TopologyOf(join).Logs() {
		configs = append(configs, baseConfig(join, log, "the log of a shard",
			names.In(name, shard, "*"), names.Log(name, shard, "*")))
	}
	return configs
}

// FromConfigs returns the streams that from.create makes if no stream holds the
// inputs' subjects.
func FromConfigs(join *spec.Spec) (configs []jetstream.StreamConfig) {
	for _, source := range spec.Inputs(join) {
		from := source.From
		name := cmp.Or(from.Stream, names.FromStream(join.Name, source.Name))
		switch shared := slices.IndexFunc(configs, func(c jetstream.StreamConfig) bool { return c.Name == name }); {
		case !from.Create || slices.ContainsFunc(configs, holds(from.Subject)):
		case shared >= 0:
			configs[shared].Subjects = append(configs[shared].Subjects, from.Subject)
		default:
			configs = append(configs, baseConfig(join, name, "producers' records", from.Subject))
		}
	}
	return configs
}

func holds(subject string) func(jetstream.StreamConfig) bool {
	return func(config jetstream.StreamConfig) bool { return slices.Contains(config.Subjects, subject) }
}

func baseConfig(join *spec.Spec, stream, contents string, on ...string) jetstream.StreamConfig {
	return jetstream.StreamConfig{
		Name:        stream,
		Description: "jetjoin " + join.Name + ": " + contents,
		Subjects:    on,
		Retention:   jetstream.LimitsPolicy,
		Discard:     jetstream.DiscardNew,
		Storage:     jetstream.FileStorage,
		Replicas:    join.Replicas,
		MaxBytes:    cmp.Or(join.MaxBytes, -1),

		MaxConsumers: -1, MaxMsgs: -1, MaxMsgsPerSubject: -1, MaxMsgSize: -1,
	}
}

// TargetConfigs returns the stream that output.create makes if none holds a route's subject.
// Once made it is the user's: no later setting changes its limits, and it outlasts the join.
func TargetConfigs(join *spec.Spec, route forwarding.Route) []jetstream.StreamConfig {
	template, err := subject.Parse(route.Subject(join))
	if err != nil || !join.Output.Create {
		return nil
	}
	config := baseConfig(join, route.Stream(join.Name), route.Noun()+"s for "+route.Setting(), template.Filter())
	if bucket := template.Bucket(); bucket != "" {
		config.Name, config.Subjects = names.BucketStream(bucket), []string{names.BucketSubject(bucket, ">")}
		config.MaxMsgsPerSubject, config.DenyDelete, config.AllowRollup, config.AllowDirect = 1, true, true, true
	} else {
		config.MaxAge = join.Output.MaxAge
	}
	return []jetstream.StreamConfig{config}
}

// ConfigsOfAll returns the streams that some joins need, with those of from.create and output.create.
// A subject can be in one stream only, so it goes to the first join that asks for it.
// No server is asked, so a join that sets no replicas gets one, which any server takes.
func ConfigsOfAll(joins []*spec.Spec) (configs []jetstream.StreamConfig) {
	for _, join := range joins {
		configs = append(configs, Configs(join)...)
		for _, made := range slices.Concat(FromConfigs(join), TargetConfigs(join, forwarding.Rows), TargetConfigs(join, forwarding.Letters)) {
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
