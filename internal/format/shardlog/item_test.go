package shardlog_test

import (
	"bytes"
	"context"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/jetjoin/jetjoin/internal/engine/record"
	"github.com/jetjoin/jetjoin/internal/format"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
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
	for _, version := range []format.Version{format.First, format.Second} {
		var log lastBundle
		w, err := shardlog.OpenBundleWriter(t.Context(), &log, shardlog.Router, 1<<20, 0)
		testkit.Must(t, err)
		w.Version = version
		random, item := rand.New(rand.NewPCG(1, 0)), shardlog.Item{Record: record.Record{Source: "a"}}
		for range 50 {
			var items []byte
			for range 40 {
				vary(&item, random)
				w.Add(&item)
				items = shardlog.AppendItem(items, &item)
			}
			testkit.Must(t, w.Send(t.Context(), shardlog.Label{}))
			full, err := shardlog.AppendBundle(nil, shardlog.Label{Version: version}, items)
			testkit.Must(t, err)
			if got, want := decode(log), decode(full); !slices.Equal(got, want) || bytes.Equal(log, full) != (version == format.First) {
				t.Fatalf("version %d wrote %d bytes for %d, which give\n%q\nwant\n%q", version, len(log), len(full), got, want)
			}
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
