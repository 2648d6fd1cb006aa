package e2e

import (
	"bufio"
	"fmt"
	"net"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/demo/people"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/ops/status"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/pkg/subjects"
)

func peopleRows(n int) (rows []string) {
	for id := range n {
		rows = append(rows, fmt.Sprintf(`{"gender":%q,"age":%d}`, []string{"male", "female"}[id%2], id+20))
	}
	return rows
}

func TestKilledWorkerGivesTheOutputOfAnUndisturbedRun(t *testing.T) {
	t.Parallel()
	const n, file = 12_000, "name: j\nkey: id\nshards: 2\ntimeout: 1h\nretries: 0\nsources: {a: {}, b: {}}"
	var a, b []string
	for id := range n {
		a = append(a, fmt.Sprintf(`{"id":%d,"n":%d}`, id-id%100/99, id)) // one in a hundred is a duplicate
		b = append(b, fmt.Sprintf(`{"id":%d}`, n-1-id))
	}
	output := func(kill bool) (byShard [2][]string) {
		s := newSite(t, file)
		s.Publish("a", a...)
		s.Publish("b", b...)
		if kill { // in the middle of its first commit of rows
			rows, err := s.JS.Conn().SubscribeSync(subjects.Rows("j"))
			testkit.Must(t, err)
			worker := s.command("worker", "run").start()
			_, err = rows.NextMsg(testkit.Patience)
			testkit.Must(t, err)
			worker.kill()
			testkit.Must(t, rows.Unsubscribe())
		}
		worker := s.command("worker", "run").start()
		s.AwaitIn(2 * n)
		worker.terminate()
		for shard := range byShard {
			for _, e := range s.Output(subjects.Out("j", shard)) {
				byShard[shard] = append(byShard[shard], string(e.Data))
			}
		}
		for _, l := range s.Dead() {
			byShard[l.Shard] = append(byShard[l.Shard], fmt.Sprint(l.Reason, l.Seq, string(l.Record)))
		}
		return byShard
	}

	calm, killed := output(false), output(true)
	if got := len(calm[0]) + len(calm[1]); got != n {
		t.Errorf("the undisturbed run gave %d rows and dead letters, want %d", got, n)
	}
	for shard := range calm {
		if !slices.Equal(calm[shard], killed[shard]) {
			t.Errorf("shard %d gave %d messages, and %d or another order after the kill", shard, len(calm[shard]), len(killed[shard]))
		}
	}
}

func TestHistoryOfTwoStreamsJoinsThoughTheRouterIsKilled(t *testing.T) {
	t.Parallel()
	const pairs, timeout = 1500, 200 * time.Millisecond
	fx := testkit.Serve(t, nil)
	stamps := map[string]time.Time{}
	for _, name := range []string{"long", "short"} {
		_, err := fx.JS.CreateStream(t.Context(), jetstream.StreamConfig{Name: name, Subjects: []string{name}})
		testkit.Must(t, err)
	}
	for id := range 10 * pairs {
		record := fmt.Appendf(nil, `{"id":%d}`, id)
		_, err := fx.JS.PublishAsync("long", record)
		if testkit.Must(t, err); id%10 == 0 {
			_, err = fx.JS.Publish(t.Context(), "short", record)
			testkit.Must(t, err)
		}
		if id%pairs == 0 {
			time.Sleep(timeout + time.Millisecond) // so that the history spans many timeouts
		}
	}
	<-fx.JS.PublishAsyncComplete()
	file := "name: j\nkey: id\nselect: [id]\ntimeout: 200ms\nretries: 0\nsources: {long: {from: long, unmatched: drop}, short: {from: short}}"
	s := site{fx.Create(file), t, writeFile(t, "join.yaml", file)}

	// A pair counts if the server stored it within the timeout, as it nearly always has.
	var want []string
	for _, stream := range []string{"long", "short"} {
		for e, err := range s.Store.NATS.Scan(t.Context(), natsx.Span{Stream: stream, Filter: ">", From: 1, To: 10 * pairs}) {
			testkit.Must(t, err)
			if first, paired := stamps[string(e.Data)]; paired && e.Stamp.Sub(first).Abs() <= timeout {
				want = append(want, string(e.Data))
			}
			stamps[string(e.Data)] = e.Stamp
		}
	}

	for range 3 {
		bundles, err := s.JS.Conn().SubscribeSync("join.j.log.*.router")
		testkit.Must(t, err)
		worker := s.command("worker", "run").start()
		_, err = bundles.NextMsg(testkit.Patience)
		testkit.Must(t, err)
		worker.kill()
		testkit.Must(t, bundles.Unsubscribe())
	}
	worker := s.command("worker", "run").start()
	report := s.AwaitSettled(11 * pairs)
	worker.terminate()
	sameLines(t, "rows", s.Rows(), want)
	if len(want) < pairs*9/10 || report.Sources[0].In != 10*pairs || report.Sources[1].In != pairs {
		t.Errorf("%d of %d pairs were in time, and the counts are %+v", len(want), pairs, report.Sources)
	}
}

func TestEmbeddedWorkerKeepsWaitingRecordsAcrossARestart(t *testing.T) {
	t.Parallel()
	file, dir := writeFile(t, "people.yaml", people.JoinFile+"timeout: 1h\nretries: 0"), t.TempDir()
	start := func() (worker *process, url string) {
		worker = command(t, "worker", "run", "-c", file, "--embedded", "--store", dir, "--listen", "127.0.0.1:0").start()
		testkit.Eventually(t, "the worker starts", func() bool { return strings.Contains(worker.stderr.String(), "worker started") })
		return worker, regexp.MustCompile(`nats://[0-9.:]+`).FindString(worker.stderr.String())
	}
	worker, url := start()
	command(t, "feeder", "demo", "-s", url, "--count", "3", "--drop", "1").start().exits(0).says("sent 3 records")
	command(t, "worker", "run", "-c", file, "--embedded", "--listen", strings.TrimPrefix(url, "nats://")).start().exits(1).says("address already in use")
	worker.says(`"key":"id","key_inferred":true`).terminate()

	worker, url = start()
	tail := command(t, "worker", "tail", "-c", file, "-s", url, "--follow").start()
	// A record from a pipe goes out without waiting for the next.
	feeder := command(t, "feeder", "send", "-c", file, "-s", url, "age=-")
	pipe, err := feeder.cmd.StdinPipe()
	testkit.Must(t, err)
	feeder.start()
	for id := range 3 {
		_, err := fmt.Fprintf(pipe, "%s\n", people.Age(id).Data)
		testkit.Must(t, err)
		testkit.Eventually(t, "the row is printed", func() bool { return len(tail.lines()) > id })
	}
	feeder.terminate()
	tail.terminate()
	worker.terminate()
	sameLines(t, "rows", tail.lines(), peopleRows(3))
}

func TestFeederDemoAndRecordsPastMaxPayload(t *testing.T) {
	t.Parallel()
	s := newSite(t, people.JoinFile)
	worker := s.command("worker", "run", "--id", "w1", "--shard", "0,1,2,3", "--shard", "4,5,6,7").start()
	s.command("feeder", "demo", "--count", "50", "--rate", "1000", "--skew", "20ms").start().exits(0)
	ages := writeFile(t, "age.jsonl", `{"id":50,"pad":"`+strings.Repeat("x", 1<<20)+"\"}\n"+string(people.Age(50).Data))
	s.command("feeder", "send", "age="+ages).start().exits(1).says("age.jsonl:1: the record has", "max_payload", "sent 1 record ")
	s.Publish("gender", string(people.Gender(50).Data))
	s.AwaitSettled(102)
	sameLines(t, "rows", s.Rows(), peopleRows(51))

	s.command("worker", "resume", "--shard", "3").start().exits(0).says("no damage")
	worker.terminate()
	s.Await("the worker has left", func(r *status.Report) bool { return len(r.Workers) == 0 })
	changed := writeFile(t, "changed.yaml", people.JoinFile+"match: all")
	command(t, "worker", "run", "-c", changed, "-s", s.Server.ClientURL()).start().exits(2).says("match: one", "says all")
}

func TestServersThatCannotRunAJoinAreNamedAsSuch(t *testing.T) {
	t.Parallel()
	listen := func() net.Listener {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		testkit.Must(t, err)
		t.Cleanup(func() { listener.Close() })
		return listener
	}
	old, mute := listen(), listen()
	go greetAsVersion(old, "2.9.10")
	go func() {
		for conn, err := mute.Accept(); err == nil; conn, err = mute.Accept() {
			conn.Close()
		}
	}()
	plain := testkit.Serve(t, func(o *server.Options) { o.JetStream = false })
	stopped := testkit.Serve(t, nil)
	gone := stopped.Server.ClientURL()
	stopped.Server.Shutdown()

	file := writeFile(t, "people.yaml", people.JoinFile)
	for url, want := range map[string]string{
		gone:                     "unreachable",
		mute.Addr().String():     "unreachable",
		old.Addr().String():      "too old: it is version 2.9.10, and jetjoin needs 2.12",
		plain.Server.ClientURL(): "does not have JetStream enabled",
	} {
		command(t, "worker", "run", "-c", file, "-s", url).start().exits(1).says(want)
		command(t, "feeder", "demo", "-s", url).start().exits(1).says(want)
	}
	command(t, "worker", "tail", "-c", file, "-s", testkit.Serve(t, nil).Server.ClientURL()).start().exits(1).says("does not exist")
}

// greetAsVersion speaks just enough of the protocol for a client to connect.
func greetAsVersion(listener net.Listener, version string) {
	for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
		fmt.Fprintf(conn, "INFO {\"version\":%q,\"max_payload\":1024,\"headers\":true}\r\n", version)
		for lines := bufio.NewScanner(conn); lines.Scan(); {
			if lines.Text() == "PING" {
				fmt.Fprint(conn, "PONG\r\n")
			}
		}
		conn.Close()
	}
}
