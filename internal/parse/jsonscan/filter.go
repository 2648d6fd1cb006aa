package jsonscan

import "bytes"

// Keep says how much of a member a [Filter] keeps. Each value keeps at least as much as those before it.
type Keep uint8

// The ways to keep a member. Zero keeps a member only for the sake of the kept fields inside it.
const (
	// KeepPresence keeps the member, but of its value only the kept fields inside it.
	KeepPresence Keep = iota + 1
	// KeepWhole keeps the member as it is.
	KeepWhole
)

// Filter copies records without the members that it has not been told to keep. What it keeps stays
// in its order and its shape, so a [Scanner] finds a kept field, or any field inside one, exactly
// as in the whole record. The zero value keeps nothing.
type Filter struct {
	members map[string]*keptMember // by dotted path
	checker Scanner

	path, text []byte
	record     uint64 // counts the records
}

type keptMember struct {
	keep        Keep
	unlessArray bool   // it is kept whole, unless it is an array
	written     uint64 // the last record that it was kept of
}

// Add makes the filter keep the field at a dotted path.
func (f *Filter) Add(path string, keep Keep) {
	m := f.member(path)
	m.keep = max(m.keep, keep)
}

// AddUnlessArray makes the filter keep the field at a dotted path whole, if it is not an array.
func (f *Filter) AddUnlessArray(path string) { f.member(path).unlessArray = true }

// member returns the entry of a path, and makes one for each object on the way to it.
func (f *Filter) member(path string) *keptMember {
	if f.members == nil {
		f.members = map[string]*keptMember{}
	}
	for end := range len(path) + 1 {
		if (end == len(path) || path[end] == '.') && f.members[path[:end]] == nil {
			f.members[path[:end]] = new(keptMember)
		}
	}
	return f.members[path]
}

// KeepsWhole reports whether the field at a dotted path is kept whole, or lies inside one that is.
func (f *Filter) KeepsWhole(path string) bool {
	m := f.find([]byte(path), 0)
	return m != nil && m.keep == KeepWhole
}

// find returns the entry of a path, or of a whole field that the path lies inside, or nil. The
// path's first from bytes are known to lie inside no whole field.
func (f *Filter) find(path []byte, from int) *keptMember {
	for {
		dot := bytes.IndexByte(path[from:], '.')
		if dot < 0 {
			return f.members[string(path)]
		}
		if m := f.members[string(path[:from+dot])]; m == nil || m.keep == KeepWhole {
			return m
		}
		from += dot + 1
	}
}

// Apply returns what is kept of a record, which is valid until the next call. Text that a [Scanner]
// refuses comes back as it is, so that it is refused again for the same reason.
func (f *Filter) Apply(record []byte) []byte {
	object, err := f.checker.Scan(record)
	if err != nil {
		return record
	}
	if len(f.text) > 0 && &object[0] == &f.text[0] { // it is the last result
		return object
	}
	f.record++
	f.text, f.path = f.text[:0], f.path[:0]
	f.appendObject(object)
	return f.text
}

// appendObject appends what is kept of the object at f.path, and reports whether that is any member.
func (f *Filter) appendObject(object []byte) (kept bool) {
	f.text = append(f.text, '{')
	outer := len(f.path)
	for name, value := range Members(object) {
		f.path = AppendText(f.path[:outer], name)
		m, before := f.find(f.path, outer), len(f.text)
		if m == nil {
			continue
		}
		if kept {
			f.text = append(f.text, ',')
		}
		f.text = append(append(f.text, name...), ':')
		// Of a name that is given twice the last counts, so it must hide the first even if it is empty.
		if f.appendValue(m, value) || m.keep == KeepPresence || m.written == f.record {
			kept, m.written = true, f.record
		} else {
			f.text = f.text[:before]
		}
	}
	f.text = append(f.text, '}')
	return kept
}

// appendValue appends what is kept of the value at f.path, and reports whether that is any of it.
func (f *Filter) appendValue(m *keptMember, value []byte) bool {
	switch {
	case m.keep == KeepWhole, m.unlessArray && value[0] != '[':
		f.text = append(f.text, value...)
		return true
	case value[0] == '{':
		f.path = append(f.path, '.')
		return f.appendObject(value)
	}
	f.text = append(f.text, "{}"...)
	return false
}
