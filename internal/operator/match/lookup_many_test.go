package match_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jetjoin/jetjoin/internal/operator/cold"
	"github.com/jetjoin/jetjoin/internal/operator/match"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/spill/spilltest"
	"github.com/jetjoin/jetjoin/internal/version"
)

const ordersWithLines = `
shards: 1
sources: {orders: }
tables:
  lines: {key: id, many: order, by: orders:id, delete_when: gone}
  products: {key: id, by: lines:product, wait: 10s%s}
compute: {total: 'sum(lines, .products.price ?? 0)'}
select: [orders:id, lines:id as lines, total]
`

func TestARowWaitsForAnArraysFirstElementAndForTheLookupsInside(t *testing.T) {
	withEachStore(t, fmt.Sprintf(ordersWithLines, ""), func(t *testing.T, s *tableShard) {
		s.add(0, "products", `{"id":"p","price":3}`)
		s.add(0, "orders", `{"id":1}`)
		s.add(0, "orders", `{"id":2}`)
		s.add(second(1), "lines", `{"id":10,"order":1,"product":"q"}`)
		s.add(second(1), "lines", `{"id":9,"order":1,"product":"p"}`)
		s.handOver()
		s.gives()
		s.add(second(2), "products", `{"id":"q","price":4}`)
		s.gives(`{"id":1,"lines":[9,10],"total":7}`)
		s.core.Tick(epoch.Add(second(6)))
		s.gives(`{"id":2,"lines":[],"total":0}`)

		s.add(second(6), "lines", `{"id":9,"order":1,"product":"unknown"}`)
		s.add(second(6), "orders", `{"id":1}`)
		s.core.Tick(epoch.Add(second(16)))
		s.gives()
		s.core.Tick(epoch.Add(second(17)))
		s.gives(`{"id":1,"lines":[10],"total":4}`)
		if all := s.core.Stats().Tables; fmt.Sprint(all[0].Hits, all[0].Misses, all[1].Hits, all[1].Misses) != "2 1 3 1" {
			t.Errorf("the tables have counted %+v", all)
		}
	})
}

func TestAnElementStaysIfItsTableIsOptional(t *testing.T) {
	withEachStore(t, strings.Replace(fmt.Sprintf(ordersWithLines, ", optional: true"), "lines:id as lines", "lines", 1), func(_ *testing.T, s *tableShard) {
		s.add(0, "lines", `{"id":1,"order":1,"product":"q"}`)
		s.add(0, "orders", `{"id":1}`)
		s.core.End()
		s.gives(`{"id":1,"lines":[{"id":1,"order":1,"product":"q","products":null}],"total":0}`)
	})
}

func TestAnArrayOfAHistoryIsAsItWasAtTheRowsDate(t *testing.T) {
	withEachStore(t, `
shards: 1
lateness: 2s
sources: {orders: {time: at}}
tables:
  lines: {key: id, many: order, by: orders:id, time: at}
  products: {key: id, by: lines:product, time: at}
compute: {prices: 'map(lines, .products.price)'}
select: [lines:id as lines, prices]`, func(_ *testing.T, s *tableShard) {
		s.add(0, "products", `{"id":"p","price":3,"at":%d}`, unixAt(0))
		s.add(0, "lines", `{"id":1,"order":1,"product":"p","at":%d}`, unixAt(0))
		s.add(second(2), "orders", `{"id":1,"at":%d}`, unixAt(second(2)))
		s.add(second(3), "lines", `{"id":1,"order":2,"product":"p","at":%d}`, unixAt(second(3)))
		s.add(second(3), "lines", `{"id":2,"order":1,"product":"p","at":%d}`, unixAt(second(1)))
		s.add(second(5), "lines", `{"id":3,"order":1,"product":"p","at":%d}`, unixAt(second(5)))
		s.handOver()
		s.gives()
		s.add(second(5), "products", `{"id":"p","price":4,"at":%d}`, unixAt(second(5)))
		s.gives(`{"lines":[1,2],"prices":[3,3]}`)

		s.add(time.Hour, "orders", `{"id":1,"at":%d}`, unixAt(time.Hour))
		s.add(time.Hour+time.Minute, "orders", `{"id":1,"at":%d}`, unixAt(second(2)))
		s.gives(`{"lines":[2,3],"prices":[4,4]}`, "late")
	})
}

// Lines move between orders and are deleted by their key alone. Each shard gets what a router would send it.
func TestAnArrayIsItsTablesRecordsWhetherDividedOrCopied(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		key, source, table string
		copies             int
	}{
		"divided": {"id", "", "", 1}, "copied": {"other", "", "", 3}, "divided history": {"id", "time: at", ", time: at", 0},
	} {
		join := parse(t, fmt.Sprintf("name: j\nshards: 3\nkey: %s\nsources: {orders: {%s}}\nselect: [lines:id as lines]\n"+
			"tables: {lines: {key: id, many: order, by: orders:id, delete_when: gone, wait: 0s%s}}", c.key, c.source, c.table))
		router, err := record.NewReader(join)
		if err != nil {
			t.Fatal(err)
		}
		var shards []*tableShard
		for number, store := range []cold.Store{cold.None, spilltest.Tiny(t), spilltest.Random(t, 1)} {
			s := &tableShard{t: t, store: store}
			if s.core, err = match.NewAt(version.Newest, join, number, store, s.note); err != nil {
				t.Fatal(err)
			}
			shards = append(shards, s)
		}
		random, orderOf, changes := rand.New(rand.NewPCG(1, 2)), map[int]int{}, 0
		for step := range 300 {
			at, line, order := second(step), random.IntN(15), random.IntN(5)
			rec := record.Record{Source: "lines", Data: fmt.Appendf(nil, `{"id":%d,"order":%d,"at":%d}`, line, order, unixAt(at))}
			if orderOf[line] = order; random.IntN(5) == 0 {
				rec.Data = fmt.Appendf(nil, `{"id":%d,"gone":true,"at":%d}`, line, unixAt(at))
				delete(orderOf, line)
			}
			found := router.Read(&rec)
			for number, s := range shards {
				if found.BareFor(number) {
					s.add(at, "lines", "%s", record.AppendBareKey(nil, found.RawKey))
				} else if found.Reaches(number) {
					s.add(at, "lines", "%s", rec.Data)
				}
			}
			changes++

			order = random.IntN(5)
			rec = record.Record{Source: "orders", Data: fmt.Appendf(nil, `{"id":%d,"other":%d,"at":%d}`, order, step, unixAt(at))}
			s := shards[router.Read(&rec).Shard]
			s.add(at, "orders", "%s", rec.Data)
			want := slices.DeleteFunc(slices.Sorted(maps.Keys(orderOf)), func(line int) bool { return orderOf[line] != order })
			if s.gives(`{"lines":` + strings.ReplaceAll(fmt.Sprint(want), " ", ",") + "}"); step%50 == 0 {
				s.handOver()
			}
		}
		keys := 0
		for _, s := range shards {
			keys, changes = keys+s.core.Stats().Tables[0].Keys, changes-s.changed
		}
		if c.copies > 0 && keys != c.copies*len(orderOf) || changes != 0 {
			t.Errorf("%s: the shards have %d keys of %d, and %d changes were not reported once", name, keys, len(orderOf), changes)
		}
	}
}
