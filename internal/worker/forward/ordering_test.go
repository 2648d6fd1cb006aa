package forward

import (
	"fmt"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/format/forwarding"
)

// parcelAt takes "" for no key.
func parcelAt(seq int, subject, key string) *outgoing {
	id := forwarding.ID{Place: forwarding.Place{Seq: uint64(seq)}, Stamp: int64(seq)}
	header := nats.Header{jetstream.MsgIDHeader: {id.Text("j")}}
	if key != "" {
		header.Set(keyHeader, key)
	}
	return &outgoing{Label: forwarding.Label{ID: id}, msg: &nats.Msg{Subject: subject, Header: header}}
}

func TestRounds(t *testing.T) {
	t.Parallel()
	// A message is written as shard:key:subject, with + and any cohort as the key of a pack.
	for batch, want := range map[string]string{
		"0:a:s 0:b:s 1:c:s 0::s 0::s":                           "[0 1 2 3 4]",
		"0:a:s 0:a:s 0:b:s 0:a:t":                               "[0 2][1][3]",
		"0:a:$KV.B.x 1:b:$KV.B.x 1:b:$KV.B.y 0:c:$KV.B.z":       "[0 3][1][2]",
		"0:a:s 0:a:s 0:+:s 1:+:s 0:b:s 1:+:s 1:c:s 2:other:s":   "[0 3 7][1 5][2 6][4]",
		"0:a:s 0:+x:s 0:+x:s 0:+y:s 0:+y:s 0:b:s 0:+y:s 1:+y:s": "[0 7][1 2][3 4][5][6]",
		"0:+x:$KV.B.x 0:+x:$KV.B.x 0:+x:s 0:+:s":                "[0][1 2][3]",
	} {
		var messages []*outgoing
		for i, text := range strings.Fields(batch) {
			parts := strings.Split(text, ":")
			key, cohort, packed := strings.Cut(parts[1], "+")
			p := parcelAt(i, parts[2], key)
			p.Shard, p.inTurn, p.cohort = int(parts[0][0]-'0'), packed, cohort
			messages = append(messages, p)
		}
		var got strings.Builder
		for _, round := range rounds(messages) {
			var seqs []uint64
			for _, p := range round {
				seqs = append(seqs, p.Seq)
			}
			fmt.Fprint(&got, seqs)
		}
		if got.String() != want {
			t.Errorf("%s: got %s, want %s", batch, &got, want)
		}
	}
}

func (v *evidence) find(p *outgoing) { v.add(p.ID, orderingsOf(p.msg.Subject, p.msg.Header)) }

func TestEvidenceIsBounded(t *testing.T) {
	t.Parallel()
	const last, missing = 3*generation + 10, 3 * generation
	var v evidence
	for seq := 1; seq <= last; seq++ {
		if seq != missing {
			v.find(parcelAt(seq, "s", ""))
		}
	}
	if held := len(v.older.orderings) + len(v.newer.orderings); held > 2*generation {
		t.Errorf("it holds %d orderings", held)
	}
	for seq := 1; seq <= last+1; seq += 1 + min(last-seq, seq%1000)/20 {
		if v.proves(parcelAt(seq, "s", "")) != (seq != missing && seq <= last) {
			t.Fatalf("it is wrong about row %d", seq)
		}
	}
}

func TestEvidenceGoesByStampsToo(t *testing.T) {
	t.Parallel()
	stamped := func(seq int, stamp int64) *outgoing {
		p := parcelAt(seq, "s", "key")
		p.Stamp = stamp
		return p
	}
	var v evidence
	v.find(stamped(9, 70))
	v.find(stamped(10, 50)) // the servers' time has stepped back
	if !v.proves(stamped(9, 70)) || !v.proves(stamped(10, 50)) {
		t.Error("it misses a row that it has found")
	}
	if v.proves(stamped(3, 80)) {
		t.Error("it takes a row of an earlier output stream as proof")
	}
}
