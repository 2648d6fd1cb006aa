package views

import (
	"bytes"
	"fmt"
	"hash/maphash"
	"strconv"
)

var seed = maphash.MakeSeed()

// Rows checks that an output ends with a history's final rows, byte for byte. It reads jetjoin's rows and
// removals, each of which replaces its key's row, and Flink's rows and retractions, which may come in any order.
type Rows struct {
	// Given counts the rows, removals and retractions.
	Given int
	// want and got have a hash of each order's row, or zero.
	want, got []uint64
}

// Rows expects the history's final rows.
func (h *History) Rows() *Rows {
	r := &Rows{want: make([]uint64, len(h.versions[orders])), got: make([]uint64, len(h.versions[orders]))}
	h.model(h, func(id int, row string) { r.want[id] = maphash.String(seed, row) })
	return r
}

// AddLines takes the next lines of an output.
func (r *Rows) AddLines(text []byte) error {
	for line := range bytes.Lines(text) {
		line = bytes.TrimSuffix(line, []byte{'\n'})
		held := r.rowOf(line)
		if held == nil {
			return fmt.Errorf("no order has the row %s", line)
		}
		if row, is := between(line, `{"before":null,"after":`, `,"op":"c"}`); is {
			*held += maphash.Bytes(seed, row)
		} else if row, is := between(line, `{"before":`, `,"after":null,"op":"d"}`); is {
			*held -= maphash.Bytes(seed, row)
		} else if bytes.HasPrefix(line, []byte(`{"$removed":`)) {
			*held = 0
		} else {
			*held = maphash.Bytes(seed, line)
		}
		r.Given++
	}
	return nil
}

// rowOf returns the hash of the order whose id is a line's first number, or nil.
func (r *Rows) rowOf(line []byte) *uint64 {
	noDigit := func(c rune) bool { return c < '0' || c > '9' }
	rest := bytes.TrimLeftFunc(line, noDigit)
	id, err := strconv.Atoi(string(rest[:max(bytes.IndexFunc(rest, noDigit), 0)]))
	if err != nil || id >= len(r.got) {
		return nil
	}
	return &r.got[id]
}

func between(text []byte, prefix, suffix string) ([]byte, bool) {
	text, starts := bytes.CutPrefix(text, []byte(prefix))
	text, ends := bytes.CutSuffix(text, []byte(suffix))
	return text, starts && ends
}

// Complete returns an error unless the output has ended with the rows that are expected.
func (r *Rows) Complete() error {
	for id, want := range r.want {
		if r.got[id] != want {
			return fmt.Errorf("after %d rows and removals, order %d does not have the row that the view must give", r.Given, id)
		}
	}
	return nil
}
