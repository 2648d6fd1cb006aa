package shardlog_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/internal/version"
)

func hundredLines() (lines string) {
	for id := range 100 {
		lines += fmt.Sprintf(`{"id":%d,"state":"captured"}`+"\n", id)
	}
	return lines
}

func packHeader() header {
	return header{shardlog.ContentType: {shardlog.Packed}, "Own": {"x"}}
}

func TestCompressedPackGivesTheSameEvents(t *testing.T) {
	t.Parallel()
	plain, small := entry(fromProducer, packHeader(), hundredLines()), entry(fromProducer, packHeader(), hundredLines())
	small.Data = shardlog.CompressPack(small.Header, small.Data)
	small.Data = shardlog.CompressPack(small.Header, small.Data) // changes nothing
	if len(small.Data) > len(plain.Data)/2 || shardlog.ExpandedSize(small) != len(plain.Data) || shardlog.ExpandedSize(plain) != len(plain.Data) {
		t.Errorf("%d bytes became %d, which expand to %d", len(plain.Data), len(small.Data), shardlog.ExpandedSize(small))
	}
	wantLines(t, events(t, new(shardlog.Decoder), small), events(t, new(shardlog.Decoder), plain)...)
}

func TestCompressedBundleGivesTheSameEvents(t *testing.T) {
	t.Parallel()
	var items []byte
	for line := range strings.Lines(hundredLines()) {
		items = shardlog.AppendItem(items, &shardlog.Item{Record: record.Record{Source: "a", Stored: at(1), Data: []byte(line)}})
	}
	bundleOf := func(v version.Number) *shardlog.Entry {
		bundle, err := shardlog.AppendBundle(nil, shardlog.Label{Version: v, Time: at(2)}, items)
		testkit.Must(t, err)
		return entry(fromRouter, nil, string(bundle))
	}
	plain, small := bundleOf(version.Second), bundleOf(version.Third)
	if !bytes.HasSuffix(plain.Data, items) || len(small.Data) > len(items)/2 || shardlog.ExpandedSize(small) != len(items) {
		t.Errorf("%d bytes became %d, which expand to %d", len(items), len(small.Data), shardlog.ExpandedSize(small))
	}
	wantLines(t, events(t, &shardlog.Decoder{Driven: true}, small), events(t, &shardlog.Decoder{Driven: true}, plain)...)
	if _, read, err := shardlog.ReadItems(small); err != nil || len(read) != 100 || string(read[99].Data) != `{"id":99,"state":"captured"}`+"\n" {
		t.Errorf("got %d items, and %v", len(read), err)
	}
}

func TestWhatIsNotCompressed(t *testing.T) {
	t.Parallel()
	noise := make([]byte, 4000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise) // it never fails
	for name, e := range map[string]*shardlog.Entry{
		"no pack":    entry(fromProducer, header{}, hundredLines()),
		"small":      entry(fromProducer, packHeader(), hundredLines()[:500]),
		"too large":  entry(fromProducer, packHeader(), strings.Repeat("x", 1<<20+1)),
		"no smaller": entry(fromProducer, packHeader(), string(noise)),
	} {
		if got := shardlog.CompressPack(e.Header, bytes.Clone(e.Data)); !bytes.Equal(got, e.Data) || e.Header[shardlog.CompressionHeader] != nil {
			t.Errorf("%s: the message has changed", name)
		}
	}
}

func TestDamagedBlockIsOneDeadLetter(t *testing.T) {
	t.Parallel()
	const damaged = "=> invalid: the message's compressed records are damaged"
	h := packHeader()
	block := string(shardlog.CompressPack(h, []byte(hundredLines())))
	for bad, want := range map[string]string{
		"":                   damaged,
		block[:len(block)-9]: damaged,
		string(binary.AppendUvarint(nil, 1<<30)) + block: damaged + ": they would have 1073741824 bytes, and the limit is 1048576",
	} {
		for _, e := range []*shardlog.Entry{entry(fromProducer, h, bad), entry(fromRetry, nil, `{"version":3}`+"\n\x82\x00"+bad)} {
			if got := events(t, &shardlog.Decoder{Driven: true}, e); len(got) != 1 || !strings.HasSuffix(got[0], want) || shardlog.ExpandedSize(e) > 1<<20 {
				t.Errorf("%s gave %q, want %q", e.Subject, got, want)
			}
		}
	}
}
