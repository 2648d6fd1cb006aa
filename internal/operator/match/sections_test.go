package match_test

import (
	"bytes"
	"encoding/binary"
	"flag"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/operator/cold"
	"github.com/jetjoin/jetjoin/internal/operator/match"
	"github.com/jetjoin/jetjoin/internal/version"
)

var saveSample = flag.Bool("sample", false, "write the sample snapshot of the second format, if there is none")

// formatTwo has something in each section. Once it is released, never write it anew.
var formatTwo = struct{ file, before, after string }{
	file: "testdata/format2-tables.snapshot",
	before: `
| key: id
| match: all
| sources:
|   a: {from: a, time: t, dedupe: e, each: items as item, compute: {sku: lower(item)}}
|   b: {from: b, time: t}
| tables:
|   products: {bucket: P, key: sku, by: a:sku, fields: [name], expire: 1h}
|   rates: {from: r, key: id, by: id, time: t, delete_when: gone}
| compute: {total: b.n * rates.rate}
| select: [id, name, total, rates:$header.By as by]
0s products $KV.P.1 {"sku":"x","name":"Apple","notes":"long"}
0s products $KV.P.2 Jetjoin-Expires:1709546410000000000 {"sku":"brief"}
0s products $KV.P.3 {"sku":"z"}
0s rates By:ann {"id":1,"t":100,"rate":2}
0s rates {"id":2,"t":104,"gone":true}
1s rates {"id":2,"t":100,"rate":3}
1s a {"id":1,"e":1,"t":101,"items":["Y","X"]}
1s b {"id":1,"t":101,"n":5}
2s a {"id":2,"e":1,"t":105,"items":["X"]}
2s b {"id":2,"t":105,"n":7}
2s rates {"id":3,"t":100,"rate":4}
2s a {"id":3,"e":1,"t":105,"items":["X"]}
2s b {"id":3,"t":105,"n":1}`,
	after: `
tables
=> keys 3, versions 0, waiting 2, hits 0, misses 0, late changes 0
=> keys 3, versions 4, waiting 2, hits 0, misses 0, late changes 0
3s a {"id":1,"e":1,"t":101,"items":["Y"]}
=> repeated 14
3s products $KV.P.4 {"sku":"y","name":"Bread"}
=> row {"id":1,"name":"Bread","total":10,"by":"ann"}
=> row {"id":1,"name":"Apple","total":10,"by":"ann"}
4s rates {"id":9,"t":106}
=> row {"id":3,"name":"Apple","total":4,"by":null}
5s products $KV.P.3 KV-Operation:DEL
10s tick
=> dead row 9 10 not_found
tables
=> keys 2, versions 0, waiting 0, hits 4, misses 0, late changes 0
=> keys 4, versions 5, waiting 0, hits 3, misses 1, late changes 0
end`,
}

func TestFormatTwoSnapshotStillOpens(t *testing.T) {
	live := &transcript{t: t, rules: version.Second}
	live.play(formatTwo.before)
	if _, err := os.Stat(formatTwo.file); err != nil && *saveSample {
		if err := os.WriteFile(formatTwo.file, snapshot(t, live.core), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	resumed := &transcript{t: t, seq: live.seq}
	resumed.core = restore(t, readFile(t, formatTwo.file), resumed.note)
	if got, want := resumed.core.Summary(), live.core.Summary(); got != want {
		t.Errorf("restored %+v, want %+v", got, want)
	}
	live.play(formatTwo.after)
	resumed.play(formatTwo.after)
}

// frames returns those of a snapshot, each with its head.
func frames(stored []byte) (all [][]byte) {
	for len(stored) > 0 {
		size := 8 + binary.LittleEndian.Uint32(stored)
		all, stored = append(all, stored[:size]), stored[size:]
	}
	return all
}

func TestRestoreRefusesAMissingSection(t *testing.T) {
	all := frames(readFile(t, formatTwo.file))
	for i := range all {
		if _, err := match.Restore(bytes.NewReader(slices.Concat(all[:i]...)), cold.None, nil); err == nil || !strings.Contains(err.Error(), "cut short") {
			t.Errorf("the first %d of %d frames: got %v, want it called cut short", i, len(all), err)
		}
	}
}

// A sound checksum is no reason to trust a frame. One that is cut gives an error. One with
// a changed byte may mean something else, and the core must be able to go on with that.
func TestMalformedFrameCausesNoPanic(t *testing.T) {
	t.Parallel()
	all := frames(readFile(t, formatTwo.file))
	for i := 1; i < len(all); i++ {
		with := func(body []byte) (*match.Join, error) {
			stored := slices.Concat(slices.Concat(all[:i]...), frame(string(body)), slices.Concat(all[i+1:]...))
			return match.Restore(bytes.NewReader(stored), cold.None, func(o *operator.Outcome) bool { return describe(o) != "" })
		}
		body := all[i][8:]
		for at := i % 5; at < len(body); at += 5 {
			if _, err := with(body[:at]); err == nil {
				t.Errorf("frame %d opens with %d of its %d bytes", i, at, len(body))
			}
			changed := slices.Clone(body)
			changed[at] ^= 2
			if core, err := with(changed); err == nil {
				core.End()
			}
		}
	}
}

// Each part of a Join writes its own share of the header.
func TestARestoredSnapshotsHeaderIsWrittenAsItWas(t *testing.T) {
	for _, file := range []string{formatOne[0].file, formatOne[1].file, formatTwo.file} {
		stored := readFile(t, file)
		if got, want := frames(snapshot(t, restore(t, stored, nil)))[0], frames(stored)[0]; !bytes.Equal(got, want) {
			t.Errorf("%s: got\n%q\nwant\n%q", file, got, want)
		}
	}
}
