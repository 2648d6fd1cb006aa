package retry_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/jetjoin/jetjoin/internal/ops/retry"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/pkg/feed"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

func TestCredentialThatALetterLeavesOut(t *testing.T) {
	t.Parallel()
	const (
		file   = "{name: j, key: id, shards: 1, sources: {%s}, tables: {t: {key: id, by: id, wait: 0s}}, select: [id]}"
		lacks  = `{"id":1}`
		reads  = `{"id":1,"token":"hunter2"}`
		fed    = "fed 1 not_found of a"
		cannot = "skipped 1 not_found of a: this join file reads a credential header"
	)
	for name, c := range map[string]struct {
		sources, said, row string
		named, trimmed     bool
	}{
		"is not needed":                 {sources: "a: {}", trimmed: true, said: fed, row: lacks},
		"comes from the log":            {sources: "a: {}", named: true, said: fed, row: reads},
		"comes from the log, for a row": {sources: "a: {}, b: {}", named: true, said: fed, row: reads},
		"is not taken for nil":          {sources: "a: {}", named: true, trimmed: true, said: cannot},
		"is not taken for nil in a row": {sources: "a: {}, b: {}", named: true, trimmed: true, said: cannot},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			file := strings.Replace(file, "%s", c.sources, 1)
			b := testkit.New(t, file)
			for _, source := range b.Spec.SourceNames() {
				testkit.Must(t, b.Feeder.Publish(t.Context(), feed.Record{Source: source, Data: []byte(`{"id":1}`), Header: nats.Header{"Authorization": {"hunter2"}}}))
			}
			in := uint64(len(b.Spec.Sources))
			work(b, in)
			if letters, _ := json.Marshal(b.Dead()); strings.Contains(string(letters), "hunter2") {
				t.Errorf("a letter has the credential: %s", letters)
			}

			if c.named {
				b.Create(strings.Replace(file, "[id]", "[id, 'a:$header.Authorization as token']", 1))
			}
			if c.trimmed {
				testkit.Must(t, b.Store.Shard(0).Trim(t.Context(), in+1))
			}
			b.Publish("t", `{"id":1}`)
			if run(t, b, retry.Options{}, c.said, ""); c.row == "" {
				return
			}
			b.Work(worker.Options{})
			testkit.Eventually(t, "the row is made", func() bool { return len(b.Rows()) > 0 })
			if rows := b.Rows(); !slices.Equal(rows, []string{c.row}) {
				t.Errorf("got the rows %s, want %s", rows, c.row)
			}
		})
	}
}
