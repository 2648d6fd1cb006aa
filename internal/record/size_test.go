package record_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/version"
)

// allocated returns how many bytes some work allocates. Unlike its time, that is the same on a busy machine.
func allocated(work func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestComputeStopsAtTheFirstFailure(t *testing.T) {
	rec := &record.Record{Source: "a", Data: fmt.Appendf(nil, `{"s":%q,"t":%q,"k":"K"}`, strings.Repeat("x", 5200), strings.Repeat("y", 5200))}
	cost := func(entries int) uint64 {
		settings := []byte("key: id\nsources:\n a:\n  compute:\n")
		for i := range entries {
			settings = fmt.Appendf(settings, "   c%d: replace(s, \"x\", t)\n", i)
		}
		reader := readerOf(t, string(settings)+"   part: lower(k)\n   id: string(part) + part\n")
		return allocated(func() {
			if found := reader.Read(rec); !strings.Contains(found.Detail, "compute.c0 cannot be evaluated") || string(found.RawKey) != "kk" {
				t.Errorf("got the key %q and %q", found.RawKey, found.Detail)
			}
		})
	}
	if one, forty := cost(1), cost(40); forty > 2*one {
		t.Errorf("one entry that fails takes %d bytes, and forty take %d", one, forty)
	}
}

func TestVersion2ComputesPastAFailure(t *testing.T) {
	reader := readerOf(t, `sources: {a: }
tables: {t: {key: $header.K, by: "a:k", compute: {bad: "1 / (len(field(\"$header.K\")) - 1)", kind: 'field("$header.Kind")'}, where: kind == "mine"}}`)
	reader.Replay(version.Second)
	if found := reader.Read(&record.Record{Source: "t", Header: record.Header("K: 1\nKind: mine\n")}); !found.Removes {
		t.Errorf("the tombstone removes nothing: %+v", found)
	}
}

func TestLongSelectTakesLinearWork(t *testing.T) {
	cost := func(entries int) uint64 {
		names, members := make([]string, entries), make([]string, entries)
		for i := range names {
			names[i], members[i] = fmt.Sprint("f", i), fmt.Sprintf(`"f%d":%[1]d`, i)
		}
		list := "[" + strings.Join(names, ",") + "]"
		return allocated(func() {
			reader := readerOf(t, "key: f0\nselect: "+list+"\nsources: {a: {fields: "+list+"}}")
			reader.Read(&record.Record{Source: "a", Data: []byte("{" + strings.Join(members, ",") + "}")})
			for i, c := range reader.Columns() {
				if got := string(c.Picks[0].Found()); got != fmt.Sprint(i) {
					t.Fatalf("column %d is %s", i, got)
				}
			}
		})
	}
	if tenth, all := cost(1000), cost(10_000); all > 15*tenth {
		t.Errorf("1,000 entries take %d bytes, and 10,000 take %d", tenth, all)
	}
}
