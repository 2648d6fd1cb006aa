package roster

import (
	"fmt"
	"testing"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/bucket"
)

// Each life is [start, end) in seconds. Only the key of the last member to die is left
// for the next to read, as after a long pause between restarts.
func TestCrashesInARow(t *testing.T) {
	type life struct {
		start, end int
		silent     bool
	}
	for name, c := range map[string]struct {
		lives []life
		want  int
	}{
		"one worker, held back for minutes": {[]life{{0, 30, true}, {330, 360, true}, {660, 690, true}, {990, 1020, true}}, 4},
		"several that die together":         {[]life{{0, 30, true}, {0, 31, true}, {0, 35, true}}, 1},
		"two that keep dying together":      {[]life{{0, 30, true}, {0, 31, true}, {40, 70, true}, {40, 71, true}}, 2},
		"an orderly end between":            {[]life{{0, 30, true}, {40, 70, false}, {80, 90, true}}, 1},
		"a long life between":               {[]life{{0, 30, true}, {40, 4000, true}}, 1},
	} {
		at := func(seconds int) time.Time { return time.Unix(1e9+int64(seconds), 0) }
		var left View
		for i, l := range c.lives {
			var w DepartureLog
			w.Observe(left, nil, at(l.start))
			w.Observe(left, nil, at(l.end))
			m := bucket.Member{Started: at(l.start), Leaving: !l.silent, Departures: w.departures}
			left = View{Members: []Member{{Session: fmt.Sprint(i), Member: m, Beat: at(l.end)}}}
		}
		all := Roster{Time: left.Members[0].Beat.Add(LeaseTime), view: left}.Departures()
		if got := all[len(all)-1].Crashes; got != c.want {
			t.Errorf("%s: got %d crashes in a row, want %d", name, got, c.want)
		}
	}
}
