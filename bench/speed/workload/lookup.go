package workload

import (
	"fmt"
	"strconv"
)

// The source and the table of a [Lookup].
const (
	Orders    = "orders"
	Customers = "customers"
)

// EntryBytes is the exact size of each entry of a table.
const EntryBytes = 200

// Origin is where a table comes from.
type Origin string

// A table that is Fed goes straight to the shards. With the others, the join is routed.
const (
	Fed     Origin = "feeder"
	Subject Origin = "subject"
	Bucket  Origin = "bucket"
)

// Lookup is a divided table, of which the join keeps two short fields, and records of
// [Basic]'s size that each find an entry.
type Lookup struct {
	Entries, Records int
	Origin           Origin
	Shards           int
}

// JoinFile returns the join file, with rows packed by a hundred. A bucket has the join's name.
func (l Lookup) JoinFile(name string, replicas int) []byte {
	var from, origin string
	if l.Origin != Fed {
		from = fmt.Sprintf("from: {subject: %s.%s, create: true}", name, Orders)
	}
	switch l.Origin {
	case Fed:
		origin = "key: id"
	case Subject:
		origin = fmt.Sprintf("key: id, from: %s.%s", name, Customers)
	case Bucket:
		origin = "bucket: " + name
	}
	return fmt.Appendf(nil, `name: %s
shards: %d
replicas: %d
sources:
  orders: {%s}
tables:
  customers: {by: "orders:id", fields: [name, tier], %s}
select: ["orders:id", "orders:text", "customers:name", "customers:tier"]
output: {pack: 100}
`, name, l.Shards, replicas, from, origin)
}

// Key returns the key of entry n.
func (Lookup) Key(n int) int { return firstKey + n }

// AppendEntry appends entry n.
func (l Lookup) AppendEntry(dst []byte, n int) []byte {
	end := len(dst) + EntryBytes - len(`"}`)
	dst = strconv.AppendInt(append(dst, `{"id":`...), int64(l.Key(n)), 10)
	dst = append(l.appendFields(dst, n), `,"note":"`...)
	return append(appendPadding(dst, n, end-len(dst)), `"}`...)
}

// AppendRecord appends record n.
func (l Lookup) AppendRecord(dst []byte, n int) []byte {
	dst = strconv.AppendInt(append(dst, `{"id":`...), int64(l.Key(l.asked(n))), 10)
	dst = strconv.AppendInt(append(dst, `,"ts":`...), firstTime+int64(n), 10)
	return append(Basic.appendText(append(dst, `,"text":`...), n), '}')
}

// Rows expects a row for each record.
func (l Lookup) Rows() *Tally {
	return newTally("row", l.Records, func(int) bool { return true }, func(dst []byte, n int) []byte {
		dst = strconv.AppendInt(append(dst, `{"id":`...), int64(l.Key(l.asked(n))), 10)
		return append(l.appendFields(Basic.appendText(append(dst, `,"text":`...), n), l.asked(n)), '}')
	})
}

// asked returns the entry that record n asks for. Those of neighbours are far apart, and
// the first record's is the last.
func (l Lookup) asked(n int) int {
	const stride = 7919
	return l.Entries - 1 - n*stride%l.Entries
}

func (l Lookup) appendFields(dst []byte, n int) []byte {
	dst = strconv.AppendInt(append(dst, `,"name":"c`...), int64(l.Key(n)), 10)
	return append(append(append(dst, `","tier":"`...), [...]string{"gold", "silver", "bronze"}[n%3]...), '"')
}
