package capacity_test

import (
	"strings"
	"testing"

	"github.com/jetjoin/jetjoin/internal/joinfile"
	"github.com/jetjoin/jetjoin/internal/ops/capacity"
)

// says checks the estimate for 1,000 records a second of 870 B, which take 1 kB each in memory.
// A phrase that starts with ! must be absent.
func says(t *testing.T, settings string, phrases ...string) {
	t.Helper()
	join, err := joinfile.Parse([]byte("{name: j, " + settings + "}"))
	if err != nil {
		t.Fatal(err)
	}
	text := strings.Join(capacity.Lines(join, capacity.Load{Rate: 1000, Size: 870, Memory: 1e9, Keys: 10_000}), "\n")
	for _, phrase := range phrases {
		if phrase, absent := strings.CutPrefix(phrase, "!"); strings.Contains(text, phrase) == absent {
			t.Errorf("%s: %q is missing, or should be:\n%s", settings, phrase, text)
		}
	}
}

func TestMatch(t *testing.T) {
	const two = "key: id, sources: {a: , b: }, retries: 0, "
	says(t, two+"timeout: 100s", "100 MB for 100,000 waiting records", "273 MB holds all of the state", "disk:      none", "!warning",
		"88.1 GB in the logs", "617 GB of rows", "192 MB at most in the object store", "705 GB with one replica, or 2.12 TB")
	says(t, two+"timeout: 1000s, replicas: 5, keep: 1000s, output: {max_age: 1000s}",
		"room for 536 MB", "960 MB under --spill-dir, and up to 1.92 GB", "19.8 GB with replicas: 5", "!for full speed")
	says(t, two+"timeout: 7d", "an index of 907 MB", "give the workers 4.64 GB")
	says(t, two+"timeout: 100s, max_waiting: 10MB, max_bytes: 1GB", "max_waiting allows 80 MB in all shards, and this load may need 100 MB", "max_bytes allows 1 GB")
	says(t, "key: id, match: collect, sources: {a: {time: t}, b: {time: t, before: 1s, after: 15s}}", "20,000 waiting records")
	says(t, "sources: {a: }", "none, since no record waits", "!object store")
	says(t, "key: id, sources: {a: {hold: e, dedupe: {by: e, within: 1000s}}}", "96 MB for 1 million records that dedupe remembers", "after each, where and hold")
}

func TestWindows(t *testing.T) {
	const sum = `key: k, sources: {a: }, compute: {total: "sum(a, .v)"}, output: {max_age: 1h}, `
	says(t, sum+"window: 1h", "4 MB for 10,000 keys that have windows", "for 10,000 sets of running values", "!if windows hold", "10.2 MB of rows")
	says(t, sum+"window: {size: 1h, every: 5m}", "for 120,000 sets of running values", "122 MB of rows")
	says(t, sum+"window: {size: 1h, updates: 1m}", "622 MB of rows", "one more in each 1m")
	says(t, sum+"window: 1s", "for 1,000 keys that have windows", "3.67 GB of rows")
	says(t, `key: [], sources: {a: }, window: 1h, select: [a]`, "400 B for 1 keys", "3.6 GB for 3.6 million records, if windows hold each of them for 1h")
}

func TestTables(t *testing.T) {
	says(t, `key: id, sources: {a: {from: {subject: a, create: true}}}, output: {subject: "$KV.OUT.{id}", create: true}, select: [id],
  tables: {own: {bucket: A, by: id}, other: {bucket: B, by: "a:x", max_held: 1MB}}`,
		"10 MB for 10,000 entries of table own", "80 MB for 80,000 entries of table other, which is copied", "5,000 rows, if each waits 5s",
		"!router", "88.1 GB in the streams of from.create", "10.2 MB in the stream of output.create", "max_held of table other allows 8 MB")
}

func TestTheRouterKeepsALargeBucketsKeysOnDisk(t *testing.T) {
	join, err := joinfile.Parse([]byte("{name: j, sources: {a: {from: a}}, tables: {t: {bucket: T, by: id}}}"))
	if err != nil {
		t.Fatal(err)
	}
	text := strings.Join(capacity.Lines(join, capacity.Load{Rate: 1, Size: 100, Memory: 1e9, Keys: 30e6}), "\n")
	if !strings.Contains(text, "up to 3.6 GB under the --spill-dir of the worker that runs the router") || strings.Contains(text, "max_held") {
		t.Error(text)
	}
}

func TestFlags(t *testing.T) {
	for text, want := range map[string]capacity.Rate{
		"2000/s": 2000, "2000": 2000, "30/m": 0.5, "86400/d": 1, "100/10s": 10, "1e3/s": 1000,
		"": 0, "0/s": 0, "-1/s": 0, "NaN": 0, "Inf": 0, "1/": 0, "1/0s": 0, "0/0s": 0, "1/week": 0, "2,000/s": 0, "1e10": 0,
	} {
		var rate capacity.Rate
		if err := rate.Set(text); rate != want || (err != nil) != (want == 0) {
			t.Errorf("the rate %q is %v (%v), want %v", text, float64(rate), err, float64(want))
		}
	}
	for text, want := range map[string]capacity.Count{"5000": 5000, "20k": 20_000, "1.5M": 1_500_000, "0": 0, "-1": 0, "1,000": 0, "NaN": 0, "1e13": 0} {
		var count capacity.Count
		if err := count.Set(text); count != want || (err != nil) != (want == 0) {
			t.Errorf("the count %q is %v (%v), want %v", text, float64(count), err, float64(want))
		}
	}
	for text, want := range map[string]capacity.Size{"500B": 500, "500": 500, "2KiB": 2048, "0": 0, "1,5kB": 0, "-1": 0, "1EB": 0} {
		var size capacity.Size
		if err := size.Set(text); size != want || (err != nil) != (want == 0) {
			t.Errorf("the size %q is %v (%v), want %v", text, float64(size), err, float64(want))
		}
	}
}
