package retry

import (
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/jetjoin/jetjoin/internal/engine/record"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
)

// Runs that stop anywhere and want any letters never feed one twice, keep a
// label of bounded size and, given room, pass over none that was not fed.
func TestLedgerAgainstASet(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		const letters = 20
		in, most := lane{record.Invalid, "a"}, rapid.SampledFrom([]int{1, 2, 4, letters}).Draw(t, "most")
		var cursors shardlog.Cursors
		fed := map[uint64]bool{}
		for range 5 {
			l := readFedLetters(cursors, time.Time{}, most)
			for i, wanted := range rapid.SliceOfN(rapid.Bool(), 0, letters).Draw(t, "wanted") {
				letter := &shardlog.Entry{Seq: uint64(2*i + 1), Stamp: time.Unix(int64(i/3), 0)}
				has := l.has(in, letter)
				if fed[letter.Seq] && !has || has && !fed[letter.Seq] && most == letters {
					t.Fatalf("letter %d: fed is %t, but the fedLetters says %t", letter.Seq, fed[letter.Seq], has)
				}
				switch {
				case has:
				case wanted:
					l.add(in, letter)
					fed[letter.Seq] = true
				default:
					l.skip(in)
				}
			}
			if cursors = l.cursors(); len(cursors) > most {
				t.Fatalf("%d cursors, want at most %d", len(cursors), most)
			}
		}
	})
}
