package e2e

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/jetjoin/jetjoin/internal/ops/status"
	"github.com/jetjoin/jetjoin/internal/testkit"
)

// private is in every key, value, subject and header that these tests publish. It is
// made of digits, so that no encoding or change of letter case disguises it.
const private = "7310573105731"

// showsNothingPrivate stops the worker, and searches all that can be read without a login.
func showsNothingPrivate(s site, w monitored) {
	s.t.Helper()
	shown := map[string]string{}
	for _, path := range []string{"/status.json", "/metrics", "/readyz"} {
		var ok bool
		if shown[path], ok = w.get(path); !ok {
			s.t.Errorf("%s gave no answer: %s", path, shown[path])
		}
	}
	shown["status"] = s.command("worker", "status").start().exits(0).stdout.String()
	shown["status --json"] = s.command("worker", "status", "--json").start().exits(0).stdout.String()
	w.terminate()
	shown["the log"] = w.stderr.String()
	for place, text := range shown {
		if strings.Contains(text, private) {
			s.t.Errorf("%s shows a record's data:\n%s", place, text)
		}
	}
}

func TestDeadLettersShowNothingWithoutALogin(t *testing.T) {
	t.Parallel()
	s := newSite(t, `
name: j
shards: 1
key: id
timeout: 100ms
retries: 0
lateness: 0s
idle: 100ms
sources:
  a: {time: at}
  b: {time: $time}
tables:
  users: {key: email, by: a:email, wait: 0s}
compute: {double: a.amount * 2}
select: [id, double]`)
	w := startMonitored(s)
	publish := func(source, body string) {
		header := nats.Header{"Authorization": {"Bearer @"}, "Trace": {"@"}}
		for _, values := range header {
			values[0] = strings.ReplaceAll(values[0], "@", private)
		}
		_, err := s.JS.PublishMsg(t.Context(), &nats.Msg{Subject: "join.j.in.0." + source, Header: header, Data: []byte(strings.ReplaceAll(body, "@", private))})
		testkit.Must(t, err)
	}
	// The log shows one letter of each commit, and five in all, so each kind that quotes comes alone.
	dies := func(letters int) {
		testkit.Eventually(t, "the letter is stored", func() bool { return len(s.Dead()) >= letters })
	}
	now := func() string { return `"at":"` + s.Status().Time.Format("2006-01-02T15:04:05.999Z") + `"` }
	pair := func(fields string) {
		publish("a", `{"id":"@",`+now()+`,`+fields+`}`)
		publish("b", `{"id":"@"}`)
	}
	publish("users", `{"email":"known@"}`)
	publish("a", `{"id":"@","at":"@ o'clock"}`)
	dies(1)
	publish("source"+private, `{"id":"@"}`)
	dies(2)
	pair(`"email":"unknown@"`)
	dies(3)
	pair(`"email":"known@","amount":"@ euros"`)
	dies(4)
	publish("a", `{"id":"alone@","at":@00000}`)
	dies(5)

	letters, err := json.Marshal(s.Dead())
	testkit.Must(t, err)
	if text := string(letters); strings.Contains(text, "Bearer") || !strings.Contains(text, `"Trace":["`+private) {
		t.Errorf("the letters must have every header but the credential: %s", text)
	}
	showsNothingPrivate(s, w)
	w.says(`"msg":"dead letter"`)
}

func TestForbiddenRowShowsNothingWithoutALogin(t *testing.T) {
	t.Parallel()
	const file = "{name: j, shards: 1, key: id, select: [id], sources: {a: {}, b: {}}, output: {subject: 'rows.{id}', create: true}}"
	fx := testkit.Serve(t, func(o *server.Options) {
		o.NoAuthUser, o.Users = "u", []*server.User{{Username: "u", Permissions: &server.Permissions{Publish: &server.SubjectPermission{Deny: []string{"rows.>"}}}}}
	})
	s := site{fx.Create(file), t, writeFile(t, "join.yaml", file)}
	w := startMonitored(s)
	s.Publish("a", `{"id":`+private+`}`)
	s.Publish("b", `{"id":`+private+`}`)
	s.Await("the forwarder is refused", func(r *status.Report) bool { return r.Forwarder.Blocked != "" })
	showsNothingPrivate(s, w)
	w.says(`Permissions Violation for Publish to a subject under \"rows\"`)
}
