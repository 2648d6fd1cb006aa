//go:build tools

package e2e

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/ops/status"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

func TestMonitoringToolsThePageShowsWaitsThatAreCutOff(t *testing.T) {
	t.Parallel()
	s := newSite(t, "{name: pairs, shards: 1, key: id, timeout: 300ms, retries: 0, sources: {a: {}, b: {optional: true}}}")
	s.Publish("a", `{"id":1}`, `{"id":2}`, `{"id":3}`)
	tab := openMonitoringTab(t, startMonitored(s).url)
	tab.shows("#sources article:last-child", "no records yet", "100% of rows were made without it,")

	_, err := s.JS.Publish(t.Context(), names.In("pairs", 0, "b"), []byte(`{"id":1}`))
	testkit.Must(t, err)
	tab.shows("#cut-off", "100% of b timed out", "100% of rows lack b")
}

func TestMonitoringToolsThePageShowsTheTimedOutShareBesideQuickWaits(t *testing.T) {
	t.Parallel()
	s := newSite(t, "{name: pairs, shards: 1, key: id, timeout: 2s, retries: 0, sources: {a: {}, b: {}}}")
	monitoredRows(s, 1)
	s.Publish("a", `{"id":2}`, `{"id":3}`, `{"id":4}`)
	tab := openMonitoringTab(t, startMonitored(s).url)
	tab.shows("#waits-summary", "99% of complete rows within")
	tab.shows("#cut-off", "75% of a timed out")
	tab.click("summary")
	tab.shows("#wait-counts", "1 row")
	if n := tab.value(`document.querySelectorAll("[title], svg title").length`); n != "0" {
		t.Errorf("%s details are shown only under a mouse", n)
	}
}

func TestMonitoringToolsThePageShowsWhatTheRouterMissedAndHasLeft(t *testing.T) {
	t.Parallel()
	const joinFile = "{name: pairs, shards: 1, key: id, sources: {a: {from: {subject: app.a}}, b: {from: {subject: app.b}}, c: {from: {subject: c}}}}"
	fx := testkit.Serve(t, nil)
	for _, config := range []jetstream.StreamConfig{{Name: "APP", Subjects: []string{"app.*"}}, {Name: "C", Subjects: []string{"c"}, MaxMsgs: 1}} {
		_, err := fx.JS.CreateStream(t.Context(), config)
		testkit.Must(t, err)
	}
	s := site{fx.Create(joinFile), t, writeFile(t, "join.yaml", joinFile)}
	for id := range 4 {
		s.Publish("c", fmt.Sprintf(`{"id":%d}`, id))
	}
	tab := openMonitoringTab(t, startMonitored(s).url)
	tab.shows("#sources article:last-child", "3 messages missed: deleted from C")
	tab.shows("#totals", "3 messages missed")
	tab.shows("#health", "Degraded")
	tab.shows("#notices", "missed_messages")

	// With no room in the log, messages wait in the stream that two sources share.
	log, err := s.Store.NATS.Stream(names.InStream("pairs", 0)).Info(t.Context())
	testkit.Must(t, err)
	log.Config.MaxBytes = int64(log.State.Bytes)
	_, err = s.JS.UpdateStream(t.Context(), log.Config)
	testkit.Must(t, err)
	monitoredRows(s, 1, 2, 3, 4, 5, 6, 7)
	tab.shows("#totals", "Backlog 14 14 at the router")
	tab.shows("#backlog-legend", "backlog 14")
	tab.shows("#health", "Blocked")
}

func TestMonitoringToolsThePageShowsTheClock(t *testing.T) {
	t.Parallel()
	s := newSite(t, "{name: pairs, shards: 1, key: id, lateness: 0s, idle: 1h, sources: {a: {time: at}, b: {time: at}}}")
	s.Publish("a", `{"id":1,"at":"2024-03-04T10:00:20Z"}`)
	s.Publish("b", `{"id":2,"at":"2024-03-04T10:00:10Z"}`)
	tab := openMonitoringTab(t, startMonitored(s).url)
	tab.shows("#totals", "Event time 10:00:10 2024-03-04 UTC held back by b")
	tab.shows("#shards", "clock 2024-03-04 10:00:10 UTC")
	tab.photograph("clock")

	s.Publish("b", `{"id":3,"at":"2024-03-04T10:00:19Z"}`)
	tab.shows("#totals", "Event time 10:00:19")
	tab.lacks("#totals", "held back")
	printed(s, "status").lacks("held back")
}

func TestMonitoringToolsThePageRemembersAKilledWorker(t *testing.T) {
	t.Parallel()
	s := newSite(t, "{name: pairs, shards: 3, key: id, sources: {a: {}, b: {}}}")
	killed := s.Work(worker.Options{ID: "ash"})
	s.Await("it has the shards", func(r *status.Report) bool { return r.Shards[0].File != "" })
	s.Work(worker.Options{ID: "birch"})
	m := startMonitored(s, "--id", "cedar")
	tab := openMonitoringTab(t, m.url)
	tab.shows("#workers", "ash 1 shard", "birch 1 shard", "cedar 1 shard")
	colours := func() []string {
		return strings.Fields(tab.value(`[...document.querySelectorAll("#workers li")].map(e => e.style.getPropertyValue("--tint")).join(" ")`))
	}
	before := colours()

	killed.Crash()
	tab.shows("#events", "ash fell silent", "cedar started", "took over shard")
	if after := colours(); before[0] == before[1] || before[1] == before[2] || !slices.Equal(after, before[1:]) {
		t.Errorf("the colours were %v, and are %v", before, after)
	}
	openMonitoringTab(t, m.url).shows("#events", "ash fell silent")
}

func TestMonitoringToolsThePageFitsManyShardsAndLongNamesOnAPhone(t *testing.T) {
	t.Parallel()
	s := newSite(t, "{name: pairs, shards: 128, key: id, sources: {a: {}, b: {}}}")
	const id = "ip-10-0-%d-17.eu-west-1.compute.internal-1"
	s.Work(worker.Options{ID: fmt.Sprintf(id, 3), Shards: []int{0}})
	tab := openMonitoringTab(t, startMonitored(s, "--id", fmt.Sprintf(id, 4)).url)
	tab.resize(phone)
	tab.shows("#shards", "0 ip-10-0-3-17…", "1 ip-10-0-4-17…")
	tab.shows("#map", "127")
	tab.click(`#map [data-shard="99"]`)
	tab.shows("#shards li:first-child", "99", "backlog 0")
	size := strings.Fields(tab.value(`document.documentElement.scrollWidth + " " + document.documentElement.scrollHeight`))
	width, _ := strconv.Atoi(size[0])
	height, _ := strconv.Atoi(size[1])
	if width == 0 || width > 375 || height > 3000 {
		t.Errorf("the page is %d px wide and %d px tall", width, height)
	}
}

// leastContrast is WCAG's ratio for the faintest text in the page's cards.
const leastContrast = `(() => {
	const channels = (colour) => colour.match(/[\d.]+/g).slice(0, 3).map((n) => n / 255);
	const light = (rgb) => rgb.map((c) => (c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4))
		.reduce((sum, c, i) => sum + c * [0.2126, 0.7152, 0.0722][i], 0.05);
	const opacity = (e) => (e ? getComputedStyle(e).opacity * opacity(e.parentElement) : 1);
	return Math.min(...[...document.querySelectorAll(".card :is(dt, dd, h2, h3, small, p, .legend li)")].map((e) => {
		const ground = channels(getComputedStyle(e.closest(".card")).backgroundColor);
		const ink = channels(getComputedStyle(e).color).map((c, i) => ground[i] + (c - ground[i]) * opacity(e));
		return Math.max(light(ink) / light(ground), light(ground) / light(ink));
	}));
})()`

func TestMonitoringToolsThePageStaysReadableOutOfContact(t *testing.T) {
	t.Parallel()
	s := newSite(t, monitoredJoin)
	tab := openMonitoringTab(t, startMonitored(s, "--no-create").url)
	tab.shows("#health", "OK")
	testkit.Must(t, s.JS.DeleteStream(t.Context(), names.InStream("pairs", 1)))
	tab.shows("#notices", "Lost contact: the join's state cannot be read just now.")
	if text := tab.value(`document.body.innerText`); strings.Contains(text, "nats:") || strings.Contains(text, "not found") {
		t.Errorf("the page shows a raw error:\n%s", text)
	}
	testkit.Eventually(t, "the page has turned grey", func() bool { return tab.value(`document.getAnimations().length`) == "0" })
	if ratio, _ := strconv.ParseFloat(tab.value("%s", leastContrast), 64); !(ratio >= 4.5 && ratio <= 21) {
		t.Errorf("the faintest text has a contrast of %.1f", ratio)
	}
}

func TestMonitoringToolsThePageShowsWhatTheFileLeavesOut(t *testing.T) {
	t.Parallel()
	s := newSite(t, "name: pairs\nkey: id\nshards: 1\nwhere: a.id > 1\nsources:\n  a:\n    where: id < 4\n  b: {dedupe: id}")
	s.Publish("a", `{"id":4}`, `{"id":5}`)
	monitoredRows(s, 1, 2, 3)
	s.Publish("b", `{"id":1}`)
	tab := openMonitoringTab(t, startMonitored(s).url)
	tab.shows("#totals", "Rows 2", "and 1 filtered")
	tab.shows("#sources", "100% of 3 kept records joined", "filtered 2", "repeated 1")
}

func TestMonitoringToolsThePageShowsTables(t *testing.T) {
	t.Parallel()
	s := newSite(t, `{name: pairs, shards: 2, sources: {orders: {}}, tables: {
  customers: {key: id, by: customer, wait: 0s, unmatched: drop}, regions: {key: id, by: "customers:region", wait: 1h, max_held: 10kB}}}`)
	s.Publish("regions", `{"id":"north"}`)
	s.Publish("customers", `{"id":1,"region":"north"}`, `{"id":2,"region":"south"}`, `{}`)
	s.Publish("orders", `{"customer":1}`, `{"customer":1}`, `{"customer":2}`, `{"customer":3}`)
	tab := openMonitoringTab(t, startMonitored(s).url)
	tab.shows("#tables article:first-child", "2 keys", "divided", "hits 2", "misses 1", "dropped rows 1", "dead changes: no_key 1", "3 changes, the last")
	tab.shows("#tables article:last-child", "1 key", "copied", "waiting rows 1", "1 change, the last", "of max_held")
	tab.shows("#totals", "Dead letters 1")
	if text := tab.value("document.body.innerText"); strings.Contains(text, "partner") || strings.Contains(text, "timed out") {
		t.Errorf("a join of one source shows:\n%s", text)
	}
}
