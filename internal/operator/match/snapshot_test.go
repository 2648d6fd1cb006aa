package match_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/operator/cold"
	"github.com/jetjoin/jetjoin/internal/operator/match"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/version"
)

// formatOne are snapshots as running joins have stored them. Never write them
// anew: a release that cannot go on from them cannot take over those joins.
var formatOne = []struct{ file, before, after string }{{
	file: "testdata/format1-one.snapshot",
	before: `
| key: [region, id]
| sources: {a: , b: {unmatched: drop}}
| select: [id, a:v, a:$subject.2 as from, a:$header.Trace as trace, a:$time as at]
1s  a orders.eu Trace:t1 {"region":"eu","id":1,"v":1.50}
2s  b {"region":"eu","id":2}
40s a {"region":"us","id":3}
=> nak 1
=> nak 2`,
	after: `
held
=> 1 ["eu" "1"] until 1m31s without [b]
=> 2 ["eu" "2"] until 1m32s without [a]
=> 3 ["us" "3"] until 2m10s without [b]
41s b {"region":"eu","id":1}
=> row {"id":1,"v":1.50,"from":"eu","trace":"t1","at":"2024-03-04T10:00:01Z"}
93s tick
=> nak 2
=> nak 3
=> closed 2 without a
=> drop 2`,
}, {
	file: "testdata/format1-all.snapshot",
	before: `
| key: id
| match: all
| timeout: 10s
| sources: {a: {time: t}, b: {time: t, optional: true}}
| select: [id, b:t]
0s a {"id":1,"t":100}
1s a {"id":2,"t":101}
2s b {"id":1,"t":102}
=> row {"id":1,"t":102}`,
	after: `
3s b {"id":3,"t":80}
=> dead 4 late
77s tick
78s tick
=> closed 2 without b
=> row {"id":2,"t":null}
end`,
}}

func readFile(t *testing.T, path string) []byte {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return content
}

func TestFormatOneSnapshotsStillOpen(t *testing.T) {
	for _, fixture := range formatOne {
		t.Run(fixture.file, func(t *testing.T) {
			live := &transcript{t: t, rules: version.First}
			live.play(fixture.before)
			resumed := &transcript{t: t, seq: live.seq}
			resumed.core = restore(t, readFile(t, fixture.file), resumed.note)
			if got, want := resumed.core.Summary(), live.core.Summary(); got != want {
				t.Errorf("restored %+v, want %+v", got, want)
			}
			live.play(fixture.after)
			resumed.play(fixture.after)
		})
	}
}

func TestRestoreRefusesDamage(t *testing.T) {
	whole := readFile(t, formatOne[0].file)
	for i := range whole {
		if _, err := match.Restore(bytes.NewReader(whole[:i]), cold.None, nil); err == nil || !strings.Contains(err.Error(), "cut short") {
			t.Fatalf("the first %d of %d bytes: got %v, want it called cut short", i, len(whole), err)
		}
		corrupt := slices.Clone(whole)
		corrupt[i] ^= 0x10
		if _, err := match.Restore(bytes.NewReader(corrupt), cold.None, nil); err == nil || errors.Is(err, operator.ErrNewerSnapshot) {
			t.Fatalf("a bit flipped in byte %d: got %v, want it called damaged", i, err)
		}
	}
}

func frame(body string) []byte {
	head := binary.LittleEndian.AppendUint32(nil, uint32(len(body)))
	return append(binary.LittleEndian.AppendUint32(head, crc32.Checksum([]byte(body), crc32.MakeTable(crc32.Castagnoli))), body...)
}

func TestRestoreTellsNewerFromMalformed(t *testing.T) {
	if _, err := match.Restore(bytes.NewReader(frame(`{"spec":"of another shape","version":99}`)), cold.None, nil); !errors.Is(err, operator.ErrNewerSnapshot) {
		t.Errorf("format 99: got %v, want ErrNewerSnapshot", err)
	}
	whole := readFile(t, formatOne[0].file)
	header := whole[:8+binary.LittleEndian.Uint32(whole)]
	for want, stored := range map[string][]byte{
		"no valid header":                make([]byte, 64),
		"record 1 of 3: it is malformed": slices.Concat(header, frame(strings.Repeat("\xff", 60))),
	} {
		if _, err := match.Restore(bytes.NewReader(stored), cold.None, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestRestoreRefusesASettingThatItDoesNotKnow(t *testing.T) {
	whole := readFile(t, formatOne[0].file)
	end := 8 + binary.LittleEndian.Uint32(whole)
	for _, under := range []string{`"spec":{`, `"sources":[{`} {
		header := strings.Replace(string(whole[8:end]), under, under+`"sieve":"x > 1",`, 1)
		_, err := match.Restore(bytes.NewReader(slices.Concat(frame(header), whole[end:])), cold.None, nil)
		if !errors.Is(err, operator.ErrNewerSnapshot) || !strings.Contains(err.Error(), "sieve") {
			t.Errorf("under %s: got %v, want ErrNewerSnapshot with the setting's name", under, err)
		}
	}
}

func TestRulesLastUntilTheyAreRaised(t *testing.T) {
	core := restore(t, readFile(t, formatOne[0].file), nil)
	err := core.Reconfigure(core.Spec())
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []version.Number{version.First, version.Newest} {
		if core = restore(t, snapshot(t, core), nil); core.Rules() != want {
			t.Errorf("got rules %d, want %d", core.Rules(), want)
		}
		core = raise(t, core)
	}
}

func TestSnapshotReportsAFailedWrite(t *testing.T) {
	_, closed := io.Pipe()
	closed.Close()
	if err := restore(t, readFile(t, formatOne[0].file), nil).Snapshot(closed); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("got %v, want %v", err, io.ErrClosedPipe)
	}
}

func TestReconfigureRefusesAFixedSetting(t *testing.T) {
	const sound = "name: x\nkey: id\nsources: {a: , b: }\n"
	err := newCore(t, sound, nil).Reconfigure(parse(t, sound+"shards: 2"))
	if _, ok := errors.AsType[*spec.Error](err); !ok {
		t.Errorf("got %v, want a *join.Error", err)
	}
}

// What expired by the first rules is not known, so no late record from then gets nulls.
func TestWaitingRecordsOfTheReleaseFinishByRaisedRules(t *testing.T) {
	tr := &transcript{t: t, seq: 3, restless: true}
	tr.core = restore(t, readFile(t, "testdata/format1-all.snapshot"), tr.note)
	tr.play(`
raise
3s b {"id":3,"t":80}
3s a {"id":4,"t":94}
4s a {"id":3,"t":81}
=> row {"id":3,"t":80}
end
=> closed 2 without b
=> row {"id":2,"t":null}
=> dead 5 late: the record arrived late, and a row of it could lack a partner that had expired by then`)
}
