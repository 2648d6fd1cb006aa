package explain_test

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	"github.com/jetjoin/jetjoin/internal/ops/explain"
	"github.com/jetjoin/jetjoin/internal/ops/status"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

func TestTheStoryAsJSON(t *testing.T) {
	t.Parallel()
	instant := regexp.MustCompile(`2\d{3}-[-0-9T:.]*Z`)
	for name, c := range map[string]struct {
		settings string
		records  []string
		want     []string
	}{
		"match": {
			"key: id, timeout: 1h, retries: 0, sources: {a: {}, b: {}}, tables: {t: {key: id, by: id}}",
			[]string{`t {"id":1}`, `a {"id":1}`, `b {"id":1}`, `a {"id":1,"n":2}`, `a {"id":1,"n":3}`},
			[]string{
				`{"key":["1"],"shard":0,"summary":"4 records","records":[{"source":"a","shard":0,"seq":2,"index":0,"stored":"T","excerpt":"{\"id\":1}",` +
					`"outcome":"joined","fate":"joined with b #3","lookups":[{"table":"t","key":["1"],"found":true,"changed":"T"}]}`,
				`"outcome":"waiting"`, `"missing":["b"],"until":"T"`, `"outcome":"dead"`, `"reason":"duplicate"`,
				`"entries":[{"table":"t","key":["1"],"versions":[{"excerpt":"{\"id\":1}","stored":"T"}]}]`,
			},
		},
		"window": {
			"key: id, window: 1h, lateness: 0s, idle: 1h, sources: {a: {time: at}}, compute: {count: len(a)}, select: [count]",
			[]string{`a {"id":1,"at":"2024-03-04T10:00:00Z"}`, `a {"id":1,"at":"2024-03-04T11:30:00Z"}`},
			[]string{
				`"outcome":"added"`, `"windows":{"closed":[{"start":"T","end":"T","outcome":"joined","fate":"gave the row {\"count\":1}"}]`,
				`"open":[{"start":"T","end":"T","records":[{"source":"a","count":1}],"excerpt":"{\"count\":1}"`,
			},
		},
		"view": {
			"tables: {a: {key: id}, t: {key: id, by: 'a:t'}}",
			[]string{`a {"id":1,"t":7}`},
			[]string{`"records":[],"view":{"state":"lacking","lacks":{"table":"t","key":["7"],"found":false}`},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := testkit.New(t, "{name: j, shards: 1, "+c.settings+"}")
			for _, text := range c.records {
				source, body, _ := strings.Cut(text, " ")
				b.Publish(source, body)
			}
			b.Work(worker.Options{})
			b.Await("all is read", func(r *status.Report) bool {
				m := r.Shards[0].Mark
				return m != nil && m.Seq >= uint64(len(c.records)) && (name != "window" || r.Rows == 1)
			})
			reports, err := explain.Reports(t.Context(), b.Store, []explain.Key{{"1"}}, explain.Options{Limit: 50})
			testkit.Must(t, err)
			text, err := json.Marshal(reports[0])
			testkit.Must(t, err)
			for _, want := range c.want {
				if got := instant.ReplaceAllString(string(text), "T"); !strings.Contains(got, want) {
					t.Errorf("%s is not in\n%s", want, got)
				}
			}
		})
	}
}
