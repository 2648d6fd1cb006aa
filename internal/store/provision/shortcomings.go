package provision

import (
	"slices"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/natsx/pattern"
	"github.com/jetjoin/jetjoin/internal/store/output"
)

// shortcomings lists what a stream of a join needs and lacks. Each is a setting by which
// the server would lose a message, store one that nobody sent, or stop the join for good.
func shortcomings(join string, have, want jetstream.StreamConfig) (needs []string) {
	need := func(met bool, setting string) {
		if !met {
			needs = append(needs, setting)
		}
	}
	isOutput := want.Name == names.OutStream(join)
	isInternal := names.IsInStream(join, want.Name) || isOutput || want.Name == names.KVStream(join) || want.Name == names.ObjectStream(join)

	// What comes in.
	for _, subject := range want.Subjects {
		need(slices.Contains(have.Subjects, subject), "the subject "+subject)
	}
	for _, subject := range have.Subjects {
		need(!isInternal || slices.Contains(want.Subjects, subject), "no subject "+subject)
	}
	need(have.Mirror == nil, "no mirror")
	need(len(have.Sources) == 0 || !isInternal, "no sources")
	need(have.SubjectTransform == nil, "no subject_transform")
	need(!republishesToLogs(join, have.RePublish), "no republish to the join's own logs")
	need(!have.AllowMsgSchedules, "no allow_msg_schedules")

	// What is refused.
	need(!have.Sealed, "no sealed")
	need(!have.NoAck, "no no_ack")
	need(!have.AllowMsgCounter, "no allow_msg_counter")
	need(!have.DiscardNewPerSubject, "no discard_new_per_subject")
	need(have.MaxMsgSize <= 0, "no max_msg_size")
	need(!have.DenyPurge, "no deny_purge")

	// What is kept.
	need(have.Storage == jetstream.FileStorage, "storage: file")
	need(have.PersistMode == jetstream.DefaultPersistMode, "persist_mode: default")
	need(have.Retention == want.Retention, "limits retention")
	need(have.Discard == want.Discard || have.MaxBytes <= 0 && have.MaxMsgs <= 0, "discard: new")
	need(have.MaxAge == 0 || want.MaxAge > 0 || isOutput, "no max_age") // see [output.Stream.CheckAgeLimit]
	need(have.MaxMsgsPerSubject <= 0 || want.MaxMsgsPerSubject > 0, "no max_msgs_per_subject")
	need(have.SubjectDeleteMarkerTTL == 0, "no subject_delete_marker_ttl")
	// With these, a header of a producer's deletes records that have not been read.
	need(!have.AllowMsgTTL || !takesRecords(join, want.Name), "no allow_msg_ttl")
	need(!have.AllowRollup || !takesRecords(join, want.Name), "no allow_rollup_hdrs")

	need(have.AllowAtomicPublish || !want.AllowAtomicPublish, "allow_atomic")
	need(have.AllowRollup || !want.AllowRollup, "allow_rollup_hdrs")
	need(have.AllowMsgTTL || !want.AllowMsgTTL, "allow_msg_ttl")
	need(have.AllowDirect || !want.AllowDirect, "allow_direct")
	return needs
}

// Mended returns the config with which to recreate one of a join's streams in a restore. It removes the
// max_age that an earlier release gave the output stream, and the harmful settings that cannot be turned off
// once a stream exists.
func Mended(join string, config jetstream.StreamConfig) jetstream.StreamConfig {
	config.Storage, config.PersistMode = jetstream.FileStorage, jetstream.DefaultPersistMode
	config.DenyPurge, config.AllowMsgCounter, config.AllowMsgSchedules, config.SubjectDeleteMarkerTTL = false, false, false, 0
	if takesRecords(join, config.Name) {
		config.AllowMsgTTL, config.AllowRollup = false, false
	}
	if config.Name == names.OutStream(join) {
		return output.WithAgeLimit(config, output.AgeLimit(&config))
	}
	return config
}

func takesRecords(join, stream string) bool {
	return names.IsInStream(join, stream) || names.IsFromStream(join, stream)
}

func republishesToLogs(join string, republish *jetstream.RePublish) bool {
	if republish == nil {
		return false
	}
	to, _ := pattern.Republished(republish, ">")
	return pattern.Within(to, names.Own(join)+"in.>") || pattern.Within(to, names.Own(join)+"log.>")
}
