package store

import (
	"cmp"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/pkg/join"
	"github.com/jetjoin/jetjoin/pkg/subjects"
)

// DuplicateWindow is how long a feeder's retry is known for one.
const DuplicateWindow = 2 * time.Minute

// KVStream is the stream behind a join's KV bucket.
func KVStream(name string) string { return "KV_" + subjects.Bucket(name) }

// KVSubject is the subject that a key of the join's bucket is stored on.
func KVSubject(name, key string) string { return "$KV." + subjects.Bucket(name) + "." + key }

// ObjectStream is the stream behind a join's object store.
func ObjectStream(name string) string { return "OBJ_" + subjects.Bucket(name) }

func objectSubject(name, rest string) string { return "$O." + subjects.Bucket(name) + "." + rest }

// Configs returns the streams that a join needs: first the one behind its KV
// bucket, then the object store's, the output stream, and the shards' logs.
func Configs(spec *join.Spec) []jetstream.StreamConfig {
	name := spec.Name
	kv := baseConfig(spec, KVStream(name), "settings and leases", KVSubject(name, ">"))
	kv.MaxMsgsPerSubject, kv.DenyDelete, kv.AllowRollup, kv.AllowDirect = 1, true, true, true

	objects := baseConfig(spec, ObjectStream(name), "snapshots", objectSubject(name, "C.>"), objectSubject(name, "M.>"))
	objects.AllowRollup, objects.AllowDirect = true, true

	out := baseConfig(spec, subjects.OutStream(name), "rows, dead letters and marks",
		subjects.Rows(name), subjects.DeadLetters(name), mark.Subjects(name))
	out.MaxBytes, out.MaxAge = cmp.Or(spec.MaxBytes, -1), spec.Output.MaxAge
	out.AllowAtomicPublish, out.AllowRollup, out.AllowMsgTTL = true, true, true
	out.Duplicates = time.Second // it may not exceed MaxAge, and nothing here has an id

	configs := []jetstream.StreamConfig{kv, objects, out}
	for shard := range spec.Shards {
		log := baseConfig(spec, subjects.InStream(name, shard), "the log of a shard",
			subjects.In(name, shard, "*"), shardlog.Kind("*").Subject(name, shard))
		log.MaxBytes = cmp.Or(spec.MaxBytes, -1)
		configs = append(configs, log)
	}
	return configs
}

// FromConfigs returns the streams that from.create makes if no stream holds the
// sources' subjects.
func FromConfigs(spec *join.Spec) (configs []jetstream.StreamConfig) {
	for _, source := range spec.Sources {
		from := source.From
		name := cmp.Or(from.Stream, FromPrefix(spec.Name)+source.Name)
		switch shared := slices.IndexFunc(configs, func(c jetstream.StreamConfig) bool { return c.Name == name }); {
		case !from.Create || slices.ContainsFunc(configs, holds(from.Subject)):
		case shared >= 0:
			configs[shared].Subjects = append(configs[shared].Subjects, from.Subject)
		default:
			config := baseConfig(spec, name, "producers' records", from.Subject)
			config.MaxBytes = cmp.Or(spec.MaxBytes, -1)
			configs = append(configs, config)
		}
	}
	return configs
}

func holds(subject string) func(jetstream.StreamConfig) bool {
	return func(config jetstream.StreamConfig) bool { return slices.Contains(config.Subjects, subject) }
}

// FromPrefix starts the names of the streams that a join made for its sources.
func FromPrefix(name string) string { return subjects.Bucket(name) + "_FROM_" }

func baseConfig(spec *join.Spec, stream, contents string, on ...string) jetstream.StreamConfig {
	return jetstream.StreamConfig{
		Name:        stream,
		Description: "jetjoin " + spec.Name + ": " + contents,
		Subjects:    on,
		Retention:   jetstream.LimitsPolicy,
		Discard:     jetstream.DiscardNew,
		Storage:     jetstream.FileStorage,
		Replicas:    spec.Replicas,
		Duplicates:  DuplicateWindow,

		MaxConsumers: -1, MaxMsgs: -1, MaxBytes: -1, MaxMsgsPerSubject: -1, MaxMsgSize: -1,
	}
}
