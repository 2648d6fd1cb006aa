package table

import (
	"bytes"
	"encoding/binary"
	"iter"

	"github.com/jetjoin/jetjoin/internal/operator/cold"
	"github.com/jetjoin/jetjoin/internal/operator/sorted"
	"github.com/jetjoin/jetjoin/internal/record"
)

// children is an index from each parent to the keys of its entries. It has an entry for each version
// in a history, whose Sub is the key's order and then the version's time. A nil index does nothing.
type children struct {
	*sorted.Map
	sub []byte // scratch
}

func (c *children) subOf(e *Entry) []byte {
	c.sub = cold.AppendTime(AppendOrder(c.sub[:0], e.Key), e.Time)
	return c.sub
}

func (c *children) add(e *Entry) {
	if c != nil && len(e.Parent) > 0 && !e.Removal() {
		c.Put(e.Parent, c.subOf(e), e.Key)
	}
}

func (c *children) remove(p packed) {
	if c == nil || p == nil {
		return
	}
	if e := p.unpack(); len(e.Parent) > 0 {
		c.Delete(e.Parent, c.subOf(&e))
	}
}

// Children yields the entries that have a parent, in the order of their keys: see [AppendOrder]. In a
// history they are the versions in force at a time. The loop must not change the table.
func (t *Table) Children(parent []byte, time int64) iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		var from []byte
		for child, found := t.children.Seek(parent, nil); found; child, found = t.children.Seek(parent, from) {
			var e Entry
			if t.history != nil {
				e, _ = t.At(child.Value, time)
			} else {
				t.Newest(child.Value, &e)
			}
			if !e.Removal() && bytes.Equal(e.Parent, parent) && !yield(e) {
				return
			}
			from = append(cold.AppendTime(append(from[:0], child.Sub[:len(child.Sub)-timeSize]...), never), 0)
		}
	}
}

// The kinds of a key's part, in their order.
const (
	negativePart = iota + 1
	positivePart
	textPart
)

// AppendOrder appends bytes that sort as keys do: part by part, with numbers by their value, and
// before any other text. No key's bytes begin with those of another key that has as many parts.
func AppendOrder(dst, key []byte) []byte {
	for _, part := range record.SplitKey(key) {
		negative := len(part) > 1 && part[0] == '-' && part != "-0"
		magnitude := part
		if negative {
			magnitude = part[1:]
		}
		whole, isNumber := wholeDigits(magnitude)
		if !isNumber {
			dst = appendTextOrder(dst, part)
			continue
		}
		start := len(dst)
		dst = binary.BigEndian.AppendUint16(append(dst, positivePart), uint16(whole))
		if dst = append(append(dst, magnitude...), 0); negative {
			for i := range dst[start:] {
				dst[start+i] ^= 0xff
			}
			dst[start] = negativePart
		}
	}
	return dst
}

// wholeDigits returns the number of digits before the point, if a text is a number as keys have
// them: with no sign, exponent or needless zero.
func wholeDigits(text string) (whole int, isNumber bool) {
	whole = len(text)
	for i, c := range []byte(text) {
		if c == '.' && whole == len(text) {
			whole = i
		} else if c < '0' || c > '9' {
			return 0, false
		}
	}
	if whole == 0 || whole > 1 && text[0] == '0' {
		return 0, false
	}
	last := text[len(text)-1]
	return whole, whole == len(text) || last != '0' && last != '.'
}

// appendTextOrder adds one to each byte, which leaves zero to end the text. No part has the byte 0xff.
func appendTextOrder(dst []byte, text string) []byte {
	dst = append(dst, textPart)
	for _, c := range []byte(text) {
		dst = append(dst, c+1)
	}
	return append(dst, 0)
}
