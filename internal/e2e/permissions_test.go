package e2e

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/demo/people"
	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/testkit"
)

// documented returns a user with exactly the permissions that docs/security.md
// lists under some headings, for the join people with two shards.
func documented(t *testing.T, name string, headings ...string) *server.User {
	t.Helper()
	return documentedFor(t, 2, name, headings...)
}

func documentedFor(t *testing.T, shards int, name string, headings ...string) *server.User {
	t.Helper()
	var logs []string
	for n := range shards {
		logs = append(logs, names.InStream("people", n))
	}
	placeholders := map[string][]string{
		"<log>": logs, "<stream>": append(logs, "JOIN_people_OUT", "KV_JOIN_people", "OBJ_JOIN_people"), "<from>": {"HR"},
		"<subject>": {"hr.rows.*", "$KV.LAST.*"}, "<target>": {"HR", "KV_LAST"}, "<first>": {"first"}, "<query>": {"ask.people"},
	}
	allowed := map[string]*server.SubjectPermission{"publish": {}, "subscribe": {}}
	for _, heading := range headings {
		block := regexp.MustCompile("### " + heading + "\n\n```\n([^`]+)```").FindStringSubmatch(readFile(t, "../../docs/security.md"))
		for line := range strings.Lines(strings.ReplaceAll(block[1], "<name>", "people")) {
			verb, subject := strings.Fields(line)[0], strings.Fields(line)[1]
			placeholder := regexp.MustCompile(`<\w+>`).FindString(subject)
			if placeholder == "" {
				allowed[verb].Allow = append(allowed[verb].Allow, subject)
			}
			for _, value := range placeholders[placeholder] {
				allowed[verb].Allow = append(allowed[verb].Allow, strings.Replace(subject, placeholder, value, 1))
			}
		}
	}
	return &server.User{Username: name, Password: secret, Permissions: &server.Permissions{Publish: allowed["publish"], Subscribe: allowed["subscribe"]}}
}

func TestLeastPermissions(t *testing.T) {
	t.Parallel()
	const settings = "shards: 2\ntimeout: 200ms\nretries: 1000\nkeep: 100ms\n"
	routed := strings.NewReplacer("gender]}", "gender], from: hr.gender}", "age]}", "age], from: hr.age}").Replace(people.JoinFile)
	for name, c := range map[string]struct {
		file, flag string
		extra      []string
	}{
		"streams made by an operator": {people.JoinFile, "--no-create", nil},
		"streams created":             {people.JoinFile, "--no-create=false", []string{"Without --no-create"}},
		"from":                        {routed, "--no-create", []string{"With from"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			feeder := documented(t, "feeder", append(c.extra, "Feeder")...)
			feeder.Permissions.Publish.Allow = append(feeder.Permissions.Publish.Allow, "hr.>")
			s := site{t: t, file: writeFile(t, "people.yaml", c.file+settings), Fixture: testkit.Serve(t, func(o *server.Options) {
				o.Users, o.NoAuthUser = []*server.User{{Username: "admin"}, documented(t, "worker", append(c.extra, "Worker")...), feeder}, "admin"
			})}
			as := func(program string, args ...string) *process {
				return s.command(program, args[0], append(args[1:], c.flag, "--user", program, "--password", secret)...).start()
			}
			_, err := s.JS.CreateStream(t.Context(), jetstream.StreamConfig{Name: "HR", Subjects: []string{"hr.>"}})
			testkit.Must(t, err)
			if c.flag == "--no-create" {
				as("worker", "run").exits(1).says("do not exist", "check --streams")
				s.createStreams()
			}

			// Between them, the two workers nak, tick, trim, snapshot and restore.
			as("feeder", "demo", "--drop", "1").exits(0)
			first := as("worker", "run")
			s.Create(c.file + settings).AwaitIn(10)
			testkit.Eventually(t, "a log is trimmed", func() bool {
				log, err := s.Store.Shard(0).Bounds(t.Context())
				return err == nil && log.First > 1
			})
			first.terminate()
			second := as("worker", "run")
			for id := range 10 {
				s.Publish("age", string(people.Age(id).Data))
			}
			s.AwaitSettled(20)
			second.terminate()
			sameLines(t, "rows", s.Rows(), peopleRows(10))
			if log := first.stderr.String() + second.stderr.String(); strings.Contains(strings.ToLower(log), "violation") {
				t.Error("a worker needed more than the documented permissions")
			}
		})
	}
}

func (s site) createStreams() {
	s.t.Helper()
	for _, line := range command(s.t, "worker", "check", "-c", s.file, "--streams").start().exits(0).lines() {
		var config jetstream.StreamConfig
		testkit.Must(s.t, json.Unmarshal([]byte(line), &config))
		_, err := s.JS.CreateStream(s.t.Context(), config)
		testkit.Must(s.t, err)
	}
}

func TestMissingPermissionIsNamed(t *testing.T) {
	t.Parallel()
	feeder := documented(t, "feeder", "Feeder")
	feeder.Permissions.Publish.Deny = []string{"join.people.in.>"}
	fx := testkit.Serve(t, func(o *server.Options) { o.Users, o.NoAuthUser = []*server.User{{Username: "admin"}, feeder}, "admin" })
	s := site{fx.Create(people.JoinFile + "shards: 2"), t, writeFile(t, "people.yaml", people.JoinFile+"shards: 2")}
	s.command("feeder", "demo", "--user", "feeder", "--password", secret).start().exits(1).says("Permissions Violation", "join.people.in.")
}
