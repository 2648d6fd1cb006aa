package jsonscan

import "encoding/binary"

// lead is the text of an object from the end of one value to the start of the next, such as
// ,"name": or, before the first value, {"name":.
//
// A source's records mostly have the same members in the same order. So a [Place] remembers the
// leads of the last object that it saw. A lead that comes again is only compared, which is faster
// than scanning it.
type lead struct {
	// head and tail are the lead's first and last eight bytes. If the lead is shorter than eight
	// bytes, mask selects the bytes of head that it has.
	head, mask, tail uint64
	size             int
	child            *Place // the place of the member that the lead names, or nil
	middle           [longestLead - 16]byte
}

// A place remembers at most mostLeads leads, each of at most longestLead bytes.
const mostLeads, longestLead = 128, 48

// noLead is a lead that never matches.
var noLead = lead{head: 1}

// isAt reports whether the lead's head is in data at offset i. It may miss a short lead near the
// end of the data.
func (l *lead) isAt(data []byte, i int) bool {
	return i+8 <= len(data) && load(data, i)&l.mask == l.head
}

// endsAt checks the rest of a lead of over eight bytes that isAt has found.
func (l *lead) endsAt(data []byte, end int) bool {
	return end <= len(data) && load(data, end-8) == l.tail
}

// fills checks what lies between the head and the tail of a lead of over sixteen bytes.
func (l *lead) fills(data []byte, i int) bool {
	return string(data[i+8:i+l.size-8]) == string(l.middle[:l.size-16])
}

// remember makes text the nth lead of p. text must be ASCII on one line, because comparing a lead
// does not set the lexer's flags as scanning does.
func (p *Place) remember(n int, text []byte, child *Place) {
	if n >= mostLeads || len(text) > longestLead {
		return
	}
	for len(p.leads) <= n {
		p.leads = append(p.leads, noLead)
	}
	l := &p.leads[n]
	if l.size, l.child = len(text), child; len(text) < 8 {
		l.head, l.mask = padded(text), 1<<(8*len(text))-1
		return
	}
	l.head, l.mask, l.tail = load(text, 0), 1<<64-1, load(text, len(text)-8)
	if len(text) > 16 {
		copy(l.middle[:], text[8:])
	}
}

func load(data []byte, i int) uint64 { return binary.LittleEndian.Uint64(data[i : i+8 : i+8]) }

// padded is load for fewer than eight bytes, with zeros after them.
func padded(text []byte) (w uint64) {
	for i, c := range text {
		w |= uint64(c) << (8 * i & 63)
	}
	return w
}
