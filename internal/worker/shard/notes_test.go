package shard

import (
	"bytes"
	"slices"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/jetjoin/jetjoin/internal/format/forwarding"
	"github.com/jetjoin/jetjoin/internal/joinfile"
	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/operator/match"
	"github.com/jetjoin/jetjoin/internal/record"
)

// forwardedPacks returns the packs that a core makes of 60 equal records of each source.
func forwardedPacks(t *testing.T, stored time.Time, firstLogSeq uint64) []*nats.Msg {
	join, err := joinfile.Parse([]byte("name: j\nshards: 1\nkey: k\nmatch: all\nsources: {a: {from: a}, b: {from: b}}\nselect: [k]\noutput: {subject: rows, pack: 10000}"))
	if err != nil {
		t.Fatal(err)
	}
	b := newPartBuilder(join, 0, 1<<20)
	core, err := match.New(join, 0, func(o *operator.Outcome) bool {
		_, fits := b.addRow(o)
		return fits
	})
	if err != nil {
		t.Fatal(err)
	}
	for i, source := range []string{"a", "b"} {
		for index := range uint32(60) {
			core.Add(&record.Record{
				Position: record.Position{Seq: firstLogSeq + uint64(i), Index: index}, Origin: record.Origin{Seq: 1, Index: index},
				Source: source, Stored: stored, Data: []byte(`{"k":1}`),
			})
		}
	}
	return b.take().messages
}

func TestEachRowHasAFingerprintOfItsOwn(t *testing.T) {
	fingerprints := func(packs []*nats.Msg) (all []forwarding.Fingerprint) {
		for _, pack := range packs {
			own := forwarding.ReadFingerprints(pack.Header.Get(forwarding.FingerprintsHeader))
			if rows, size := bytes.Count(pack.Data, []byte("\n")), pack.Size()-len(pack.Data); len(own) != rows || size >= 64<<10 {
				t.Fatalf("a pack of %d rows has %d fingerprints, in %d bytes of headers", rows, len(own), size)
			}
			all = append(all, own...)
		}
		return all
	}
	stored := time.Unix(1e9, 0)
	first := fingerprints(forwardedPacks(t, stored, 1))
	if again := fingerprints(forwardedPacks(t, stored, 9)); !slices.Equal(again, first) {
		t.Error("rows have other fingerprints when their records are elsewhere in the log")
	}
	all := slices.Concat(first, fingerprints(forwardedPacks(t, stored.Add(1), 1)))
	if slices.SortFunc(all, forwarding.Fingerprint.Compare); len(slices.Compact(all)) != 2*60*60 {
		t.Error("rows of other records, or of a stream that uses its sequences again, share a fingerprint")
	}
}
