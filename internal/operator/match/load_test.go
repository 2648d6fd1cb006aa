package match_test

import (
	"math"
	"strconv"
	"time"

	"pgregory.net/rapid"

	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/operator/match"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// load feeds a core records of 100 bytes, a microsecond apart, and builds every
// row. It allocates nothing itself.
type load struct {
	core       *match.Join
	rec        record.Record
	row        []byte
	rows, dead int
	collected  int // members of rows
}

const loadRecord = `{"id":1000000000,"at":1709546400000000,"user":"someone@example.com","amount":129.95,"status":"paid"}`

// newLoad returns a load in which partners may be a number of records apart.
func newLoad(t rapid.TB, match spec.Match, timed bool, window int) *load {
	file := "name: load\nshards: 1\nkey: id\nmax_waiting: 4GB\nselect: [id, a:user, b:amount, b:status]\n" +
		"match: " + string(match) + "\ntimeout: " + strconv.Itoa(window) + "us\n"
	if match == spec.MatchOne {
		file += "retries: 0\n"
	}
	if timed {
		file += "lateness: 0s\nsources: {a: {time: at}, b: {time: at}}"
	} else {
		file += "sources: {a: , b: }"
	}
	return loadOf(t, file)
}

// loadOf takes a file whose join is named load, with sources a and b.
func loadOf(t rapid.TB, file string) *load {
	l := &load{rec: record.Record{Stored: epoch, Data: []byte(loadRecord)}}
	l.core = newCore(t, file, func(o *operator.Outcome) bool {
		switch o.Kind {
		case operator.Row:
			l.row, _ = o.AppendRow(l.row[:0], math.MaxInt)
			l.rows++
			l.collected += len(o.Members)
		case operator.Dead:
			l.dead++
		}
		return true
	})
	return l
}

// add adds a record dated when it is stored.
func (l *load) add(source string, id int) { l.addDated(source, id, int(l.rec.Seq)) }

// addDated adds a record dated a number of microseconds from epoch.
func (l *load) addDated(source string, id, micros int) {
	l.rec.Seq++
	if l.rec.Source, l.rec.Subject = source, "join.load.in.0.a"; source == "b" {
		l.rec.Subject = "join.load.in.0.b"
	}
	l.rec.Stored = l.rec.Stored.Add(time.Microsecond)
	setLastDigits(l.rec.Data[:len(`{"id":1000000000`)], id)
	if l.core.Spec().Timed() {
		setLastDigits(l.rec.Data[:len(`{"id":1000000000,"at":1709546400000000`)], micros)
	}
	l.core.Tick(l.rec.Stored)
	l.core.Add(&l.rec)
}

func setLastDigits(number []byte, n int) {
	for i := 1; i <= 8; i, n = i+1, n/10 {
		number[len(number)-i] = '0' + byte(n%10)
	}
}

// pair adds the a of one key, and the b of the key that came apart keys before.
func (l *load) pair(id, apart int) {
	if l.add("a", id); id >= apart {
		l.add("b", id-apart)
	}
}

// hotKey gives one key a number of b records, and then the a that all match.
func (l *load) hotKey(matches int, reversed bool) {
	for i := range matches {
		if reversed {
			i = matches - i
		}
		l.addDated("b", 0, i)
	}
	l.addDated("a", 0, 0)
	l.core.End()
}

var modes = []spec.Match{spec.MatchOne, spec.MatchAll, spec.MatchCollect}
