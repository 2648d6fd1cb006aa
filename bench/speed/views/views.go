// Package views has two views of a shop's database, each as a join file and in Flink SQL, with
// the changes that both programs read and the rows that both must end with.
//
// The changes are Debezium's events, with the whole row before and after. They insert every row, and then
// update, delete and insert random rows, until there are enough. Every fourth update moves a foreign key.
//
//   - customer gives each order its customer's name. That is Flink's regular inner join.
//     A customer has ten orders, so renaming one alters about ten rows.
//   - lines gives each order the count and sum of its lines. In Flink that is a regular left join with
//     an aggregation, which runs in mini-batches as long as jetjoin's settle.
//
// Flink's tables have their primary keys. It gives a retraction and a row for each update, while
// jetjoin gives a row for each settle, so only the final rows are compared.
package views

import (
	"fmt"

	"github.com/jetjoin/jetjoin/bench/speed/flink"
	"github.com/jetjoin/jetjoin/bench/speed/workload"
)

// View joins the orders with one other table.
type View struct {
	Name string
	SQL  flink.Query

	other table
	// settings are the rest of the join file, from the other table's line on.
	settings string
	// changesPerOrder sizes the tables, and otherShare is the other table's part of the random changes.
	changesPerOrder int
	otherShare      float64
	// model gives each final row, with its order's id.
	model func(h *History, give func(id int, row string))
}

// All is every view.
var All = []View{
	{
		Name: "customer", other: customers, changesPerOrder: 5, otherShare: 0.02, model: withCustomer,
		settings: `  customers: {format: debezium, key: id, by: orders:customer_id}
select: [orders:id, orders:status, customers:name]
`,
		SQL: flink.Query{
			Tables: []flink.Table{orders.inFlink(), customers.inFlink()}, Retracts: true,
			Columns: "id BIGINT, status STRING, name STRING",
			Select:  "SELECT o.id, o.status, c.name FROM orders o JOIN customers c ON c.id = o.customer_id",
		},
	},
	{
		Name: "lines", other: lines, changesPerOrder: 10, otherShare: 0.7, model: withLines,
		settings: `  lines: {format: debezium, key: id, many: order_id}
compute:
  items: len(lines)
  total: sum(lines, .quantity * .price)
select: [orders:id, orders:status, items, total]
`,
		SQL: flink.Query{
			Tables: []flink.Table{orders.inFlink(), lines.inFlink()}, Retracts: true,
			Columns: "id BIGINT, status STRING, items BIGINT, total BIGINT",
			Select: "SELECT o.id, o.status, COALESCE(l.items, 0), COALESCE(l.total, 0) FROM orders o LEFT JOIN" +
				" (SELECT order_id, COUNT(*) AS items, SUM(quantity * price) AS total FROM `lines` GROUP BY order_id) l ON l.order_id = o.id",
			Settings: []string{
				"table.exec.mini-batch.enabled=true", "table.exec.mini-batch.allow-latency=100ms", "table.exec.mini-batch.size=50000",
			},
		},
	},
}

// JoinFile returns the view's join file, whose tables a feeder fills.
func (v View) JoinFile(name string, pack, replicas int) []byte {
	return fmt.Appendf(nil, "name: %s\nshards: %d\nreplicas: %d\noutput: {pack: %d}\ntables:\n  orders: {format: debezium, key: id}\n%s",
		name, workload.Shards, replicas, pack, v.settings)
}

func withCustomer(h *History, give func(id int, row string)) {
	for id, order := range h.final(orders) {
		customer := h.parent(orders, id, order)
		if v := h.versions[customers][customer]; v.exists() {
			give(id, fmt.Sprintf(`{"id":%d,"status":%q,"name":%q}`, id, status(order), name(customer, v)))
		}
	}
}

func withLines(h *History, give func(id int, row string)) {
	sums := make([]struct{ items, total int }, len(h.versions[orders]))
	for id, line := range h.final(lines) {
		sum := &sums[h.parent(lines, id, line)]
		sum.items++
		sum.total += quantity(line) * price(id)
	}
	for id, order := range h.final(orders) {
		give(id, fmt.Sprintf(`{"id":%d,"status":%q,"items":%d,"total":%d}`, id, status(order), sums[id].items, sums[id].total))
	}
}
