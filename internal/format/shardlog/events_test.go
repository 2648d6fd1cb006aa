package shardlog_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/version"
)

const (
	fromProducer = "join.j.in.0.a"
	fromTicker   = "join.j.log.0.tick"
	fromRouter   = "join.j.log.0.router"
	fromRetry    = "join.j.log.0.retry"

	malformed = "invalid: the message is on a subject of jetjoin's own, but not in its format"
)

type header = map[string][]string

func at(second int) time.Time { return time.Date(2025, 1, 2, 3, 4, second, 6, time.UTC) }

// when is the inverse of at.
func when(t time.Time) string {
	if t.IsZero() {
		return "never"
	}
	return t.Sub(at(0)).String()
}

// entry returns entry 7 of a log, stored at 9s.
func entry(subject string, h header, data string) *shardlog.Entry {
	return &shardlog.Entry{Seq: 7, Stamp: at(9), Subject: subject, Header: h, Data: []byte(data)}
}

// events returns a line for each event of an entry.
func events(t *testing.T, d *shardlog.Decoder, e *shardlog.Entry) (lines []string) {
	t.Helper()
	describe := func(r *record.Record) string {
		return fmt.Sprintf("%d.%d %s@%s %s %q %s", r.Seq, r.Index, r.Source, r.Subject, when(r.Stored), r.Header, r.Data)
	}
	err := d.Decode(e, func(event *shardlog.Event) {
		line := fmt.Sprint("kind ", event.Kind)
		switch event.Kind {
		case shardlog.TimePassed:
			line = "time " + when(event.Time)
		case shardlog.Arrived:
			line = "arrived " + describe(event.Record)
		case shardlog.Refused:
			line = fmt.Sprintf("refused %s => %s: %s", describe(event.Record), event.Reason, event.Detail)
		case shardlog.Progressed:
			line = fmt.Sprintf("progressed a=%d b=%d", event.Cursors["a"].Seq, event.Cursors["b"].Seq)
		case shardlog.Ended:
			line = "ended"
		case shardlog.ClockLimited:
			if line = fmt.Sprint("limits ", event.Limits); event.Limits == nil {
				return
			}
		}
		lines = append(lines, line)
	})
	if err != nil {
		t.Fatal(err)
	}
	return lines
}

func wantLines(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

// Each entry is read by the same two decoders, so that what one leaves behind shows in the next.
func TestStampComesFirstUnlessDriven(t *testing.T) {
	stamped, driven := &shardlog.Decoder{}, &shardlog.Decoder{Driven: true}
	packed := []string{"application/x-ndjson"}
	for _, c := range []struct {
		name  string
		entry *shardlog.Entry
		want  []string
	}{
		{"message", entry(fromProducer, header{"Z": {"1", "2"}, "Nats-Msg-Id": {"mine"}, "Content-Type": {"application/json"}}, "{\n}"), []string{
			`arrived 7.0 a@join.j.in.0.a 9s "Content-Type: application/json\nNats-Msg-Id: mine\nZ: 1\nZ: 2\n" {` + "\n}",
		}},
		{"packed with blank lines", entry(fromProducer, header{"Content-Type": packed, "Nats-Msg-Id": {"jj-1"}}, "\n1\r\n \t\r\n 2 \n\n3"), []string{
			`arrived 7.0 a@join.j.in.0.a 9s "" 1`,
			`arrived 7.1 a@join.j.in.0.a 9s ""  2`,
			`arrived 7.2 a@join.j.in.0.a 9s "" 3`,
		}},
		{"packed with a header of its own", entry(fromProducer, header{"content-type": {"Application/X-NDJSON ; charset=utf-8"}, "Trace": {"x"}}, "1\n2\n"), []string{
			`arrived 7.0 a@join.j.in.0.a 9s "Trace: x\n" 1`,
			`arrived 7.1 a@join.j.in.0.a 9s "Trace: x\n" 2`,
		}},
		{"packed and blank", entry(fromProducer, header{"Content-Type": packed}, " \n"), nil},
		{"fed singly", entry(fromProducer, header{"Nats-Msg-Id": {"jj-1"}}, "1\n"), []string{`arrived 7.0 a@join.j.in.0.a 9s "" 1` + "\n"}},
		{"empty message", entry(fromProducer, nil, ""), []string{`arrived 7.0 a@join.j.in.0.a 9s "" `}},
		{"source named tick", entry("join.log.in.0.tick", nil, "1"), []string{`arrived 7.0 tick@join.log.in.0.tick 9s "" 1`}},
		{"tick", entry(fromTicker, nil, ""), nil},
		{"retry bundle", entry(fromRetry, nil, releasedBundle(t)), []string{firstItem, secondItem, thirdItem}},
		{"label that is not JSON", entry(fromRouter, nil, "oops"), []string{`refused 7.0 @join.j.log.0.router 9s "" oops => ` + malformed}},
		{"label without a version", entry(fromRetry, nil, "{}"), []string{`refused 7.0 @join.j.log.0.retry 9s "" {} => ` + malformed}},
		{"label with a bad field", entry(fromRouter, nil, `{"version":1,"end":1}`), []string{
			`refused 7.0 @join.j.log.0.router 9s "" {"version":1,"end":1} => ` + malformed,
		}},
		{"last item cut short", entry(fromRouter, nil, releasedBundle(t)+"\x00\x02a"), []string{
			`refused 7.0 @join.j.log.0.router 9s "" ` + releasedBundle(t) + "\x00\x02a => " + malformed,
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			wantLines(t, events(t, stamped, c.entry), append([]string{"time 9s"}, c.want...)...)
			wantLines(t, events(t, driven, c.entry), c.want...)
		})
	}
}

func TestRouterBundleGivesTimeOnlyIfDriven(t *testing.T) {
	full, bare := entry(fromRouter, nil, releasedBundle(t)), entry(fromRouter, nil, `{"version":2,"time":"2025-01-02T03:04:05.000000006Z"}`)
	stamped, driven := &shardlog.Decoder{}, &shardlog.Decoder{Driven: true}
	wantLines(t, events(t, stamped, full), "time 9s", firstItem, secondItem, thirdItem)
	wantLines(t, events(t, stamped, bare), "time 9s")
	wantLines(t, events(t, driven, full),
		"time 1s", firstItem, "time 2s", secondItem, "time never", thirdItem, "time 3s", "ended", "progressed a=11 b=10")
	wantLines(t, events(t, driven, bare), "time 5s")
}

func TestNewerBundleGivesNoEvent(t *testing.T) {
	for _, data := range []string{`{"version":99}` + "\n", `{"version":99,"time":5}` + "\nitems of another shape"} {
		for _, driven := range []bool{false, true} {
			d := shardlog.Decoder{Driven: driven}
			err := d.Decode(entry(fromRouter, nil, data), func(e *shardlog.Event) { t.Errorf("%q gave %+v", data, e) })
			if !version.IsNewer(err) || !strings.HasPrefix(err.Error(), "entry 7 of the log: the bundle was written by a newer release of jetjoin (format 99;") {
				t.Errorf("%q: got %v", data, err)
			}
		}
	}
}

func TestEntryVersion(t *testing.T) {
	for _, c := range []struct {
		subject, data string
		want          version.Number
	}{
		{fromProducer, `{"version":2}`, 0},
		{fromTicker, `{"version":2}`, 0},
		{fromRouter, releasedBundle(t), 1},
		{fromRouter, "oops", 0},
		{fromRouter, `{"version":2}`, 2},
		{fromRetry, `{"version":99}`, 99},
	} {
		if got := shardlog.LabelOf(entry(c.subject, nil, c.data)).Version; got != c.want {
			t.Errorf("%s %q: got version %d, want %d", c.subject, c.data, got, c.want)
		}
	}
}

func TestSubjects(t *testing.T) {
	wantLines(t, []string{
		shardlog.Tick.Subject("j", 3), shardlog.Router.Subject("j", 3), shardlog.Retry.Subject("j", 3),
		shardlog.PublishSubject(spec.Source{Name: "a", From: spec.From{Subject: "shop.*.new.>"}}),
	}, "join.j.log.3.tick", "join.j.log.3.router", "join.j.log.3.retry", "shop.a.new.a")
}
