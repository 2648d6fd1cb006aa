package view

import (
	"fmt"

	"github.com/jetjoin/jetjoin/internal/operator/lookup"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// maker makes a key's row from the tables as they are. It is the [record.Match] and the
// [record.Finder] of the row that it is making.
type maker struct {
	reader *record.Reader
	tables *lookup.Tables
	// byRowKey says, for each table, that it is looked up by the row's own key.
	byRowKey []bool

	made  made
	asked []byte // the key of the last lookup that is not nested
}

// made is a row, or why a key has none. It is valid until the next is made.
type made struct {
	key   []byte
	state State
	text  []byte
	// lacked is the table that a Lacking row lacks.
	lacked int
	// reason and detail say why a row has Failed.
	reason  record.Reason
	detail  string
	lookups lookupList
}

func newMaker(join *spec.Spec, reader *record.Reader, tables *lookup.Tables) *maker {
	m := &maker{reader: reader, tables: tables}
	for i := range join.Tables {
		m.byRowKey = append(m.byRowKey, spec.ByViewKey(join, &join.Tables[i]))
	}
	return m
}

// make makes a key's row. limit, unless it is zero, is how many bytes the row may have with its key.
func (m *maker) make(key string, limit int) *made {
	row := &m.made
	row.key = append(row.key[:0], key...)
	row.lookups.reset()
	if row.state = m.evaluate(); row.state != Exists {
		return row
	}
	row.text = m.reader.AppendRow(row.text[:0], m)
	// In a header, each byte of the key may take three.
	if room := limit - 3*len(key); limit > 0 && len(row.text) > room {
		row.state, row.reason = Failed, record.TooLarge
		row.detail = fmt.Sprintf("the row has %d bytes, and %d fit in a message: select fewer fields, or raise the server's max_payload", len(row.text), room)
	}
	return row
}

func (m *maker) evaluate() State {
	if !m.tables.At(root).FindExactly(m.made.key) {
		return Absent
	}
	order, beforeWhere := m.reader.LookupOrder()
	if !m.lookUp(order[:beforeWhere]) {
		return Lacking
	}
	passes, err := m.reader.Screen(m)
	if err == nil && !passes {
		return Filtered
	}
	if !m.lookUp(order[beforeWhere:]) { // even after a failure, since a row that does not exist cannot fail
		return Lacking
	}
	if err == nil {
		err = m.reader.Compute()
	}
	if err != nil {
		m.made.reason, m.made.detail = record.Invalid, err.Error()
		return Failed
	}
	return Exists
}

// lookUp looks some tables up, and reports whether all that are required have their keys.
func (m *maker) lookUp(tables []int) bool {
	for _, table := range tables {
		switch t := m.tables.At(table); {
		case table == root:
		case spec.HasMany(t.Table):
			m.reader.Gather(table, m, m)
		case !m.find(table, m.keyFor(table)) && !t.Optional:
			m.made.lacked = table
			return false
		}
	}
	return true
}

// keyFor returns what a table that is not nested is looked up by, which is empty if it is null.
func (m *maker) keyFor(table int) []byte {
	var keyed bool
	if m.byRowKey[table] {
		m.asked = append(m.asked[:0], m.made.key...)
	} else if m.asked, keyed = m.reader.AppendLookup(m.asked[:0], table, m); !keyed {
		m.asked = m.asked[:0]
	}
	return m.asked
}

func (m *maker) note(table int, key []byte) {
	if len(key) > 0 && !m.byRowKey[table] {
		m.made.lookups.add(table, key)
	}
}

func (m *maker) find(table int, key []byte) bool {
	m.note(table, key)
	return m.tables.At(table).Find(key)
}

// Find implements [record.Finder].
func (m *maker) Find(table int, key []byte) (data, computed []byte, found bool) {
	if !m.find(table, key) {
		return nil, nil, false
	}
	held := m.tables.At(table).Found().Contents()
	return held.Data, held.Computed, true
}

// FindMany implements [record.Finder].
func (m *maker) FindMany(table int, group []byte, visit func(data, computed []byte)) {
	if m.note(table, group); len(group) == 0 {
		return
	}
	t := m.tables.At(table)
	t.Members(group, func() {
		held := t.Found().Contents()
		visit(held.Data, held.Computed)
	})
}

// AppendColumn implements [record.Match].
func (m *maker) AppendColumn(dst []byte, picks []record.Pick) []byte {
	for i := range picks {
		if p := &picks[i]; !p.OfRow() {
			if with, found := m.tables.At(p.Source).AppendFound(dst, p); found {
				return with
			}
		} else if value := p.Found(); value != nil {
			return append(dst, value...)
		}
	}
	return append(dst, "null"...)
}

// Time implements [record.Match].
func (m *maker) Time(table int) (int64, bool) { return m.tables.At(table).FoundTime() }

// Collected implements [record.Match]. A view has no source to collect.
func (m *maker) Collected(int, func(data, computed []byte)) {}

// Uncomputed implements [record.Match]. A view has no source whose fields could have failed.
func (m *maker) Uncomputed() error { return nil }
