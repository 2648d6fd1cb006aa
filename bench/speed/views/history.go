package views

import (
	"fmt"
	"iter"
	"math/rand/v2"

	"github.com/jetjoin/jetjoin/bench/speed/flink"
)

type table uint8

const (
	customers table = iota
	orders
	lines
)

var tables = [...]struct {
	name, columns string
	perTenOrders  int
}{
	customers: {"customers", "name STRING, city STRING", 1},
	orders:    {"orders", "customer_id BIGINT, status STRING", 10},
	lines:     {"lines", "order_id BIGINT, quantity BIGINT, price BIGINT", 30},
}

func (t table) inFlink() flink.Table {
	return flink.Table{Name: tables[t].name, Columns: "id BIGINT, " + tables[t].columns + ", PRIMARY KEY (id) NOT ENFORCED", Changes: true}
}

// version counts the writes of a row, whose fields follow from that and its id. It is negated while the row is deleted.
type version int32

func (v version) exists() bool { return v > 0 }

type change struct {
	table         table
	id            int32
	before, after version
}

// History is some changes to a view's tables. They are the same in every run.
type History struct {
	View
	changes  []change
	versions [len(tables)][]version // by id, after the last change
}

// History returns so many changes, which must be at least 100.
func (v View) History(changes int) *History {
	h := &History{View: v}
	tens := changes / v.changesPerOrder / 10
	for _, t := range []table{min(orders, v.other), max(orders, v.other)} { // the parents come first
		h.versions[t] = make([]version, tens*tables[t].perTenOrders)
		for id := range h.versions[t] {
			h.add(t, id, 1)
		}
	}
	for random := rand.New(rand.NewPCG(1, 2)); len(h.changes) < changes; {
		t := orders
		if random.Float64() < v.otherShare {
			t = v.other
		}
		id := random.IntN(len(h.versions[t]))
		switch was := h.versions[t][id]; {
		case !was.exists():
			h.add(t, id, -was+1)
		case random.IntN(100) == 0:
			h.add(t, id, -was)
		default:
			h.add(t, id, was+1)
		}
	}
	return h
}

func (h *History) add(t table, id int, after version) {
	h.changes = append(h.changes, change{t, int32(id), h.versions[t][id], after})
	h.versions[t][id] = after
}

// final yields the rows that a table ends with.
func (h *History) final(t table) iter.Seq2[int, version] {
	return func(yield func(int, version) bool) {
		for id, v := range h.versions[t] {
			if v.exists() && !yield(id, v) {
				return
			}
		}
	}
}

// Len is the number of changes.
func (h *History) Len() int { return len(h.changes) }

// Table returns the name of the table that change n is to.
func (h *History) Table(n int) string { return tables[h.changes[n].table].name }

// AppendChange appends change n.
func (h *History) AppendChange(dst []byte, n int) []byte {
	c, op := h.changes[n], "u"
	if !c.before.exists() {
		op = "c"
	} else if !c.after.exists() {
		op = "d"
	}
	dst = h.appendImage(append(dst, `{"before":`...), c.table, int(c.id), c.before)
	dst = h.appendImage(append(dst, `,"after":`...), c.table, int(c.id), c.after)
	return fmt.Appendf(dst, `,"op":%q}`, op)
}

func (h *History) appendImage(dst []byte, t table, id int, v version) []byte {
	switch {
	case !v.exists():
		return append(dst, "null"...)
	case t == customers:
		return fmt.Appendf(dst, `{"id":%d,"name":%q,"city":"city %d"}`, id, name(id, v), id%1000)
	case t == orders:
		return fmt.Appendf(dst, `{"id":%d,"customer_id":%d,"status":%q}`, id, h.parent(t, id, v), status(v))
	}
	return fmt.Appendf(dst, `{"id":%d,"order_id":%d,"quantity":%d,"price":%d}`, id, h.parent(t, id, v), quantity(v), price(id))
}

// parent returns an order's customer, or a line's order.
func (h *History) parent(t table, id int, v version) int {
	parents := len(h.versions[orders]) / 10 * tables[t-1].perTenOrders
	return (id + (id/parents+id+int(v))/4*7919) % parents
}

func name(id int, v version) string { return fmt.Sprintf("customer %d, name %d", id, v) }
func status(v version) string       { return fmt.Sprint("step ", v) }
func quantity(v version) int        { return 1 + int(v)%9 }
func price(id int) int              { return 100 + id%900 }

// Write gives Flink the changes.
func (h *History) Write(files flink.Files) error {
	for _, t := range []table{orders, h.other} {
		err := files.WriteByKey(tables[t].name, func(yield func(int, []byte) bool) {
			var text []byte
			for n, c := range h.changes {
				if c.table != t {
					continue
				}
				if text = h.AppendChange(text[:0], n); !yield(int(c.id), text) {
					return
				}
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}
