package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"strings"
	"testing"
	"unicode"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/ops/status"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/pkg/join"
	"github.com/jetjoin/jetjoin/pkg/subjects"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

const operatePair = "{name: pair, key: id, shards: 2, timeout: 1h, retries: 0, sources: {a: {}, b: {}}}"

// operateAnswers checks that standard output has each of the phrases.
func operateAnswers(p *process, phrases ...string) {
	p.t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(p.stdout.String(), phrase) {
			p.t.Errorf("%v did not print %q, but:\n%s", p.cmd.Args[1:], phrase, &p.stdout)
		}
	}
}

// operateKey returns a key of shard 0 of 2, so that all share a clock.
func operateKey(name string) string {
	for subjects.Shard(2, name) != 0 {
		name += "1"
	}
	return name
}

func operateRecord(name string, seconds float64, padding int) string {
	return fmt.Sprintf(`{"id":%q,"t":%.1f,"pad":%q}`, operateKey(name), 1_700_000_000+seconds, strings.Repeat("x", padding))
}

func TestOperateAfterEveryReasonAndAKill(t *testing.T) {
	t.Parallel()
	const file = `{name: shop, key: id, shards: 2, timeout: 10s, retries: 0, lateness: 0s, idle: 1h, max_waiting: 25KB,
  sources: {a: {time: t}, b: {time: t}}}`
	fx := testkit.Serve(t, func(o *server.Options) { o.MaxPayload = 16 << 10 }).Create(file)
	s := site{fx, t, writeFile(t, "join.yaml", file)}
	const large = 9000

	first := s.command("worker", "run").start()
	s.Publish("a", operateRecord("filler", 0, large), operateRecord("ballast", 0, large), operateRecord("overflow", 0, large))
	s.Publish("a", operateRecord("joined", 0, 0), operateRecord("slow", 0, 0))
	s.AwaitIn(5)
	s.Publish("b", operateRecord("joined", 1, 0), operateRecord("slow", 14.2, 0))
	first.kill()

	// The late record is held until the huge one fills the shard.
	s.Publish("a", operateRecord("twice", 20, large), operateRecord("twice", 20, 0), operateRecord("late", 1, large), operateRecord("huge", 20, large))
	s.Publish("b", operateRecord("huge", 20, large), `{"ident":"keyless"}`, fmt.Sprintf(`{"id":%q,"t":"soon"}`, operateKey("invalid")))
	_, err := s.JS.Publish(t.Context(), subjects.In("shop", 1, "b"), []byte(operateRecord("stray", 20, 0)))
	testkit.Must(t, err)
	second := s.command("worker", "run").start()
	s.AwaitIn(15)
	second.terminate()
	s.Publish("a", operateRecord("unread", 20, 0))

	t.Run("status agrees with the output stream", func(t *testing.T) {
		var report status.Report
		testkit.Must(t, json.Unmarshal([]byte(s.command("worker", "status", "--json").start().exits(0).stdout.String()), &report))
		stored, counted, reasons := map[string]uint64{}, map[string]uint64{}, map[join.Reason]bool{}
		for _, l := range s.Dead() {
			stored[string(l.Reason)]++
			reasons[l.Reason] = true
		}
		for _, source := range report.Sources {
			accounted := source.Waiting + source.Joined
			for reason, n := range source.Dead {
				if accounted += n; n > 0 {
					counted[string(reason)] += n
				}
			}
			if accounted != source.In {
				t.Errorf("%s has %d records in, and %d accounted for", source.Name, source.In, accounted)
			}
		}
		for reason, n := range report.DeadRows {
			if n > 0 {
				counted[string(reason)] += n
			}
		}
		if !maps.Equal(stored, counted) || len(reasons) != len(mark.Reasons)-1 {
			t.Errorf("stored dead letters %v, counted %v; want the same, with every reason but not_found", stored, counted)
		}
		if rows := len(s.Rows()); report.Rows != uint64(rows) || rows != 1 || report.Backlog != 1 {
			t.Errorf("%d rows counted, %d stored and a backlog of %d; want 1 of each", report.Rows, rows, report.Backlog)
		}
		operateAnswers(s.command("worker", "status").start().exits(0), "6 (3 timeout, 1 duplicate, 1 late, 1 overflow)", "had joined: 1 (1 too_large)", "no worker is running")
	})

	for key, fates := range map[string][]string{
		operateKey("joined"):   {"joined with b #6", "joined with a #4"},
		operateKey("slow"):     {"dead (timeout)", "cause: b is dated 4.2 s after the last timeout", "waiting for a until 2023-11-14T22:13:44.2Z"},
		operateKey("twice"):    {"waiting for b", "dead (duplicate)"},
		operateKey("late"):     {"dead (late)"},
		operateKey("invalid"):  {`dead (invalid): the time "soon"`},
		operateKey("stray"):    {" of shard 1, dated", "dead (wrong_shard)"},
		operateKey("overflow"): {"dead (overflow)"},
		operateKey("huge"):     {"joined with a #11, but a row of it is dead (too_large)", "joined with b #12, but"},
		operateKey("unread"):   {"not read yet", "no worker owns the shard"},
		"keyless":              {"no record found", `dead (no_key): the key field "id" is missing`},
	} {
		operateAnswers(s.command("worker", "explain", key).start().exits(0), fates...)
	}
	operateAnswers(s.command("worker", "retry", "--dry-run").start().exits(0),
		"would feed 1 wrong_shard of b", "would feed 1 late of a", "would feed 3 timeout of a",
		"would skip 1 no_key of b", "would skip 1 invalid of b", "would skip 1 too_large of a", "would skip 1 duplicate of a", "would feed 6 dead letters in all")
}

func TestOperateRetryJoinsARecordOfTheWrongShard(t *testing.T) {
	t.Parallel()
	s := newSite(t, operatePair)
	s.Work(worker.Options{})
	s.Publish("a", `{"id":42}`)
	right := subjects.Shard(2, "42")
	_, err := s.JS.Publish(t.Context(), subjects.In("pair", 1-right, "b"), []byte(`{"id":42}`))
	testkit.Must(t, err)
	s.AwaitIn(2)
	operateAnswers(s.command("worker", "explain", "42").start().exits(0), fmt.Sprintf("the key belongs to shard %d", right))

	operateAnswers(s.command("worker", "retry").start().exits(0), "fed 1 wrong_shard of b")
	s.AwaitSettled(3)
	operateAnswers(s.command("worker", "retry").start().exits(0), "already fed", "fed 0 dead letters in all")
	if rows := s.Rows(); len(rows) != 1 || rows[0] != `{"a":{"id":42},"b":{"id":42}}` {
		t.Errorf("rows: %q", rows)
	}
	operateAnswers(s.command("worker", "explain", "42").start().exits(0), "fed again", "joined with a #1")
}

func TestOperatePrintsEscapesAsText(t *testing.T) {
	t.Parallel()
	const key = "k\x1b[2J\u009b\u202e"
	s := newSite(t, operatePair)
	s.Work(worker.Options{ID: "w\x1b[2J\t\u009b"})
	s.Publish("a", "{\"id\":\"k\\u001b[2J\u009b\u202e\"}", "\x1b]0;title\a "+key)
	s.AwaitIn(2)
	for _, args := range [][]string{{"explain", key}, {"explain", strings.ToUpper(key)}, {"status"}, {"status", "--json"}} {
		p := s.command("worker", args[0], args[1:]...).start().exits(0)
		operateAnswers(p, `\u009b`)
		if strings.ContainsFunc(p.stdout.String()+p.stderr.String(), func(r rune) bool { return r != '\n' && unicode.IsControl(r) || r == '\u202e' }) {
			t.Errorf("%q printed a control character: %q", args, &p.stdout)
		}
	}
}

func TestOperateWatchesUntilStopped(t *testing.T) {
	t.Parallel()
	s := newSite(t, operatePair)
	watch := s.command("worker", "status", "--watch", "--json").start()
	testkit.Eventually(t, "the first report", func() bool { return len(watch.lines()) > 0 })
	s.Publish("a", `{"id":1}`)
	testkit.Eventually(t, "a report of the backlog", func() bool { return strings.Contains(watch.stdout.String(), `"backlog":1`) })
	watch.terminate()
}

func TestOperateDeletesOnlyWhenTold(t *testing.T) {
	t.Parallel()
	s := newSite(t, operatePair)
	operateAnswers(s.command("worker", "delete").start().exits(0).says("--yes"), "JOIN_pair_IN_1 (0 messages", "KV_JOIN_pair (1 message")
	operateAnswers(s.command("worker", "delete", "--yes").start().exits(0), "deleted JOIN_pair_OUT")
	s.command("worker", "delete", "--yes").start().exits(0).says("nothing to delete")
	s.command("worker", "status").start().exits(1).says("does not exist")
}

func TestOperateRefusesBadUsage(t *testing.T) {
	t.Parallel()
	s := newSite(t, "{name: pair, key: [region, id], shards: 1, sources: {a: {}, b: {}}}")
	for complaint, args := range map[string][]string{
		"name the key":          {"explain"},
		"give 2 arguments":      {"explain", "eu"},
		"a duration such as 2h": {"explain", "eu", "1", "--since", "lately"},
		"swap them":             {"explain", "eu", "1", "--since", "1h", "--until", "2h"},
		"make it 1 or more":     {"explain", "eu", "1", "--limit", "0"},
		"the reasons are":       {"retry", "--reason", "slow"},
		"its sources are a, b":  {"retry", "--source", "c"},
	} {
		s.command("worker", args[0], args[1:]...).start().exits(2).says(complaint)
	}
}
