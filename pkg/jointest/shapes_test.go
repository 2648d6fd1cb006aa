package jointest_test

import (
	"testing"
	"time"

	"github.com/jetjoin/jetjoin/internal/testkit"
)

func TestNestedEachAndATableWithEachGiveFlatRows(t *testing.T) {
	t.Parallel()
	for name, by := range map[string]string{"divided": "", "copied": "key: cart"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := run(t, testkit.Spec(t, `
name: j
shards: 3
sources:
  lines: {from: carts, each: [boxes as box, box.items as sku at i]}
tables:
  prices: {from: prices, each: data as p, key: p.sku, by: 'lines:sku', delete_when: p.gone, wait: 1s}
select: ['lines:* as *', 'prices:p.price as box']
`+by))
			f.publish("prices", `{"data":[{"sku":"a","price":1},{"sku":"b","price":2},{"sku":"c","price":3}]}`, `{"data":[{"sku":"b","price":4},{"sku":"c","gone":true}]}`)
			f.publish("lines", `{"cart":1,"boxes":[{"items":[]},{"items":["c","b"]}]}`)
			f.advance(2 * time.Second)
			f.wantRow(`{"cart":1,"sku":"b","i":1,"box":4}`)
			f.wantLetter("not_found")
		})
	}
}
