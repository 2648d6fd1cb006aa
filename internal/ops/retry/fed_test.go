package retry

import (
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/testkit/property"
)

// Runs that stop anywhere and want any letters never feed one twice, and keep a label of
// bounded size. Unless they abandon skipped letters, they pass over none that was not fed.
func TestLedgerAgainstASet(t *testing.T) {
	t.Parallel()
	property.Check(t, func(t *rapid.T) {
		const letters, longestStretch = 20, 16
		in, room, abandons := category{record.Invalid, "a"}, rapid.SampledFrom([]int{1, 20, 1000}).Draw(t, "room"), rapid.Bool().Draw(t, "abandons")
		var cursors shardlog.Cursors
		fed := map[uint64]bool{}
		for range 5 {
			l := readFedLetters(cursors, time.Time{}, room)
			for i, wanted := range rapid.SliceOfN(rapid.Bool(), 0, letters).Draw(t, "wanted") {
				letter := &shardlog.Entry{Seq: uint64(2*i + 1), Stamp: time.Unix(int64(i/3), 0)}
				has := l.has(in, letter)
				if fed[letter.Seq] && !has || has && !fed[letter.Seq] && !abandons {
					t.Fatalf("letter %d: fed is %t, but the fedLetters says %t", letter.Seq, fed[letter.Seq], has)
				}
				switch {
				case has:
				case wanted && (abandons || l.hasRoom(in)):
					l.add(in, letter)
					fed[letter.Seq] = true
				default:
					l.skip(in)
				}
			}
			if cursors = l.cursors(); len(packStretches(l.fed[in])) > room+2*longestStretch {
				t.Fatalf("%v takes more than the room of %d", cursors, room)
			}
		}
	})
}

func TestLettersThatVersionTwoHasFed(t *testing.T) {
	t.Parallel()
	in, stamp := category{record.Invalid, "a"}, time.Unix(100, 0)
	stored := shardlog.Cursors{"invalid a 3": {Seq: 5, Time: stamp}, "invalid a 8": {Seq: 9, Time: stamp}}
	l := readFedLetters(readFedLetters(stored, time.Time{}, 100).cursors(), time.Time{}, 100)
	for seq := range uint64(10) {
		if got, want := l.has(in, &shardlog.Entry{Seq: seq, Stamp: stamp}), seq == 3 || seq == 4 || seq == 8; got != want {
			t.Errorf("letter %d: fed is %t", seq, got)
		} else if !got {
			l.skip(in)
		}
	}
}
