package shardlog_test

import (
	"bytes"
	"fmt"
	"os"
	"reflect"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/internal/version"
)

// releasedBundle returns bytes that the first release's encoder wrote. They never change.
func releasedBundle(t testing.TB) string {
	t.Helper()
	data, err := os.ReadFile("testdata/v1.bundle")
	testkit.Must(t, err)
	return string(data)
}

// The events of the items in releasedBundle. The third has a length of two bytes.
var (
	firstItem  = `arrived 7.0 a@shop.orders 1s "Trace: x\n" {"id":` + "\n1}"
	secondItem = `refused 7.1 b@shop.payments 2s ""  => too_large: it is message 9 of SHOP`
	thirdItem  = `arrived 7.2 a@ never "" {}` + strings.Repeat(" ", 128)
)

func TestFirstVersionIsWrittenAndReadAsReleased(t *testing.T) {
	label := shardlog.Label{Version: 1, Time: at(3), End: true, Cursors: shardlog.Cursors{"a": {Seq: 11, Index: 2, Time: at(1), Missed: 4}, "b": {Seq: 10}}}
	var items []byte
	for _, item := range []shardlog.Item{
		{Record: record.Record{Source: "a", Subject: "shop.orders", Header: record.Header("Trace: x\n"), Stored: at(1), Data: []byte("{\"id\":\n1}")}},
		{Record: record.Record{Source: "b", Subject: "shop.payments", Stored: at(2)}, Fault: "it is message 9 of SHOP"},
		{Record: record.Record{Source: "a", Data: fmt.Appendf(nil, "%-130s", "{}")}},
	} {
		items = shardlog.AppendItem(items, &item)
	}
	want := releasedBundle(t)
	if got, err := shardlog.AppendBundle(nil, label, items); err != nil || string(got) != want {
		t.Errorf("wrote %q, %v\nwant  %q", got, err, want)
	}
	if got, rest, err := shardlog.ReadLabel([]byte(want)); err != nil || !reflect.DeepEqual(got, label) || !bytes.Equal(rest, items) {
		t.Errorf("read %+v, %q, %v\nwant %+v, %q", got, rest, err, label, items)
	}
}

func TestLabelKeepsALaterVersion(t *testing.T) {
	got, err := shardlog.AppendBundle(nil, shardlog.Label{Version: 2}, nil)
	testkit.Must(t, err)
	wantLines(t, []string{string(got)}, `{"version":2}`+"\n")
}

func TestCursorBefore(t *testing.T) {
	inOrder := []shardlog.Cursor{{Seq: 1, Index: 9}, {Seq: 2}, {Seq: 2, Index: 1}, {Seq: 3}}
	for i, c := range inOrder {
		for j, d := range inOrder {
			if got := c.Before(d); got != (i < j) {
				t.Errorf("%+v before %+v: got %t", c, d, got)
			}
		}
	}
}

func TestCursorOutlived(t *testing.T) {
	for _, c := range []struct {
		name             string
		first, last      uint64
		firstStamp, read time.Time
		want             bool
	}{
		{"read to its end", 1, 9, at(1), at(5), false},
		{"shorter", 1, 8, at(1), at(5), true},
		{"first message as old as the cursor", 9, 20, at(5), at(5), false},
		{"first message too new", 9, 20, at(6), at(5), true},
		{"trimmed up to the cursor", 10, 20, at(6), at(5), false},
		{"emptied", 10, 9, time.Time{}, at(5), false},
		{"cursor without a time", 1, 20, at(6), time.Time{}, false},
	} {
		if got := (shardlog.Cursor{Seq: 10, Time: c.read}).Outlived(c.first, c.last, c.firstStamp); got != c.want {
			t.Errorf("%s: got %t, want %t", c.name, got, c.want)
		}
	}
}

// FuzzBundle checks that any bytes are a newer bundle, one invalid record, or items
// that survive being written again, and that memory goes by their size alone.
func FuzzBundle(f *testing.F) {
	const label = `{"version":1}` + "\n"
	for _, seed := range []string{
		releasedBundle(f), releasedBundle(f)[:200], "", label, `{"version":99}`,
		label + "\x00\x80\x80\x80\x20",                         // a source of 64 MB
		label + "\x00\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01", // the greatest length
		label + strings.Repeat("\xff", 11),                     // a time that overflows
		label + strings.Repeat("\x00", 6*100),                  // the smallest items
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		e := entry(fromRouter, nil, string(data))
		var before, after runtime.MemStats
		visits := 0
		runtime.ReadMemStats(&before)
		err := (&shardlog.Decoder{Driven: true}).Decode(e, func(*shardlog.Event) { visits++ })
		runtime.ReadMemStats(&after)
		if used := after.TotalAlloc - before.TotalAlloc; used > uint64(1<<20+200*len(data)) {
			t.Fatalf("decoding %d bytes allocated %d", len(data), used)
		}
		if err != nil {
			if !version.IsNewer(err) || visits > 0 {
				t.Fatalf("after %d events: %v", visits, err)
			}
			return
		}

		var items []byte
		invalid := false
		testkit.Must(t, new(shardlog.Decoder).Decode(e, func(event *shardlog.Event) {
			if event.Reason == record.Invalid {
				invalid = true
				if visits != 1 || !bytes.Equal(event.Record.Data, data) {
					t.Fatalf("a malformed bundle gave %d events, and the record %q", visits, event.Record.Data)
				}
			} else if event.Record != nil {
				items = shardlog.AppendItem(items, &shardlog.Item{Record: *event.Record, Fault: event.Detail})
			}
		}))
		if invalid {
			return
		}
		label, _, err := shardlog.ReadLabel(data)
		testkit.Must(t, err)
		again, err := shardlog.AppendBundle(nil, label, items)
		if err != nil || label.Cursors != nil && len(label.Cursors) == 0 {
			return // JSON reads zone offsets that it will not write, and empty cursors are left out
		}
		driven := &shardlog.Decoder{Driven: true}
		wantLines(t, events(t, driven, entry(fromRouter, nil, string(again))), events(t, driven, e)...)
	})
}
