package store

import (
	"cmp"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/engine/spec"
	"github.com/jetjoin/jetjoin/internal/format/names"
)

// DuplicateWindow is how long a feeder's retry is known for one.
const DuplicateWindow = 2 * time.Minute

// Configs returns the streams that a join needs: first the one behind its KV
// bucket, then the object store's, the output stream, and the shards' logs.
func Configs(join *spec.Spec) []jetstream.StreamConfig {
	name := join.Name
	kv := baseConfig(join, names.KVStream(name), "settings and leases", names.KVSubject(name, ">"))
	kv.MaxMsgsPerSubject, kv.DenyDelete, kv.AllowRollup, kv.AllowDirect = 1, true, true, true

	objects := baseConfig(join, names.ObjectStream(name), "snapshots", names.ObjectChunks(name, ">"), names.ObjectMetas(name))
	objects.AllowRollup, objects.AllowDirect = true, true

	out := baseConfig(join, names.OutStream(name), "rows, dead letters and marks",
		names.Rows(name), names.DeadLetters(name), names.Marks(name))
	out.MaxBytes, out.MaxAge = cmp.Or(join.MaxBytes, -1), join.Output.MaxAge
	out.AllowAtomicPublish, out.AllowRollup, out.AllowMsgTTL = true, true, true
	out.Duplicates = time.Second // it may not exceed MaxAge, and nothing here has an id

	configs := []jetstream.StreamConfig{kv, objects, out}
	for shard := range join.Shards {
		log := baseConfig(join, names.InStream(name, shard), "the log of a shard",
			names.In(name, shard, "*"), names.Log(name, shard, "*"))
		log.MaxBytes = cmp.Or(join.MaxBytes, -1)
		configs = append(configs, log)
	}
	return configs
}

// FromConfigs returns the streams that from.create makes if no stream holds the
// sources' subjects.
func FromConfigs(join *spec.Spec) (configs []jetstream.StreamConfig) {
	for _, source := range join.Sources {
		from := source.From
		name := cmp.Or(from.Stream, names.FromStream(join.Name, source.Name))
		switch shared := slices.IndexFunc(configs, func(c jetstream.StreamConfig) bool { return c.Name == name }); {
		case !from.Create || slices.ContainsFunc(configs, holds(from.Subject)):
		case shared >= 0:
			configs[shared].Subjects = append(configs[shared].Subjects, from.Subject)
		default:
			config := baseConfig(join, name, "producers' records", from.Subject)
			config.MaxBytes = cmp.Or(join.MaxBytes, -1)
			configs = append(configs, config)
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
		Duplicates:  DuplicateWindow,

		MaxConsumers: -1, MaxMsgs: -1, MaxBytes: -1, MaxMsgsPerSubject: -1, MaxMsgSize: -1,
	}
}
