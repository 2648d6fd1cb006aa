package nexmark

import (
	"bytes"
	"fmt"
	"hash/maphash"
	"strconv"
)

// Tally checks that an output is a query's rows, byte for byte and each as often, in any
// order. It keeps only sums of hashes, so that it burdens no contender's garbage collector.
//
// Of a query that goes [Query.ByArrival] it checks each bidder's total, and counts a row as that many.
type Tally struct {
	want, got digest
	totals    bool
}

type digest struct {
	rows int
	sum  uint64
}

var seed = maphash.MakeSeed()

func (t *Tally) add(to *digest, row []byte) {
	times := 1
	if t.totals {
		var count []byte
		row, count, _ = bytes.Cut(row, []byte(`,"bid_count":`))
		if end := bytes.IndexAny(count, ",}"); end >= 0 {
			times, _ = strconv.Atoi(string(count[:end])) // what is no number leaves the total short
		}
	}
	to.rows += times
	to.sum += uint64(times) * maphash.Bytes(seed, row)
}

// Rows expects the query's rows. A copy of a Tally is another.
func (q Query) Rows() (t Tally) {
	t.totals = q.ByArrival
	q.model(q, func(row []byte) { t.add(&t.want, row) })
	return t
}

// AddLines counts each line of text as a row.
func (t *Tally) AddLines(text []byte) error {
	for line := range bytes.Lines(text) {
		if t.Missing() <= 0 {
			return fmt.Errorf("there are more than %d rows, such as %s", t.want.rows, line)
		}
		t.add(&t.got, bytes.TrimSuffix(line, []byte{'\n'}))
	}
	return nil
}

// Missing is how many rows are still expected.
func (t *Tally) Missing() int { return t.want.rows - t.got.rows }

// Complete returns an error unless the rows were those expected.
func (t *Tally) Complete() error {
	if t.got != t.want {
		return fmt.Errorf("the %d rows are not the %d that the query must give", t.got.rows, t.want.rows)
	}
	return nil
}
