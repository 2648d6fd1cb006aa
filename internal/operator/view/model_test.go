package view

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"time"
)

// shape is which of the view's settings a history has.
type shape struct {
	shards                               int
	settle, expire                       time.Duration // expire is the customers'
	optionalCustomers, optionalProducts  bool
	linesByRegion, bucket, computesTotal bool
	leastTotal                           int // zero for no where
}

func randomShape(r *rand.Rand) shape {
	coin := func() bool { return r.IntN(2) == 0 }
	return shape{
		shards: 1 + r.IntN(3), settle: time.Duration(r.IntN(3)) * 50 * time.Millisecond, expire: time.Duration(r.IntN(2)) * 20 * time.Second,
		optionalCustomers: coin(), optionalProducts: coin(), linesByRegion: r.IntN(4) == 0, bucket: coin(), computesTotal: coin(), leastTotal: r.IntN(2) * 4,
	}
}

func (s shape) file() string {
	lines, customers, extra := "", "from: db.customers, format: debezium, key: id", ""
	if s.linesByRegion { // which is not the view's key, so the table is copied
		lines = ", by: orders:region"
	}
	if s.bucket {
		customers = "bucket: CUSTOMERS"
	}
	if s.expire > 0 {
		customers += ", expire: " + s.expire.String()
	}
	if s.computesTotal {
		extra = ", total"
	}
	text := fmt.Sprintf(`
name: docs
shards: %d
settle: %s
tables:
  orders: {from: db.orders, format: debezium, key: id}
  lines: {from: db.lines, format: debezium, key: id, many: parent%s}
  products: {from: db.products, format: debezium, key: id, by: lines:product, optional: %t}
  customers: {%s, by: orders:customer, optional: %t}
compute:
  total: sum(lines, .quantity * (.products.price ?? 0))
select: [id, orders:region, customers:name, lines%s]
`, s.shards, s.settle, lines, s.optionalProducts, customers, s.optionalCustomers, extra)
	if s.leastTotal > 0 {
		text += fmt.Sprintf("where: total >= %d\n", s.leastTotal)
	}
	return text
}

// fields is a record of the model. A field that is missing is null.
type fields map[string]int

// database is the tables as they are, by name and id.
type database map[string]map[int]fields

// joinAfresh returns the rows by key, and how many keys lack a required table.
func (db database) joinAfresh(s shape) (rows map[string]string, lacking int) {
	rows = map[string]string{}
	lookUp := func(table string, from fields, by string) fields {
		if id, has := from[by]; has {
			return db[table][id]
		}
		return nil
	}
	orNull := func(from fields, name string) any {
		if value, has := from[name]; has {
			return value
		}
		return nil
	}
	for id, order := range db["orders"] {
		parent, hasParent := id, true
		if s.linesByRegion {
			parent, hasParent = order["region"]
		}
		lines, total := []map[string]any{}, 0
		for _, line := range slices.SortedFunc(maps.Values(db["lines"]), func(a, b fields) int { return cmp.Compare(a["id"], b["id"]) }) {
			product := lookUp("products", line, "product")
			if own, has := line["parent"]; !has || !hasParent || own != parent || product == nil && !s.optionalProducts {
				continue
			}
			element := map[string]any{"products": product}
			for name, value := range line {
				element[name] = value
			}
			lines, total = append(lines, element), total+line["quantity"]*product["price"]
		}
		customer := lookUp("customers", order, "customer")
		if total < s.leastTotal {
			continue
		}
		if customer == nil && !s.optionalCustomers {
			lacking++
			continue
		}
		row := map[string]any{"id": id, "region": orNull(order, "region"), "name": orNull(customer, "name"), "lines": lines}
		if s.computesTotal {
			row["total"] = total
		}
		rows[fmt.Sprint(id)] = jsonOf(row)
	}
	return rows, lacking
}

func jsonOf(value any) string {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(text)
}

// sortedJSON writes each object of a JSON text with its names in order.
func sortedJSON(text string) string {
	var value any
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		return fmt.Sprintf("%v: %s", err, text)
	}
	return jsonOf(value)
}

// ids is how many keys each table may have. More than nine lines show that they are not ordered as texts.
var ids = map[string]int{"orders": 6, "lines": 14, "products": 4, "customers": 4}

func randomFields(r *rand.Rand, table string, id int) fields {
	f := fields{"id": id}
	refer := func(name, to string) {
		if r.IntN(8) > 0 {
			f[name] = 1 + r.IntN(ids[to])
		}
	}
	switch table {
	case "orders":
		refer("customer", "customers")
		refer("region", "orders")
		f["unselected"] = r.IntN(2)
	case "lines":
		refer("parent", "orders")
		refer("product", "products")
		f["quantity"] = 1 + r.IntN(2)
	case "products":
		f["price"] = r.IntN(4)
	default:
		f["name"] = r.IntN(3)
	}
	return f
}
