package subjects_test

import (
	"fmt"

	"github.com/jetjoin/jetjoin/pkg/subjects"
)

func Example() {
	fmt.Println(subjects.In("shop", 3, "orders"), "in", subjects.InStream("shop", 3), "read by", subjects.Consumer)
	fmt.Println(subjects.Out("shop", 3), "matches", subjects.Rows("shop"))
	fmt.Println(subjects.Dead("shop", 3, "timeout", "orders"), "matches", subjects.DeadLetters("shop"))
	fmt.Println(subjects.OutStream("shop"), subjects.Bucket("shop"))
	// Output:
	// join.shop.in.3.orders in JOIN_shop_IN_3 read by worker
	// join.shop.out.3 matches join.shop.out.>
	// join.shop.dead.3.timeout.orders matches join.shop.dead.>
	// JOIN_shop_OUT JOIN_shop
}

// A producer publishes each record to the shard of its key.
func ExampleShard() {
	shard := subjects.Shard(8, "eu", "42")
	fmt.Println(subjects.In("shop", shard, "orders"))
	// Output: join.shop.in.1.orders
}
