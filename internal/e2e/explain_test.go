package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

func TestExplainAndRetryWithLeastPermissions(t *testing.T) {
	t.Parallel()
	const file = `
name: people
shards: 2
sources:
  people: {from: hr.people, key: id, where: role != "test"}
tables:
  teams: {from: hr.teams, key: id, by: "people:team", wait: 0s}
`
	full, partial := documented(t, "full", "Explain and retry", "With from"), documented(t, "partial", "Explain and retry", "With from")
	partial.Permissions.Publish.Allow = slices.DeleteFunc(partial.Permissions.Publish.Allow, func(subject string) bool {
		return strings.Contains(subject, "CONSUMER") && strings.Contains(subject, ".HR.") || strings.Contains(subject, ".log.")
	})
	s := site{t: t, file: writeFile(t, "people.yaml", file), Fixture: testkit.Serve(t, func(o *server.Options) {
		o.Users, o.NoAuthUser = []*server.User{{Username: "admin"}, full, partial}, "admin"
	})}
	as := func(user, command string, args ...string) *process {
		return s.command("worker", command, append(args, "--user", user, "--password", secret)...).start()
	}
	_, err := s.JS.CreateStream(t.Context(), jetstream.StreamConfig{Name: "HR", Subjects: []string{"hr.>"}})
	testkit.Must(t, err)
	s.Create(file).Publish("people", `{"id":1,"role":"test"}`, `{"id":1,"team":"red"}`)
	s.Work(worker.Options{})
	s.AwaitSettled(2)

	tells := func(p *process, phrases ...string) {
		t.Helper()
		story := strings.Join(p.exits(0).lines(), "\n")
		t.Log(story)
		for _, phrase := range phrases {
			if !strings.Contains(story, phrase) {
				t.Errorf("%q is missing", phrase)
			}
		}
	}
	tells(as("partial", "explain", "1"), "dead (not_found)", "stream HR, which cannot be read", "Permissions Violation")
	tells(as("full", "explain", "1"), `role is "test"`, "dead (not_found)", `table teams now has nothing for "red"`)
	tells(as("full", "explain", "--table", "teams", "red"), "no change found")
	as("full", "explain", "--table", "team", "red").exits(2).says(`did you mean "teams"?`)
	tells(as("full", "retry"), "fed 1 not_found of people")
}
