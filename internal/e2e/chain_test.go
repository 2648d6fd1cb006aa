package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

// reading returns a worker with the documented permissions for reading some streams.
func reading(t *testing.T, streams []string, headings ...string) *server.User {
	t.Helper()
	user := documented(t, "worker", append(headings, "Worker", "With from", "Without --no-create")...)
	for _, subject := range slices.Clone(user.Permissions.Publish.Allow) {
		for _, stream := range streams {
			user.Permissions.Publish.Allow = append(user.Permissions.Publish.Allow, strings.Replace(subject, ".HR", "."+stream, 1))
		}
	}
	return user
}

func TestChainWithLeastPermissions(t *testing.T) {
	t.Parallel()
	const second = "name: people\nshards: 2\nkey: id\nselect: [id]\nsources: {x: {from: {join: first}}, y: {from: {join: first}}}"
	user := reading(t, []string{"JOIN_first_OUT"}, "Reading another join")
	first := testkit.Serve(t, func(o *server.Options) { o.Users, o.NoAuthUser = []*server.User{{Username: "admin"}, user}, "admin" })
	s := site{new(*first), t, writeFile(t, "people.yaml", second)}
	reader := s.command("worker", "run", "--user", "worker", "--password", secret).start()

	first.Create("name: first\nshards: 2\nkey: id\nselect: [id]\nsources: {a: , b: }").Work(worker.Options{})
	var want []string
	for id := range 10 {
		want = append(want, fmt.Sprintf(`{"id":%d}`, id))
	}
	first.Publish("a", want...)
	first.Publish("b", want...)
	s.Create(second).AwaitSettled(20)
	reader.terminate()
	sameLines(t, "rows", s.Rows(), want)
	if log := reader.stderr.String(); strings.Contains(strings.ToLower(log), "violation") {
		t.Errorf("the worker needed more than the documented permissions:\n%s", log)
	}
}
