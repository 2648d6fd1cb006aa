package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/ops/status"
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

// The documented permissions have no right to write to the bucket.
func TestBucketWithLeastPermissions(t *testing.T) {
	t.Parallel()
	const file = "name: people\nshards: 2\nselect: ['x:id', 't:value']\nsources: {x: {from: hr.x}}\ntables: {t: {bucket: T, by: 'x:id'}}"
	user := reading(t, []string{"KV_T"})
	fx := testkit.Serve(t, func(o *server.Options) { o.Users, o.NoAuthUser = []*server.User{{Username: "admin"}, user}, "admin" })
	s := site{fx, t, writeFile(t, "people.yaml", file)}
	_, err := s.JS.CreateStream(t.Context(), jetstream.StreamConfig{Name: "HR", Subjects: []string{"hr.>"}})
	testkit.Must(t, err)
	run := func() *process { return s.command("worker", "run", "--user", "worker", "--password", secret).start() }
	run().exits(1).says("no KV bucket T", "nats kv add T")

	bucket, err := s.JS.CreateKeyValue(t.Context(), jetstream.KeyValueConfig{Bucket: "T"})
	testkit.Must(t, err)
	_, err = bucket.PutString(t.Context(), "1", "Ada")
	testkit.Must(t, err)
	running := run()
	s.Create(file).Publish("x", `{"id":1}`)
	s.Await("the row is made", func(r *status.Report) bool { return r.Rows > 0 })
	running.terminate()
	sameLines(t, "rows", s.Rows(), []string{`{"id":1,"value":"Ada"}`})
	if log := running.stderr.String(); strings.Contains(strings.ToLower(log), "violation") {
		t.Errorf("the worker needed more than the documented permissions:\n%s", log)
	}
}
