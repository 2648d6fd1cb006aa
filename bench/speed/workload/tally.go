package workload

import (
	"bytes"
	"fmt"
	"strconv"
)

// Tally checks that an output holds each expected item once, byte for byte, and
// nothing else. An item goes by the number of the first record in it.
type Tally struct {
	noun       string
	appendItem func(dst []byte, n int) []byte
	states     []state // by record
	missing    int
	scratch    []byte
}

type state uint8

const (
	unexpected state = iota
	expected
	seen
)

// Rows expects the rows of the join.
func (w Workload) Rows() *Tally {
	joins := func(n int) bool { return Source(n) == Left && !w.stray(n) && (!w.Sieved || w.key(n)%10 == 0) }
	return newTally("row", w.Size(), joins, w.appendRow)
}

// Strays expects the records that find no partner, closers aside.
func (w Workload) Strays() *Tally {
	return newTally("dead letter", w.Size(), w.stray, w.AppendRecord)
}

// Relayed expects every left record, padded with spaces to the size of a row.
func (w Workload) Relayed() *Tally {
	spaces := bytes.Repeat([]byte{' '}, w.RowBytes()-w.Bytes)
	return newTally("row", w.Size()+Closers,
		func(n int) bool { return Source(n) == Left },
		func(dst []byte, n int) []byte { return append(w.AppendRecord(dst, n), spaces...) })
}

func newTally(noun string, records int, expects func(n int) bool, appendItem func([]byte, int) []byte) *Tally {
	t := &Tally{noun: noun, appendItem: appendItem, states: make([]state, records)}
	for n := range t.states {
		if expects(n) {
			t.states[n] = expected
			t.missing++
		}
	}
	return t
}

// Add counts one item of the output, and returns its number.
func (t *Tally) Add(item []byte) (int, error) {
	n := number(item)
	if n < 0 || n >= len(t.states) || t.states[n] == unexpected {
		return 0, fmt.Errorf("unexpected %s %s", t.noun, item)
	}
	if t.scratch = t.appendItem(t.scratch[:0], n); !bytes.Equal(item, t.scratch) {
		return 0, fmt.Errorf("wrong %s %s, in place of %s", t.noun, item, t.scratch)
	}
	if t.states[n] == seen {
		return 0, fmt.Errorf("repeated %s %s", t.noun, item)
	}
	t.states[n] = seen
	t.missing--
	return n, nil
}

// AddLines counts each line of text as an item.
func (t *Tally) AddLines(text []byte) error {
	for line := range bytes.Lines(text) {
		if _, err := t.Add(bytes.TrimSuffix(line, []byte{'\n'})); err != nil {
			return err
		}
	}
	return nil
}

// Missing is how many expected items have not been added.
func (t *Tally) Missing() int { return t.missing }

// Complete returns an error if any item is missing.
func (t *Tally) Complete() error {
	for n, s := range t.states {
		if s == expected {
			return fmt.Errorf("lost %s %s, and %d more", t.noun, t.appendItem(nil, n), t.missing-1)
		}
	}
	return nil
}

// number is negative for an item that holds no record's text.
func number(item []byte) int {
	_, rest, _ := bytes.Cut(item, []byte{numberSign})
	n, err := strconv.Atoi(string(rest[:min(len(rest), numberDigits)]))
	if err != nil {
		return -1
	}
	return n - numberBase
}
