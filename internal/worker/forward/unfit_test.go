package forward_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/store/forwarded"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

func republishing(source, destination string) func(*jetstream.StreamConfig) {
	return func(c *jetstream.StreamConfig) {
		c.RePublish = &jetstream.RePublish{Source: source, Destination: destination}
	}
}

func TestTargetThatLeadsBackIsRefused(t *testing.T) {
	t.Parallel()
	type streams = []jetstream.StreamConfig
	shop := func(sources ...*jetstream.StreamSource) jetstream.StreamConfig {
		return jetstream.StreamConfig{Name: "SHOP", Subjects: []string{"shop.>"}, Sources: sources}
	}
	renaming := func(stream, source, destination string) *jetstream.StreamSource {
		return &jetstream.StreamSource{Name: stream, SubjectTransforms: []jetstream.SubjectTransformConfig{{Source: source, Destination: destination}}}
	}
	relay := jetstream.StreamConfig{Name: "RELAY", Subjects: []string{"relay.>"}}
	republishing("relay.*", "shop.{{wildcard(1)}}")(&relay)
	mirror := jetstream.StreamConfig{Name: "COPY", Mirror: &jetstream.StreamSource{Name: "BILLING"}}
	r := &rig{Fixture: testkit.Serve(t, nil), t: t}
	for want, all := range map[string]streams{
		"because stream BILLING stores them as billing.*, it republishes them to shop.*, stream SHOP stores them as shop.*, and a reads shop.a there": {
			billing(republishing("billing.>", "shop.>")), shop(),
		},
		"to relay.*, stream RELAY stores them as relay.*, it republishes them to shop.*": {billing(republishing("billing.>", "relay.>")), relay, shop()},
		"to join.j.in.0.*, and those subjects are the join's own":                        {billing(republishing("billing.>", "join.j.in.0.>")), shop()},
		"stream SHOP copies them as shop.*, and a reads":                                 {billing(nil), shop(renaming("BILLING", "billing.>", "shop.>"))},
		"stream COPY copies them as billing.*, stream SHOP copies them as shop.b, and b": {billing(nil), mirror, shop(renaming("COPY", "billing.eu", "shop.b"))},
		// None of these reaches a source.
		"":   {billing(republishing("billing.>", "shop.audit.>")), shop(&jetstream.StreamSource{Name: "BILLING"})},
		" ":  {billing(republishing("billing.other.>", "shop.>")), shop()},
		"  ": {billing(nil), mirror, shop(renaming("COPY", "billing.other.*", "shop.a"))},
	} {
		for _, config := range all {
			r.setStream(config)
		}
		r.Create("name: j\nshards: 1\nkey: id\nselect: [id]\nsources: {a: {from: shop.a}, b: {from: shop.b}}\noutput:\n  subject: billing.{id}")
		err := r.prepare()
		if want = strings.TrimSpace(want); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
		for _, config := range all {
			testkit.Must(t, r.JS.DeleteStream(t.Context(), config.Name))
		}
	}
}

func TestLoopThatIsMadeLaterStopsTheRows(t *testing.T) {
	t.Parallel()
	r := newShop(t, billing(nil))
	r.Create("name: j\nshards: 1\nkey: id\nmatch: all\ntimeout: 1h\nselect: [id]\nsources: {a: {from: shop.a}, b: {from: shop.b}}\noutput: {subject: billing.a}").Work(worker.Options{})
	r.produce("shop.a", row(1, "eu", 0))
	r.produce("shop.b", row(1, "eu", 0))
	r.settles(1, 0, 0)
	r.setStream(jetstream.StreamConfig{Name: "SHOP", Subjects: []string{"shop.>"}, Storage: jetstream.MemoryStorage, Sources: []*jetstream.StreamSource{
		{Name: "BILLING", SubjectTransforms: []jetstream.SubjectTransformConfig{{Source: "billing.>", Destination: "shop.>"}}},
	}})
	r.awaitBlocked("the join would read its own rows")
}

func TestInterestStreamGetsOnlyRowsThatItKeeps(t *testing.T) {
	t.Parallel()
	r := newRig(t, "subject: billing.{region}", billing(func(c *jetstream.StreamConfig) { c.Retention = jetstream.InterestPolicy }))
	consume := func(region string) {
		_, err := r.JS.CreateConsumer(t.Context(), "BILLING", jetstream.ConsumerConfig{Durable: region, FilterSubject: "billing." + region})
		testkit.Must(t, err)
	}
	const why = "stream BILLING has interest retention and no consumer"
	r.start()
	want := []string{row(1, "eu", 0), row(1, "us", 1), row(1, "eu", 2)}
	r.commit(want...)
	if s := r.awaitBlocked(why); s.Sent != 0 || s.Backlog != 3 {
		t.Errorf("with no consumer: got %+v", s)
	}
	consume("eu")
	r.await("only the first row is sent", func(s *forwarded.State) bool { return s.Sent == 1 && strings.Contains(s.Blocked, why) })
	consume("us")
	r.settles(3, 0, 0)
	r.holds("BILLING", want...)

	testkit.Must(t, r.JS.DeleteConsumer(t.Context(), "BILLING", "us"))
	r.commit(row(1, "us", 3))
	if s := r.awaitBlocked(why); s.Sent != 3 {
		t.Errorf("after its consumer was deleted: got %+v", s)
	}
}

func TestFullBucketShowsNoValue(t *testing.T) {
	t.Parallel()
	r := newRig(t, "subject: $KV.B.{region}", billing(func(c *jetstream.StreamConfig) {
		c.Subjects, c.MaxMsgsPerSubject, c.MaxMsgs, c.MaxMsgSize = []string{"$KV.B.>"}, 1, 1, 400
	}))
	r.start()
	r.commit(row(1, "secret"+strings.Repeat("x", 500), 0), row(1, "secret@one", 1), row(1, "secret@two", 2))
	r.awaitBlocked("sending a row to $KV.B.{region}: stream BILLING refuses it")
	progress, err := r.Store.Bucket.Key(t.Context(), r.lanes()[1].Lane.Key())
	testkit.Must(t, err)
	report, err := json.Marshal(r.Status())
	testkit.Must(t, err)
	for what, text := range map[string]string{"progress": string(progress.Data), "status": string(report), "log": r.Log.String()} {
		if strings.Contains(text, "secret") || !strings.Contains(text, "$KV.B.{region}") {
			t.Errorf("the %s is to have the template and no value: %s", what, text)
		}
	}
}
