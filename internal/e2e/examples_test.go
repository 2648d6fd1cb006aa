package e2e

import (
	"encoding/json"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

func exampleFile(t *testing.T, example, name string) string {
	t.Helper()
	return readFile(t, "../../examples", example, name)
}

func fillBucket(t *testing.T, js jetstream.JetStream, name, entries string) {
	t.Helper()
	bucket, err := js.CreateKeyValue(t.Context(), jetstream.KeyValueConfig{Bucket: name})
	testkit.Must(t, err)
	for line := range strings.Lines(entries) {
		var entry map[string]string
		testkit.Must(t, json.Unmarshal([]byte(line), &entry))
		key := entry["$key"]
		delete(entry, "$key")
		value, err := json.Marshal(entry)
		testkit.Must(t, err)
		_, err = bucket.Put(t.Context(), key, value)
		testkit.Must(t, err)
	}
}

func TestExamplesGiveTheirRowsLive(t *testing.T) {
	t.Parallel()
	for name, example := range map[string]struct {
		files   string
		buckets []string
	}{
		"customers": {files: "orders=orders.jsonl", buckets: []string{"customers", "regions"}},
		"lines":     {files: "orders=orders.jsonl products=products.jsonl"},
		"rates":     {files: "payments=payments.csv rates=rates.csv"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := site{testkit.Serve(t, nil), t, name + ".yaml"}
			for _, table := range example.buckets {
				fillBucket(t, s.JS, strings.ToUpper(table), exampleFile(t, name, table+".jsonl"))
			}
			s.Create(exampleFile(t, name, s.file)).Work(worker.Options{})
			send := s.command("feeder", "send", strings.Fields(example.files)...)
			send.cmd.Dir = filepath.Join("../../examples", name)
			send.start().exits(0)

			want := strings.Split(strings.TrimSpace(exampleFile(t, name, "rows.jsonl")), "\n")
			testkit.Eventually(t, "the rows are stored", func() bool { return len(s.Rows()) >= len(want) })
			sameLines(t, "rows", s.Rows(), want)
		})
	}
}

func TestLatencyExampleLive(t *testing.T) {
	t.Parallel()
	fx := testkit.New(t, exampleFile(t, "latency", "latency.yaml"))
	fx.Work(worker.Options{})
	for _, msg := range []*nats.Msg{
		{Subject: "rpc.requests", Header: nats.Header{"Request-Id": {"r1"}, "Method": {"GetCart"}}, Data: []byte("\xff")},
		{Subject: "rpc.replies", Header: nats.Header{"Request-Id": {"r1"}, "Status": {"200"}}},
	} {
		_, err := fx.JS.PublishMsg(t.Context(), msg)
		testkit.Must(t, err)
	}
	fx.AwaitSettled(2)
	if rows := strings.Join(fx.Rows(), "\n"); !regexp.MustCompile(`^{"id":"r1","method":"GetCart","status":"200","ms":\d+}$`).MatchString(rows) {
		t.Errorf("got the rows %s", rows)
	}
}

func TestFeederPublishesAFileOnceToASubjectThatTwoSourcesSplit(t *testing.T) {
	t.Parallel()
	s := newSite(t, `{name: j, key: job, shards: 2, timeout: 1h, retries: 0, select: [job, "ends:code"], sources: {
		starts: {from: {subject: jobs, create: true}, time: at, where: type == "start"},
		ends: {from: {subject: jobs, create: true}, time: at, where: type == "end", types: {code: number}}}}`)
	events := writeFile(t, "events.csv", "type,job,at,Code\nend,2,2024-03-05T10:00:09Z,1\nstart,1,2024-03-04T10:00:00Z,\nstart,2,2024-03-05T10:00:00Z,\nend,1,2024-03-04T10:01:00Z,0\n")
	send := s.command("feeder", "send", "starts="+events, "ends="+events, "--pack", "10").start().exits(0)
	if said := send.stderr.String(); said != "sent 4 records to join j\n" {
		t.Errorf("the feeder said %q", said)
	}
	s.Work(worker.Options{})
	s.AwaitSettled(8)
	sameLines(t, "rows", s.Rows(), []string{`{"job":"1","code":0}`, `{"job":"2","code":1}`})
}

func TestRunRefusesEachWithoutFrom(t *testing.T) {
	t.Parallel()
	s := site{testkit.Serve(t, nil), t, writeFile(t, "j.yaml", "{name: j, key: id, sources: {a: {each: items as item}, b: {}}}")}
	s.command("worker", "run", "--http", "127.0.0.1:0").start().exits(2).says("sources.a.each needs from on a live join")
}
