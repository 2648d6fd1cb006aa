package router_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jetjoin/jetjoin/internal/ingest"
	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/ops/once"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

// timedChain is two joins on event time, and twelve days of input that is in order.
type timedChain struct {
	first, second string
	// records has the lines of the first join's sources a and b, and of the second's source c.
	records map[string][]string
}

// drawChain ends each source with records, dated much later, that close every window of the others.
func drawChain(random *rand.Rand) timedChain {
	mode := func() string {
		return []string{"match: collect", "match: collect", "match: all", "match: one\nretries: 1"}[random.IntN(4)] +
			fmt.Sprintf("\ntimeout: %dm\nshards: %d\nlateness: 0s\nidle: 1h\n", 30+random.IntN(300), 1+random.IntN(4))
	}
	chain := timedChain{records: map[string][]string{}}
	chain.first = "name: first\nkey: id\nselect: ['a:n as n', 'a:t as t', 'a:ref as ref', 'b:n as b']\n" + mode() +
		fmt.Sprintf("output: {pack: %d}\n", 1+9*random.IntN(2)) +
		"sources: {a: {from: a.x, time: t}, b: {from: b.x, time: t, optional: true, unmatched: drop}}"
	chain.second = "name: second\nkey: ref\nselect: ['c:n as c', 'rows:n as a']\n" + mode() +
		"sources: {c: {from: c.x, time: t}, rows: {from: {join: first}, time: t, optional: true, unmatched: drop}}"

	const count, closing = 150, 40
	at := time.Date(2024, 3, 1, 0, 0, 0, 0, time.UTC)
	add := func(source string, n int, at time.Time) {
		chain.records[source] = append(chain.records[source], fmt.Sprintf(`{"id":%d,"ref":"r%d","n":%[1]d,"t":%[3]q}`, n, n, at.Format(time.RFC3339)))
	}
	for n := range count {
		at = at.Add(time.Duration(20+random.IntN(190)) * time.Minute)
		add("a", n, at)
		for _, source := range []string{"b", "c"} {
			if random.IntN(4) > 0 {
				add(source, n, at.Add(time.Duration(random.IntN(20*60))*time.Second))
			}
		}
	}
	for round := range 2 {
		at = at.Add(10 * 24 * time.Hour)
		for n := range closing {
			for _, source := range []string{"a", "b", "c"} {
				add(source, firstClosing+round*closing+n, at)
			}
		}
	}
	return chain
}

// firstClosing is the number of the first record that is there only to move the clock.
const firstClosing = 1000

func withoutClosing(t *testing.T, rows []string) []string {
	rows = slices.DeleteFunc(rows, func(text string) bool {
		var row struct{ C int }
		testkit.Must(t, json.Unmarshal([]byte(text), &row))
		return row.C == 0 || row.C >= firstClosing
	})
	slices.Sort(rows)
	return rows
}

func (c timedChain) rowsOfOnce(t *testing.T) []string {
	var rows bytes.Buffer
	chain := once.Chain{Rows: &rows}
	for i, sources := range [][]string{{"a", "b"}, {"c"}} {
		config := ingest.Config{Spec: testkit.Spec(t, []string{c.first, c.second}[i]), Trial: true, Messages: io.Discard}
		for _, source := range sources {
			path := filepath.Join(t.TempDir(), source+".jsonl")
			testkit.Must(t, os.WriteFile(path, []byte(strings.Join(c.records[source], "\n")), 0o600))
			config.Files = append(config.Files, ingest.File{Source: source, Path: path})
		}
		input, err := ingest.Open(t.Context(), config)
		testkit.Must(t, err)
		defer input.Close()
		chain.Joins, chain.Inputs = append(chain.Joins, config.Spec), append(chain.Inputs, input)
	}
	_, err := chain.Run(t.Context())
	testkit.Must(t, err)
	return withoutClosing(t, strings.Fields(rows.String()))
}

// publish keeps each source in order, and lets one run far ahead of the next.
func (c timedChain) publish(t *testing.T, fx *testkit.Fixture, random *rand.Rand) {
	for left := maps.Clone(c.records); len(left["a"])+len(left["b"])+len(left["c"]) > 0; {
		source := []string{"a", "b", "c"}[random.IntN(3)]
		n := min(random.IntN(60), len(left[source]))
		for _, record := range left[source][:n] {
			_, err := fx.JS.Publish(t.Context(), source+".x", []byte(record))
			testkit.Must(t, err)
		}
		left[source] = left[source][n:]
	}
}

var chainSeeds = flag.Uint64("chain-seeds", 6, "how many chains on event time to try")

func TestChainOnEventTimeGivesTheRowsOfOnce(t *testing.T) {
	t.Parallel()
	for seed := range *chainSeeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(seed, 0))
			chain, fx := drawChain(random), serveChain(t)
			want := chain.rowsOfOnce(t)
			first, second := beside(fx, chain.first), beside(fx, chain.second)
			backlog := seed%2 == 0
			if backlog {
				chain.publish(t, fx, random)
			}
			first.Work(worker.Options{})
			second.Work(worker.Options{})
			if !backlog {
				chain.publish(t, fx, random)
			}
			var got []string
			testkit.Eventually(t, "the second join has its rows", func() bool {
				got = withoutClosing(t, second.Rows())
				return len(got) >= len(want)
			})
			if len(want) < 50 || !slices.Equal(got, want) {
				t.Errorf("%s\n\n%s\ngave %q\nand once %q", chain.first, chain.second, got, want)
			}
		})
	}
}

func TestJoinWithManyShardsIsReadThroughFewConsumers(t *testing.T) {
	t.Parallel()
	fx := serveChain(t)
	const shards, pairs = 20, 400
	first := beside(fx, fedFirst+fmt.Sprint("timeout: 1h\nshards: ", shards))
	config := stream(t, fx, "JOIN_first_OUT").CachedInfo().Config
	config.MaxConsumers = 4
	_, err := fx.JS.UpdateStream(t.Context(), config)
	testkit.Must(t, err)
	feedIDs(first, "a", ids(0, pairs)...)
	feedIDs(first, "b", ids(0, pairs)...)
	first.Work(worker.Options{})
	for _, name := range []string{"second", "third"} {
		reader := beside(fx, second(name, "timeout: 1h"))
		reader.Work(worker.Options{})
		defer func() { equal(t, "rows missed", reader.AwaitIn(pairs).Router.Sources[0].Missed, 0) }()
	}
}

func TestReaderSaysWhichRowsItStillNeeds(t *testing.T) {
	t.Parallel()
	fx := serveChain(t)
	first, reader := beside(fx, fedFirst+"shards: 2\ntimeout: 1h"), beside(fx, second("second", "timeout: 1h", "keep: 1s"))
	pair := func(id int) (seq uint64) {
		feedIDs(first, "a", id)
		feedIDs(first, "b", id)
		first.AwaitSettled(uint64(2 * id))
		return first.Output(names.Rows("first"))[id-1].Seq
	}
	needed := func() uint64 {
		seq, err := first.Store.Bucket.FirstUnread(t.Context())
		testkit.Must(t, err)
		return seq
	}
	first.Work(worker.Options{})
	equal(t, "without a reader", needed(), natsx.Forever)
	read, running := pair(1), reader.Work(worker.Options{})
	testkit.Eventually(t, "the row is not needed", func() bool { return needed() > read && needed() < natsx.Forever })
	if running.Stop(); pair(2) < needed() {
		t.Error("a row that has not been read is not needed")
	}
}
