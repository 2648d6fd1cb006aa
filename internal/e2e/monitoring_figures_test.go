//go:build tools

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/ops/status"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

// These tests compare the figures of the page, the overview, worker list and worker status.

// printout is the words that a command has printed, with one space between them.
type printout struct {
	t    *testing.T
	text string
}

// printed runs worker list, or worker status for the site's join.
func printed(s site, subcommand string) printout {
	s.t.Helper()
	args := []string{subcommand, "-s", s.Server.ClientURL()}
	if subcommand == "status" {
		args = append(args, "--join", s.Spec.Name)
	}
	return printout{s.t, strings.Join(strings.Fields(command(s.t, "worker", args...).start().exits(0).stdout.String()), " ")}
}

func (p printout) has(phrases ...string) printout {
	p.t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(p.text, phrase) {
			p.t.Errorf("the command did not print %q:\n%s", phrase, p.text)
		}
	}
	return p
}

func (p printout) lacks(phrases ...string) {
	p.t.Helper()
	for _, phrase := range phrases {
		if strings.Contains(p.text, phrase) {
			p.t.Errorf("the command printed %q:\n%s", phrase, p.text)
		}
	}
}

// withOverview starts a worker for the site's join and one more, and opens the overview and the join's page.
func withOverview(s site, joinFile string) (overview, page *monitoringTab) {
	s.t.Helper()
	folder := folderSite(s.t, s.Fixture, pairNamed("bystander", "shards: 1"), joinFile)
	m := serving(folder.command("worker", "run", "--http", "127.0.0.1:0").start())
	return openMonitoringTab(s.t, m.url), openMonitoringTab(s.t, m.url+"/joins/"+s.Spec.Name+"/")
}

// numbered returns n records, with each number from 0 in place of the # in a pattern.
func numbered(n int, pattern string) (records []string) {
	for i := range n {
		records = append(records, strings.ReplaceAll(pattern, "#", fmt.Sprint(i)))
	}
	return records
}

func TestMonitoringToolsRowsThatDieAreCountedAsRows(t *testing.T) {
	t.Parallel()
	s := newSite(t, "name: pairs\nshards: 1\nkey: id\nsources: {a: {}, b: {}}\ncompute: {next: a.n + 1}")
	s.Publish("a", append(numbered(90, `{"id":"fine#","n":#}`), numbered(10, `{"id":"bad#","n":"text"}`)...)...)
	s.Publish("b", append(numbered(90, `{"id":"fine#"}`), numbered(10, `{"id":"bad#"}`)...)...)
	m := startMonitored(s)
	tab := openMonitoringTab(t, m.url)
	tab.shows("#totals", "Rows 90", "and 10 dead", "Dead letters 10")
	tab.shows("#sources article:first-child", "joined 100")
	tab.lacks("#sources article:first-child", "dead")
	tab.shows("#sources article:last-child", "Rows 90% of 100 rows stored", "dead: invalid 10")
	tab.photograph("dead-rows")
	printed(s, "status").has("rows: 90 (and 10 dead)", "dead letters: 10", "a 100 0 100 0 0 b 100 0 100 0 0", "had joined: 10 (10 invalid)")
	if _, letters := monitoredSum("jetjoin_dead_letters_total", m); letters != 10 {
		t.Errorf("the metrics count %v dead letters, want 10", letters)
	}
}

func TestMonitoringToolsTheFiguresAreTheSameEverywhere(t *testing.T) {
	t.Parallel()
	const joinFile = `{name: pairs, shards: 1, sources: {orders: {}}, tables: {customers: {key: id, by: customer}}, output: {subject: done}}`
	fx := testkit.Serve(t, nil)
	_, err := fx.JS.CreateStream(t.Context(), jetstream.StreamConfig{Name: "DONE", Subjects: []string{"done"}, MaxMsgs: 1, Discard: jetstream.DiscardNew})
	testkit.Must(t, err)
	s := site{Fixture: fx.Create(joinFile), t: t}
	s.Publish("customers", `{"id":1}`, `{}`, `{}`)
	s.Publish("orders", numbered(6, `{"customer":1,"n":#}`)...)
	overview, page := withOverview(s, joinFile)
	page.shows("#totals", "Dead letters 2", "Backlog 5 5 to send")
	page.shows("#backlog-legend", "backlog 5")
	overview.shows("#card-pairs", "Dead letters 2", "Backlog 5", "Blocked")
	printed(s, "list").has("pairs blocked 1 5 0 6 2 target_blocked")
	printed(s, "status").has("rows: 6, backlog: 5 (5 to send), waiting: 0, dead letters: 2")
}

func TestMonitoringToolsTheTimedOutShareFollowsACorrectedTimeout(t *testing.T) {
	t.Parallel()
	const joinFile = "{name: pairs, shards: 1, key: id, timeout: %s, retries: 0, sources: {a: {}, b: {}}}"
	s := newSite(t, fmt.Sprintf(joinFile, "100ms"))
	s.Publish("a", numbered(9, `{"id":"alone#"}`)...)
	hasty := s.Work(worker.Options{})
	s.AwaitSettled(9)
	printed(s, "status").has("source a: lately, 9 of 9 records timed out")
	hasty.Stop()

	s.file = writeFile(t, "join.yaml", fmt.Sprintf(joinFile, "1s"))
	tab := openMonitoringTab(t, startMonitored(s).url)
	s.Await("the shard has the new timeout", func(r *status.Report) bool { return r.Settings.Timeout.Seconds() == 1 && r.Shards[0].File == r.File })
	s.Publish("b", numbered(3, `{"id":#}`)...)
	s.Publish("a", numbered(4, `{"id":#}`)...)
	tab.shows("#cut-off", "25% of a timed out")
	tab.shows("#sources", "dead: timeout 10")
	printed(s, "status").has("source a: lately, 1 of 4 records timed out")
}

func TestMonitoringToolsALoadShowsHowFarItIs(t *testing.T) {
	t.Parallel()
	const joinFile = `{name: pairs, shards: 1, sources: {orders: {from: {subject: orders, create: true}}}, tables: {customers: {bucket: customers, by: customer, max_held: 5MB}}}`
	fx := testkit.Serve(t, nil)
	_, err := fx.JS.CreateKeyValue(t.Context(), jetstream.KeyValueConfig{Bucket: "customers"})
	testkit.Must(t, err)
	for id := range 200 {
		_, err := fx.JS.Publish(t.Context(), fmt.Sprint("$KV.customers.", id), fmt.Appendf(nil, `{"pad":"%s"}`, strings.Repeat("x", 50_000)))
		testkit.Must(t, err)
	}
	s := site{Fixture: fx.Create(joinFile), t: t}
	overview, page := withOverview(s, joinFile)
	report := s.Await("max_held has stopped the load, about halfway", func(r *status.Report) bool { return r.Tables[0].Full })
	if keys, percent := int(report.Tables[0].Keys), *report.Phase.Percent; percent < keys/2-10 || percent > keys/2+10 {
		t.Errorf("%d of 200 keys are loaded, which is given as %d%%", keys, percent)
	}
	page.shows("#phase", "Loading", "Table customers has")
	overview.shows("#card-pairs", "Table customers has")
	page.photograph("load")
	printed(s, "list").has("loading ")
	printed(s, "status").has("%: table customers has")
	const word = `import("./assets/verdict.js").then((m) => m.verdictOf({health: "ok", phase: {name: "loading", percent: 40}}).word)`
	if got := overview.value("%s", word); got != "Loading 40%" {
		t.Errorf("a healthy join that loads is shown as %q", got)
	}
}

// steadyPicks has the page pick from 128 shards for a minute, in which each shard's backlog changes
// every second and shard 77 is at 96% of its limit. It returns each different pick.
const steadyPicks = `import("./assets/neediest.js").then(({ Neediest }) => {
	const [neediest, picks] = [new Neediest(), new Set()];
	for (let second = 0; second < 60; second++) {
		const shards = Array.from({ length: 128 }, (_, shard) =>
			({ shard, owner: "w", tables: [], held_bytes: shard === 77 ? 96 : 1, backlog: shard === 77 ? 0 : (shard + 1) * (second + 1) * 7919 % 3000 }));
		picks.add(neediest.pick({ time: new Date(second * 1000).toISOString(), max_waiting: 100, held_bytes: shards.reduce((sum, one) => sum + one.held_bytes, 0), shards }, 8).sort().join(" "));
	}
	return [...picks].join("\n");
})`

func TestMonitoringToolsTheFullestShardKeepsATile(t *testing.T) {
	t.Parallel()
	s := newSite(t, "{name: pairs, shards: 32, match: all, key: id, timeout: 1h, max_waiting: 1MB, sources: {a: {}, b: {}}}")
	s.Publish("a", numbered(9, `{"id":"hot","n":#,"pad":"`+strings.Repeat("x", 100_000)+`"}`)...)
	tab := openMonitoringTab(t, startMonitored(s).url)
	for _, shard := range s.AwaitIn(9).Shards {
		if shard.Waiting > 0 {
			tab.shows("#shards li:first-child", fmt.Sprint(shard.Shard), "waiting 9", "max_waiting")
			printed(s, "status").has(fmt.Sprintf("shard %d is the fullest, at 9", shard.Shard))
		}
	}
	tab.photograph("shards")
	if picks := tab.value("%s", steadyPicks); strings.Contains(picks, "\n") || !strings.Contains(" "+picks+" ", " 77 ") {
		t.Errorf("want the same tiles throughout, with shard 77 among them; got:\n%s", picks)
	}
}
