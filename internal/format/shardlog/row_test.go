package shardlog_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/version"
)

// rowEvents words what a bundle gives besides the time.
func rowEvents(t *testing.T, kind shardlog.Kind, bundle string) (lines []string) {
	t.Helper()
	err := new(shardlog.Decoder).Decode(entry(kind.Subject("j", 0), nil, bundle), func(event *shardlog.Event) {
		for _, r := range event.Row {
			lines = append(lines, fmt.Sprintf("%d.%d %s@%s %d %q %s", r.Seq, r.Index, r.Source, r.Subject, r.Stored.UnixNano(), r.Header, r.Data))
		}
		if event.Kind == shardlog.Arrived {
			lines = append(lines, "a record of "+event.Record.Source)
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	return lines
}

func TestRowItemIsStoredAsEver(t *testing.T) {
	const sample = "{\"version\":2}\n\x00\x01a\x00\x00\x02{}\x00\x00\x05(row)\x00\x00#\x0e\x01a\x01x\x05H: v\n\a{\"n\":1}\x00\x06\x01b\x01y\x00\a{\"n\":2}\x00\x00"
	items := shardlog.AppendItem(nil, &shardlog.Item{Record: record.Record{Source: "a", Data: []byte("{}")}})
	items = shardlog.AppendItem(items, new(shardlog.RowItem([]record.Record{
		{Source: "a", Subject: "x", Header: record.Header("H: v\n"), Stored: time.Unix(0, 7), Data: []byte(`{"n":1}`)},
		{Source: "b", Subject: "y", Stored: time.Unix(0, 3), Data: []byte(`{"n":2}`)},
	})))
	bundle, err := shardlog.AppendBundle(nil, shardlog.Label{Version: version.Second}, items)
	if err != nil || string(bundle) != sample {
		t.Errorf("got %q (error: %v), want %q", bundle, err, sample)
	}
	wantLines(t, rowEvents(t, shardlog.Retry, sample), "a record of a", `7.1 a@x 7 "H: v\n" {"n":1}`, `7.1 b@y 3 "" {"n":2}`)
	wantLines(t, rowEvents(t, shardlog.Router, sample), "a record of a", "a record of (row)")
}

func TestRowItemWithoutRecordsIsARecordOfNoSource(t *testing.T) {
	for _, data := range []string{"", "\xff\xff"} {
		item := shardlog.RowItem(nil)
		item.Data = []byte(data)
		bundle, err := shardlog.AppendBundle(nil, shardlog.Label{Version: version.Second}, shardlog.AppendItem(nil, &item))
		if err != nil {
			t.Fatal(err)
		}
		wantLines(t, rowEvents(t, shardlog.Retry, string(bundle)), "a record of (row)")
	}
}
