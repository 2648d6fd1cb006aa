package plan_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/ops/plan"
	"github.com/jetjoin/jetjoin/internal/store"
	"github.com/jetjoin/jetjoin/internal/store/provision"
	"github.com/jetjoin/jetjoin/internal/testkit"
)

func TestAListOfStreamsThatWouldBlockTheRouterIsRefused(t *testing.T) {
	t.Parallel()
	const file = "{name: j, sources: {a: {from: {subject: a.*, %s}}}}"
	fx := testkit.Serve(t, nil)
	create := func(config jetstream.StreamConfig) {
		_, err := fx.JS.CreateStream(t.Context(), config)
		testkit.Must(t, err)
	}
	create(jetstream.StreamConfig{Name: "EU", Subjects: []string{"a.eu"}})
	fx.Create(fmt.Sprintf(file, ""))
	create(jetstream.StreamConfig{Name: "US", Subjects: []string{"a.us"}})
	create(jetstream.StreamConfig{Name: "OTHER", Subjects: []string{"b"}})
	create(jetstream.StreamConfig{Name: "COPY", Mirror: &jetstream.StreamSource{Name: "EU"}})
	for streams, want := range map[string]string{
		"[EU, US]": "", "[EU, NOPE]": "there is no stream NOPE", "[EU, OTHER]": "OTHER", "[COPY, EU]": "read twice", "US": "none of the streams that the join has read",
	} {
		changed := testkit.Spec(t, fmt.Sprintf(file, "stream: "+streams))
		p, err := plan.Make(t.Context(), fx.JS, changed, plan.Options{})
		testkit.Must(t, err)
		if p.Refused != (want != "") || !strings.Contains(p.Changes[0].Refused, want) || p.Changes[0].To != strings.Trim(streams, "[]") {
			t.Errorf("%s: the plan is %q, want %q", streams, p.Lines(), want)
		}
		if _, err := store.Open(t.Context(), fx.JS, changed, provision.Update); (err != nil) != p.Refused || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: a worker gets %v, want %q", streams, err, want)
		}
	}
}
