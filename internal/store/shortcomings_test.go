package store_test

import (
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/store"
	"github.com/jetjoin/jetjoin/internal/store/provision"
	"github.com/jetjoin/jetjoin/internal/testkit"
)

func TestOperatorsStreamThatCanLoseOrForgeDataIsRefused(t *testing.T) {
	t.Parallel()
	type config = jetstream.StreamConfig
	const log, out, bucket, objects = "JOIN_j_IN_1", "JOIN_j_OUT", "KV_JOIN_j", "OBJ_JOIN_j"
	inMemory := func(c *config) { c.Storage = jetstream.MemoryStorage }
	marking := func(c *config) { c.AllowMsgTTL, c.SubjectDeleteMarkerTTL = true, time.Minute }
	js, join := testkit.Serve(t, nil).JS, testkit.Spec(t, pair)
	configs := map[string]config{}
	for _, c := range provision.Configs(join) {
		configs[c.Name] = c
		createStream(t, js, c)
	}
	replace := func(c config) {
		testkit.Must(t, js.DeleteStream(t.Context(), c.Name))
		createStream(t, js, c)
	}
	for _, c := range []struct {
		stream, needs string
		change        func(*config)
	}{
		{log, "storage: file", inMemory},
		{out, "storage: file", inMemory},
		{bucket, "storage: file", inMemory},
		{objects, "storage: file", inMemory},
		{log, "persist_mode: default", func(c *config) { c.PersistMode = jetstream.AsyncPersistMode }},
		{log, "no deny_purge", func(c *config) { c.DenyPurge = true }},
		{log, "no subject_delete_marker_ttl", marking},
		{out, "no subject_delete_marker_ttl", marking},
		{log, "no allow_msg_ttl", func(c *config) { c.AllowMsgTTL = true }},
		{log, "no allow_rollup_hdrs", func(c *config) { c.AllowRollup = true }},
		{log, "no allow_msg_schedules", func(c *config) { c.AllowMsgSchedules, c.Discard = true, jetstream.DiscardOld }},
		{log, "no allow_msg_counter", func(c *config) { c.AllowMsgCounter, c.Discard = true, jetstream.DiscardOld }},
		{log, "no no_ack", func(c *config) { c.NoAck = true }},
		{log, "no max_age", func(c *config) { c.MaxAge = time.Hour }},
		{log, "no sources", func(c *config) { c.Sources = []*jetstream.StreamSource{{Name: "OTHER"}} }},
		{log, "no subject_transform", func(c *config) {
			c.SubjectTransform = &jetstream.SubjectTransformConfig{Source: "join.j.in.1.a", Destination: "join.j.in.1.b"}
		}},
		{out, "no subject mine", func(c *config) { c.Subjects = append([]string{"mine"}, c.Subjects...) }},
		{out, "no republish to the join's own logs", func(c *config) {
			c.RePublish = &jetstream.RePublish{Source: "join.j.out.*", Destination: "join.j.in.{{wildcard(1)}}.a"}
		}},
		{bucket, "no discard_new_per_subject", func(c *config) { c.DiscardNewPerSubject = true }},
	} {
		changed := configs[c.stream]
		c.change(&changed)
		replace(changed)
		_, err := store.Open(t.Context(), js, join, provision.Check)
		if err == nil || !strings.Contains(err.Error(), "stream "+c.stream+": it needs") || !strings.Contains(err.Error(), c.needs) {
			t.Errorf("got %v, want %s to need %s", err, c.stream, c.needs)
		}
		replace(configs[c.stream])
	}

	harmless := configs[out]
	harmless.Compression, harmless.RePublish = jetstream.S2Compression, &jetstream.RePublish{Source: "join.j.out.>", Destination: "rows.>"}
	replace(harmless)
	open(t, js, pair, provision.Check)
}
