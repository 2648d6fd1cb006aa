package forward_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/pkg/subjects"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

const visitsJoin = `name: j
shards: 2
sources:
  visits: {from: shop.visits}
tables:
  sites: {from: shop.sites, key: site, by: visits:site, wait: 1h}
select: [visits:id, visits:n]
output:
  subject: $KV.LAST.{id}
`

// visits is a join whose ids each come at one site and then at another, mostly of another shard.
type visits struct {
	*rig
	sites [2]int // one of each shard
	last  map[int]string
	count int
}

func newVisits(t *testing.T) *visits {
	v := &visits{rig: newShop(t, jetstream.StreamConfig{Name: "KV_LAST", Subjects: []string{"$KV.LAST.>"}, MaxMsgsPerSubject: 1}), last: map[int]string{}}
	for site := range 20 {
		v.sites[subjects.Shard(2, fmt.Sprint(site))] = site
	}
	for _, site := range v.sites {
		v.produce("shop.sites", fmt.Sprintf(`{"site":%d}`, site))
	}
	v.Create(visitsJoin)
	return v
}

func (v *visits) visit(id, site int) string {
	v.count++
	v.last[id] = fmt.Sprintf(`{"id":%d,"n":%d}`, id, v.count)
	return fmt.Sprintf(`{"id":%d,"site":%d,"n":%d}`, id, site, v.count)
}

// move has each id come at both sites. The two records of every third are in one message.
func (v *visits) move(ids int) {
	for id := range ids {
		one, other := v.visit(id, v.sites[id%2]), v.visit(id, v.sites[1-id%2])
		if id%3 == 0 {
			v.produce("shop.visits", one, other)
		} else {
			v.produce("shop.visits", one)
			v.produce("shop.visits", other)
		}
	}
}

func (v *visits) endsWithTheLastRows() {
	v.t.Helper()
	v.settles(uint64(v.count), 0, 0)
	stored := v.lines("KV_LAST")
	stale := 0
	for _, row := range v.last {
		if !slices.Contains(stored, row) {
			stale++
		}
	}
	if stale > 0 || len(stored) != len(v.last) {
		v.t.Errorf("the bucket has %d keys of %d, and lacks the last row of %d", len(stored), len(v.last), stale)
	}
}

func TestBucketEndsWithEachKeysLastRow(t *testing.T) {
	t.Parallel()
	for name, story := range map[string]func(*visits){
		"live": func(v *visits) {
			v.Work(worker.Options{})
			v.move(1)
			v.settles(2, 0, 0)
			v.move(200)
		},
		"on a backlog": func(v *visits) {
			v.move(200)
			v.Work(worker.Options{})
		},
		"with a shard that is down": func(v *visits) {
			v.Work(worker.Options{Shards: []int{0}})
			v.move(200)
			v.settles(200, 0, 0)
			v.Work(worker.Options{Shards: []int{1}})
		},
		"with that and a crash": func(v *visits) {
			w := v.Work(worker.Options{Shards: []int{1}})
			v.move(200)
			testkit.Eventually(v.t, "some rows are sent", func() bool { return len(v.stored("KV_LAST")) > 0 })
			w.Crash()
			v.Work(worker.Options{})
		},
		"with a row that waits for its table": func(v *visits) {
			v.Work(worker.Options{})
			v.produce("shop.visits", v.visit(1, 99))
			v.produce("shop.visits", v.visit(1, v.sites[0]), v.visit(2, 99), v.visit(2, v.sites[1]))
			v.settles(2, 0, 0)
			v.produce("shop.sites", `{"site":99}`)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			v := newVisits(t)
			story(v)
			v.endsWithTheLastRows()
		})
	}
}

func TestBucketOfAFedJoinEndsWithEachKeysLastRow(t *testing.T) {
	t.Parallel()
	v := newVisits(t)
	v.deleteJoin()
	v.Create("name: j\nshards: 2\nsources: {visits: }\ntables: {sites: {key: site, by: visits:site}}\nselect: [visits:id, visits:n]\noutput:\n  subject: $KV.LAST.{id}")
	for round := range 2 {
		v.Publish("sites", fmt.Sprintf(`{"site":%d}`, v.sites[0]), fmt.Sprintf(`{"site":%d}`, v.sites[1]))
		var records []string
		for id := range 200 {
			records = append(records, v.visit(id, v.sites[(id+round)%2]))
		}
		v.Publish("visits", records...)
	}
	v.Work(worker.Options{})
	v.endsWithTheLastRows()
}

// A join that is created again reads the same records, and its rows replace the deleted join's.
func TestBucketTakesTheRowsOfAJoinThatIsCreatedAgain(t *testing.T) {
	t.Parallel()
	v := newVisits(t)
	v.move(1)
	w := v.Work(worker.Options{})
	v.endsWithTheLastRows()
	w.Stop()
	v.deleteJoin()
	v.Create(strings.Replace(visitsJoin, "visits:n]", "visits:n as number]", 1)).Work(worker.Options{})
	v.last[0] = `{"id":0,"number":2}`
	v.endsWithTheLastRows()
}

// The earlier window is in a quiet shard, and closes only once that has fallen silent.
func TestBucketEndsWithTheLastWindowOnEventTime(t *testing.T) {
	t.Parallel()
	v := newVisits(t)
	v.deleteJoin()
	v.Create("name: j\nshards: 2\nkey: site\nmatch: collect\ntimeout: 100ms\nlateness: 0\nidle: 300ms\nselect: [visits:id, visits:n]\n" +
		"sources: {visits: {from: shop.visits, time: at}, sales: {from: shop.sales, time: at, optional: true}}\noutput:\n  subject: $KV.LAST.{id}")
	for day, c := range []struct{ id, site int }{{1, v.sites[0]}, {1, v.sites[1]}, {2, v.sites[1]}} {
		at := fmt.Sprintf(`,"at":"2020-01-0%dT00:00:00Z"}`, day+1)
		v.produce("shop.visits", strings.Replace(v.visit(c.id, c.site), "}", at, 1))
		v.produce("shop.sales", fmt.Sprintf(`{"site":%d%s`, c.site, at))
	}
	v.Work(worker.Options{})
	v.endsWithTheLastRows()
}

// order publishes an order that is placed some hours into 2020, and perhaps its payment.
func (v *visits) order(id, site, hour int, paid bool) {
	at := fmt.Sprintf(`,"at":%q}`, time.Date(2020, 1, 1, hour, 0, 0, 0, time.UTC).Format(time.RFC3339))
	v.produce("shop.visits", strings.Replace(v.visit(id, site), "}", at, 1))
	if paid {
		v.produce("shop.sales", fmt.Sprintf(`{"site":%d%s`, site, at))
	}
}

func ordersJoin(shards int, match string, optional bool) string {
	if match == "one" {
		match += "\nretries: 0"
	}
	return fmt.Sprintf("name: j\nshards: %d\nkey: site\nmatch: %s\ntimeout: 100ms\nlateness: 0\nidle: 300ms\nselect: [visits:id, visits:n]\n"+
		"sources: {visits: {from: shop.visits, time: at}, sales: {from: shop.sales, time: at, optional: %t}}\n", shards, match, optional)
}

const toBucket = "output:\n  subject: $KV.LAST.{id}"

// Each id has an unpaid order, whose row comes by timeout, and an hour later a paid order.
func TestBucketOrdersRowsByTimeoutOnEventTime(t *testing.T) {
	t.Parallel()
	for _, match := range []string{"one", "all"} {
		for _, shards := range []int{1, 4} {
			t.Run(fmt.Sprint(match, shards), func(t *testing.T) {
				t.Parallel()
				v := newVisits(t)
				v.deleteJoin()
				v.Create(ordersJoin(shards, match, true) + toBucket)
				for n := range 60 {
					v.order(n/2, n, n, n%2 == 1)
				}
				v.Work(worker.Options{})
				v.endsWithTheLastRows()
			})
		}
	}
}

// The earlier file's row is ordered by log time, which is years after the next row's event time.
func TestBucketTakesRowsOnEventTimeAfterAChangeOfFile(t *testing.T) {
	t.Parallel()
	for name, files := range map[string][2]string{
		"a new output.subject":  {ordersJoin(1, "collect", true), ordersJoin(1, "collect", true) + toBucket},
		"a new optional source": {ordersJoin(1, "one", false) + toBucket, ordersJoin(1, "one", true) + toBucket},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			v := newVisits(t)
			v.deleteJoin()
			for n, file := range files {
				w := v.Create(file).Work(worker.Options{})
				v.order(1, n, 24*n, true)
				testkit.Eventually(t, "the row is made", func() bool { return len(v.Rows()) == n+1 })
				if n == 0 {
					w.Stop()
				}
			}
			v.endsWithTheLastRows()
		})
	}
}
