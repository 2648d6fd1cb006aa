package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/pkg/feed"
)

// TestAnyServerTakesRowsOnASubject has a forwarder killed, so that the next must look in the target.
func TestAnyServerTakesRowsOnASubject(t *testing.T) {
	t.Parallel()
	const heading = "With output.subject"
	direct := func(t *testing.T) way {
		node := testkit.Start(t, withJetStream+leastUsers(t, strings.NewReplacer(), append(forServer(t), heading)...))
		js := node.Connect(t, "")
		return way{map[string]string{"url": node.Address}, js, js, true, 1}
	}
	leaf := func(t *testing.T) way {
		users := leastUsers(t, strings.NewReplacer("$JS.API", "$JS.hub.API", "$KV", "$JS.hub.API.$KV"), "Through a leaf node", heading)
		hub, leaf := hubAndLeaf(t, withJetStream, "jetstream {store_dir: $STORE, domain: edge}\n"+users)
		return way{map[string]string{"url": leaf.Address, "jetstream_domain": "hub"}, leaf.Connect(t, "$JS.hub.API"), hub.Connect(t, ""), true, 1}
	}
	for name, c := range map[string]struct {
		reach          func(*testing.T) way
		prefix, stream string
	}{
		"a stream":                   {direct, "hr.rows.", "HR"},
		"a bucket through a leaf":    {leaf, "$KV.LAST.", "KV_LAST"},
		"a stream through an import": {func(t *testing.T) way { return imported(t, "") }, "hr.rows.", "HR"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			v := newVisit(t, c.reach(t), false)
			v.file = writeFile(t, "people.yaml", v.join+"timeout: 1h\nselect: [id]\noutput:\n  subject: "+c.prefix+"{id}")
			v.start("worker", "run").exits(1).says("output.subject", `"create: true"`)
			_, err := v.home.CreateKeyValue(t.Context(), jetstream.KeyValueConfig{Bucket: "LAST"})
			testkit.Must(t, err)
			_, err = v.home.CreateStream(t.Context(), jetstream.StreamConfig{Name: "HR", Subjects: []string{"hr.>"}})
			testkit.Must(t, err)
			target, err := v.home.Stream(t.Context(), c.stream)
			testkit.Must(t, err)
			feeder, err := feed.New(t.Context(), v.js, testkit.Spec(t, readFile(t, v.file)), feed.Options{})
			testkit.Must(t, err)
			defer feeder.Close()

			const trace = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"
			pairs := func(first, end int) {
				for id := first; id < end; id++ {
					data := fmt.Appendf(nil, `{"id":%d}`, id)
					testkit.Must(t, feeder.Publish(t.Context(), feed.Record{Source: "a", Data: data, Header: nats.Header{"traceparent": {trace}}}, feed.Record{Source: "b", Data: data}))
				}
			}
			arrive := func(rows uint64) {
				testkit.Eventually(t, "the rows arrive", func() bool {
					info, err := target.Info(t.Context())
					return err == nil && info.State.LastSeq >= rows
				})
			}
			pairs(0, 5)
			first := v.start("worker", "run")
			arrive(5)
			first.kill()
			pairs(5, 10)
			second := v.start("worker", "run")
			arrive(10)
			second.terminate()

			for id := range 10 {
				msg, err := target.GetLastMsgForSubject(t.Context(), fmt.Sprint(c.prefix, id))
				testkit.Must(t, err)
				if string(msg.Data) != fmt.Sprintf(`{"id":%d}`, id) || msg.Header.Get("Join-Key") != fmt.Sprint(id) || msg.Header.Get("traceparent") != trace || msg.Sequence > 10 {
					t.Errorf("row %d is %s at %d, with %v", id, msg.Data, msg.Sequence, msg.Header)
				}
			}
			if log := first.stderr.String() + second.stderr.String(); strings.Contains(strings.ToLower(log), "violation") {
				t.Errorf("a worker needed more than the documented permissions:\n%s", log)
			}
		})
	}
}
