package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/demo/people"
	"github.com/jetjoin/jetjoin/internal/testkit"
)

// alsoFrom repeats for some further streams each permission that a user has for the stream HR.
func alsoFrom(user *server.User, streams ...string) *server.User {
	publish := user.Permissions.Publish
	for _, subject := range slices.Clone(publish.Allow) {
		for _, stream := range streams {
			publish.Allow = append(publish.Allow, strings.Replace(subject, ".HR", "."+stream, 1))
		}
	}
	return user
}

func TestSourceInSeveralStreamsWithTheLeastPermissions(t *testing.T) {
	t.Parallel()
	file := strings.NewReplacer("gender]}", "gender], from: hr.gender}", "age]}", "age], from: ages.*}").Replace(people.JoinFile) + "shards: 2\ntimeout: 1h\nretries: 0\n"
	s := site{t: t, file: writeFile(t, "people.yaml", file), Fixture: testkit.Serve(t, func(o *server.Options) {
		o.Users, o.NoAuthUser = []*server.User{
			{Username: "admin"},
			alsoFrom(documented(t, "worker", "Worker", "With from"), "EU", "US", "LATER"),
			alsoFrom(documented(t, "reader", "To replay"), "EU", "US", "LATER"),
		}, "admin"
	})}
	store := func(stream, subject string, bodies ...[]byte) {
		_, err := s.JS.CreateStream(t.Context(), jetstream.StreamConfig{Name: stream, Subjects: []string{subject}})
		testkit.Must(t, err)
		for _, body := range bodies {
			_, err := s.JS.Publish(t.Context(), subject, body)
			testkit.Must(t, err)
		}
	}
	store("HR", "hr.gender", people.Gender(0).Data, people.Gender(1).Data, people.Gender(2).Data)
	store("EU", "ages.eu", people.Age(0).Data)
	store("US", "ages.us", people.Age(1).Data)
	s.Create(file)
	worker := s.command("worker", "run", "--no-create", "--user", "worker", "--password", secret).start()
	s.AwaitIn(5)
	store("LATER", "ages.asia", people.Age(2).Data)
	s.AwaitSettled(6)
	worker.terminate()
	sameLines(t, "rows", s.Rows(), peopleRows(3))

	replay := s.command("worker", "replay", "--user", "reader", "--password", secret).start().exits(0)
	sameLines(t, "replayed rows", replay.lines(), peopleRows(3))
	if log := worker.stderr.String() + replay.stderr.String(); strings.Contains(strings.ToLower(log), "violation") {
		t.Errorf("more than the documented permissions were needed:\n%s", log)
	}
}
