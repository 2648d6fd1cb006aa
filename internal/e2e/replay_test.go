package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/demo/people"
	"github.com/jetjoin/jetjoin/internal/testkit"
)

func TestReplayWithALoginThatCanOnlyRead(t *testing.T) {
	t.Parallel()
	file := strings.NewReplacer("gender]}", "gender], from: hr.gender}", "age]}", "age], from: hr.age}").Replace(people.JoinFile)
	s := site{t: t, file: writeFile(t, "people.yaml", file), Fixture: testkit.Serve(t, func(o *server.Options) {
		o.Users = []*server.User{{Username: "admin"}, documented(t, "reader", "To replay"), documented(t, "writer", "To replay", "To publish a replay")}
		o.NoAuthUser = "admin"
	})}
	hr, err := s.JS.CreateStream(t.Context(), jetstream.StreamConfig{Name: "HR", Subjects: []string{"hr.>"}})
	testkit.Must(t, err)
	publish := func(subject string, data []byte) {
		_, err := s.JS.Publish(t.Context(), subject, data)
		testkit.Must(t, err)
	}
	for id := range 10 {
		publish("hr.gender", people.Gender(id).Data)
		publish("hr.age", people.Age(id).Data)
	}
	publish("hr.age", people.Age(10).Data)
	replay := func(user string, args ...string) *process {
		return s.command("worker", "replay", append(args, "--user", user, "--password", secret)...).start()
	}

	dead := filepath.Join(t.TempDir(), "dead.jsonl")
	p := replay("reader", "--since", "1h", "--dead", dead).exits(0).says("rows: 10")
	sameLines(t, "rows", p.lines(), peopleRows(10))
	if letters := readFile(t, dead); strings.Count(letters, `"timeout"`) != 1 || strings.Contains(strings.ToLower(p.stderr.String()), "violation") {
		t.Errorf("dead letters:\n%s\nstandard error:\n%s", letters, &p.stderr)
	}
	account, err := s.JS.AccountInfo(t.Context())
	testkit.Must(t, err)
	if account.Streams != 1 || account.Consumers != 0 {
		t.Errorf("the replay has left %d streams and %d consumers", account.Streams, account.Consumers)
	}

	replay("reader", "--to", "hr.age").exits(2).says("would read its own rows")
	replay("reader", "--to", "hr.rows.all").exits(1).says("Permissions Violation")
	replay("writer", "--to", "hr.rows.all").exits(0).says("published 10 rows")
	info, err := hr.Info(t.Context())
	testkit.Must(t, err)
	if info.State.Msgs != 31 {
		t.Errorf("stream HR has %d messages", info.State.Msgs)
	}
}
