package shardlog_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/version"
)

func TestBundleOfALoadIsStoredAsEver(t *testing.T) {
	const sample = `{"version":2,"cursors":{"rows/0":{"seq":4,"line":2,"row":9},"t":{"load":1,"seq":8,"loaded":6,"until":7,"terms":5}},"cleared":["t"]}` +
		"\n\x0e\x02^t\x00\x00\x02{}\x00\x06\x01t\x00\x00\x00\x00"
	items := shardlog.AppendItem(nil, &shardlog.Item{Record: record.Record{Source: "t", Stored: time.Unix(0, 7), Data: []byte("{}")}, Ahead: true})
	items = shardlog.AppendItem(items, &shardlog.Item{Record: record.Record{Source: "t", Stored: time.Unix(0, 3)}})
	bundle, err := shardlog.AppendBundle(nil, shardlog.Label{Version: version.Second, Cleared: []string{"t"}, Cursors: shardlog.Cursors{
		"t": {Load: 1, Seq: 8, Loaded: 6, Until: 7, Terms: 5}, "rows/0": {Seq: 4, Line: 2, Row: 9},
	}}, items)
	if err != nil || string(bundle) != sample {
		t.Errorf("got %q (error: %v), want %q", bundle, err, sample)
	}

	var got []string
	decoder := shardlog.Decoder{Driven: true}
	err = decoder.Decode(&shardlog.Entry{Subject: shardlog.Router.Subject("j", 0), Data: []byte(sample)}, func(event *shardlog.Event) {
		switch {
		case event.Kind == shardlog.Cleared:
			got = append(got, "clear "+event.Table)
		case event.Kind == shardlog.Arrived:
			got = append(got, fmt.Sprint(event.Record.Source, " of ", event.Record.Stored.UnixNano()))
		case !event.Time.IsZero():
			got = append(got, fmt.Sprint("time ", event.Time.UnixNano()))
		}
	})
	if want := []string{"clear t", "t of 7", "time 3", "t of 3"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q (error: %v), want %q", got, err, want)
	}
}
