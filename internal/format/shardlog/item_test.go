package shardlog_test

import (
	"bytes"
	"context"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/testkit"
)

// lastBundle is a log that starts empty, and keeps one bundle.
type lastBundle []byte

func (*lastBundle) LastBundle(context.Context, shardlog.Kind) (shardlog.Label, uint64, error) {
	return shardlog.Label{}, 0, nil
}

func (l *lastBundle) AppendBundle(_ context.Context, _ shardlog.Kind, previous uint64, bundle []byte) (uint64, error) {
	*l = bytes.Clone(bundle)
	return previous + 1, nil
}

// vary changes one part of an item, which mostly is its data. It writes over the header, as an unpacker does.
func vary(item *shardlog.Item, random *rand.Rand) {
	switch text := strings.Repeat("a", random.IntN(3)); random.IntN(12) {
	case 0:
		item.Stored = at(len(text))
	case 1:
		item.Source = text
	case 2:
		item.Subject = text
	case 3:
		item.Header = append(item.Header[:0], byte('0'+len(text)))
	case 4:
		item.Fault = text
	case 5:
		item.Ahead = !item.Ahead
	default:
		item.Data = []byte(strings.Repeat(text, 100))
	}
}

func TestSequelsGiveTheSameRecords(t *testing.T) {
	// Items that are written in full are the model. They tell the same time again.
	decode := func(bundle []byte) (lines []string) {
		told := ""
		for _, line := range events(t, &shardlog.Decoder{Driven: true}, entry(fromRouter, nil, string(bundle))) {
			if line != told {
				lines = append(lines, line)
			}
			if strings.HasPrefix(line, "time") {
				told = line
			}
		}
		return lines
	}
	var log lastBundle
	w, err := shardlog.OpenBundleWriter(t.Context(), &log, shardlog.Router, 1<<20, 0)
	testkit.Must(t, err)
	random, item := rand.New(rand.NewPCG(1, 0)), shardlog.Item{Record: record.Record{Source: "a"}}
	for range 50 {
		var items []byte
		for range 40 {
			vary(&item, random)
			w.Add(&item)
			items = shardlog.AppendItem(items, &item)
		}
		testkit.Must(t, w.Send(t.Context(), shardlog.Label{}))
		full, err := shardlog.AppendBundle(nil, shardlog.Label{}, items)
		testkit.Must(t, err)
		if got, want := decode(log), decode(full); !slices.Equal(got, want) || bytes.Equal(log, full) {
			t.Fatalf("wrote %d bytes for %d, which give\n%q\nwant\n%q", len(log), len(full), got, want)
		}
	}
}

func TestSequelThatIsCutShortOrTooEarly(t *testing.T) {
	first := string(shardlog.AppendItem(nil, item("{}")))
	for _, bundle := range []string{
		`{"version":2}` + "\n" + first + "\x80\x00\x03{}",
		`{"version":2}` + "\n" + first + "\x80\x00",
		`{"version":2}` + "\n\x80\x00\x02{}",
		`{"version":1}` + "\n" + first + "\x80\x00\x02{}",
	} {
		if got := events(t, &shardlog.Decoder{Driven: true}, entry(fromRouter, nil, bundle)); len(got) != 1 || !strings.HasSuffix(got[0], malformed) {
			t.Errorf("%q gives %q", bundle, got)
		}
	}
}

// Logs hold these bytes, so they must stay as they are.
func TestSequelsAsStored(t *testing.T) {
	const stored = `{"version":3}` + "\n" +
		"\x80\xa8\xd6\xb9\x07" + "\x01a" + "\x03a.b" + "\x00" + "\x08" + `{"id":1}` + "\x00" +
		"\x80\x00\x08" + `{"id":2}` +
		"\x80\x00\x00" +
		"\x80\xa8\xd6\xb9\x07" + "\x01b" + "\x03a.b" + "\x00" + "\x08" + `{"id":3}` + "\x00"
	want := []record.Record{{Source: "a", Data: []byte(`{"id":1}`)}, {Source: "a", Data: []byte(`{"id":2}`)}, {Source: "a"}, {Source: "b", Data: []byte(`{"id":3}`)}}

	var log lastBundle
	w, err := shardlog.OpenBundleWriter(t.Context(), &log, shardlog.Router, 1<<20, 0)
	testkit.Must(t, err)
	for _, rec := range want {
		rec.Subject, rec.Stored = "a.b", time.Unix(1, 0)
		w.Add(&shardlog.Item{Record: rec})
	}
	if testkit.Must(t, w.Send(t.Context(), shardlog.Label{})); string(log) != stored {
		t.Errorf("wrote %q, want %q", log, stored)
	}

	read := 0
	testkit.Must(t, new(shardlog.Decoder).Decode(entry(fromRouter, nil, stored), func(e *shardlog.Event) {
		if rec := e.Record; rec != nil {
			if int(rec.Index) != read || rec.Source != want[read].Source || !bytes.Equal(rec.Data, want[read].Data) || rec.Subject != "a.b" || rec.Stored.Unix() != 1 {
				t.Errorf("record %d is %+v", read, rec)
			}
			read++
		}
	}))
	if read != len(want) {
		t.Errorf("read %d records, want %d", read, len(want))
	}
}
