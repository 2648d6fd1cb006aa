package report_test

import (
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/deadletter"
	"github.com/jetjoin/jetjoin/internal/joinfile"
	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/operator/match"
	"github.com/jetjoin/jetjoin/internal/operator/report"
	"github.com/jetjoin/jetjoin/internal/record"
)

// stored plays to a core, and returns the letter for its last outcome, encoded and decoded.
func stored(t *testing.T, mode string, play func(*match.Join)) (string, *deadletter.Letter) {
	t.Helper()
	join, err := joinfile.Parse([]byte("name: j\nshards: 1\nkey: id\nsources: {a: , b: }\nmatch: " + mode))
	must(t, err)
	var text []byte
	core, err := match.New(join, 0, func(o *operator.Outcome) bool {
		switch o.Kind {
		case operator.Dead:
			text, err = report.RecordLetter(o, 3).Encode(1 << 20)
		case operator.Row:
			text, err = report.LargeRowLetter(o, 3, 900).Encode(1 << 20)
		}
		must(t, err)
		return true
	})
	must(t, err)
	core.Tick(time.Unix(1, 0))
	play(core)
	core.End()
	l, err := deadletter.Decode(text)
	must(t, err)
	return string(text), l
}

func TestLetterOfATimeout(t *testing.T) {
	got, _ := stored(t, "one", func(core *match.Join) {
		core.Add(&record.Record{
			Position: record.Position{Seq: 7, Index: 2}, Source: "a", Subject: "shop.a", Header: record.Header("Trace: x\n"),
			Stored: time.Date(2025, 1, 2, 4, 4, 5, 0, time.FixedZone("", 3600)), Data: []byte("{\"id\": 1,\n\"x\": \"<&>\"}"),
		})
	})
	const want = `{"reason":"timeout","detail":"no matching record from b arrived in time","source":"a","key":["1"],"missing":["b"],` +
		`"shard":3,"seq":7,"index":2,"stored":"2025-01-02T03:04:05Z","subject":"shop.a","headers":{"Trace":["x"]},"record":{"id":1,"x":"<&>"}}`
	if got != want {
		t.Errorf("\n got %s\nwant %s", got, want)
	}
}

func TestBodyOfARefusedRecord(t *testing.T) {
	nested := func(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }
	for _, c := range []struct {
		reason     record.Reason
		data, want string
	}{
		{record.Invalid, `[1]`, `,"record":[1]`},
		{record.Invalid, `oops`, `,"raw":"b29wcw=="`},
		{record.Invalid, "\"\xff\"", `,"raw":"Iv8i"`},
		{record.Invalid, ``, `,"raw":""`},
		{record.Invalid, nested(500), `,"record":` + nested(500)},
		{record.Invalid, nested(501), `,"raw":"` + strings.Repeat("W1tb", 167) + strings.Repeat("XV1d", 167) + `"`},
		{record.TooLarge, `[1]`, ``},
	} {
		got, _ := stored(t, "one", func(core *match.Join) {
			core.Refuse(&record.Record{Source: "a", Data: []byte(c.data)}, c.reason, "why")
		})
		want := `{"reason":"` + string(c.reason) + `","detail":"why","source":"a","key":[],"missing":[],"shard":3,"seq":0,"index":0,"subject":"","headers":{}` + c.want + "}"
		if got != want {
			t.Errorf("\n got %s\nwant %s", got, want)
		}
	}
}

func TestLetterOfARowPointsToItsFirstRecords(t *testing.T) {
	_, l := stored(t, "collect", func(core *match.Join) {
		core.Add(&record.Record{Position: record.Position{Seq: 1}, Source: "a", Data: []byte(`{"id":1}`)})
		for i := range uint32(120) {
			core.Add(&record.Record{Position: record.Position{Seq: 2, Index: i}, Source: "b", Data: []byte(`{"id":1}`)})
		}
	})
	if l.Reason != "too_large" || l.Source != "a" || l.Record != nil || len(l.Records) != 100 ||
		!strings.HasPrefix(l.Detail, "the row of 121 records is larger than the 900 bytes") {
		t.Fatalf("got %+v", l)
	}
	got, want := []deadletter.Pointer{l.Records[0], l.Records[99]}, []deadletter.Pointer{{Source: "a", Seq: 1}, {Source: "b", Seq: 2, Index: 98}}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("the first and last pointers are %v, want %v", got, want)
	}
}
