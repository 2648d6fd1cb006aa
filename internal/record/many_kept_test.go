package record_test

import (
	"strings"
	"testing"

	"github.com/jetjoin/jetjoin/internal/joinfile"
)

func TestAFieldThatElementsLackIsRefused(t *testing.T) {
	const tables = `{name: j, sources: {a: }, tables: {
  lines: {key: id, many: order, by: "a:id", fields: [n, product, box.size], compute: {twice: 2 * n}},
  products: {key: id, by: "lines:product", fields: [brand]},
  brands: {key: id, by: "products:brand", fields: [name]}}, `
	for settings, want := range map[string]string{
		`compute: {x: "sum(lines, .price)"}`:          `table lines does not keep "price"`,
		`where: "any(lines, .price > 1)"`:             `table lines does not keep "price"`,
		`compute: {x: "first(lines).price"}`:          `table lines does not keep "price"`,
		`compute: {x: "sum(lines, .products.price)"}`: `table products does not keep "price"`,
		`compute: {x: "map(lines, .brands.nam)"}`:     `table brands does not keep "nam"`,
		`select: ["lines:price"]`:                     `table lines does not keep "price"`,
		`compute: {x: "map(lines, [.id, .order, .n, .twice, .box, .box.size.x, .products, .products.brand, .brands.name])"}`: ``,
		`compute: {x: "sum(map(lines, .box), .size)", y: "map(lines, .products)[0].brand"}`:                                  ``,
	} {
		_, err := joinfile.Parse([]byte(tables + settings + "}"))
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", settings, err, want)
		}
	}
}
