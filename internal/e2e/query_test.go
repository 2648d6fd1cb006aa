package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/jetjoin/jetjoin/internal/demo/people"
	"github.com/jetjoin/jetjoin/internal/testkit"
)

func TestQueryWithTheLeastPermissions(t *testing.T) {
	t.Parallel()
	const file = people.JoinFile + "shards: 2\ntimeout: 1h\nretries: 0\nquery: {subject: ask.people}\n"
	for _, inbox := range []string{"_INBOX", "_INBOX_shop"} {
		t.Run(inbox, func(t *testing.T) {
			t.Parallel()
			worker, client := documented(t, "worker", "Worker", "With query.subject"), documented(t, "client", "To ask")
			if inbox != "_INBOX" {
				publish := worker.Permissions.Publish
				publish.Allow = slices.DeleteFunc(publish.Allow, func(subject string) bool { return subject == "_INBOX.>" })
				worker.Permissions.Response = &server.ResponsePermission{MaxMsgs: 1, Expires: testkit.Patience}
				client.Permissions.Subscribe.Allow = []string{inbox + ".>"}
			}
			s := site{t: t, file: writeFile(t, "people.yaml", file), Fixture: testkit.Serve(t, func(o *server.Options) {
				o.Users, o.NoAuthUser = []*server.User{{Username: "admin"}, worker, client}, "admin"
			})}
			s.Create(file).Publish("gender", string(people.Gender(7).Data))
			p := s.command("worker", "run", "--no-create", "--user", "worker", "--password", secret).start()
			s.AwaitIn(1)

			conn, err := nats.Connect(s.Server.ClientURL(), nats.UserInfo("client", secret), nats.CustomInboxPrefix(inbox))
			testkit.Must(t, err)
			defer conn.Close()
			testkit.Eventually(t, "the client has an answer", func() bool {
				reply, err := conn.Request("ask.people", []byte(`{"key": [7]}`), testkit.Patience)
				return err == nil && strings.HasPrefix(string(reply.Data), `{"waiting":[{"source":"gender"`)
			})
			listed, err := s.JS.Conn().Request("$SRV.INFO", nil, testkit.Patience)
			testkit.Must(t, err)
			if p.terminate(); !strings.Contains(string(listed.Data), `"jetjoin-people"`) || strings.Contains(strings.ToLower(p.stderr.String()), "violation") {
				t.Errorf("the service is listed as %s, and the worker has logged:\n%s", listed.Data, &p.stderr)
			}
		})
	}
}
