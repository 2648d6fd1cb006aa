package growth_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/jetjoin/jetjoin/internal/ops/status"
	"github.com/jetjoin/jetjoin/internal/testkit"
)

func TestAKeyThatIsMovingGetsTheRightAnswerOrNone(t *testing.T) {
	t.Parallel()
	const keys = 12
	fx, _ := started(t, fed+"query: {subject: ask}")
	fx.Publish("a", records(0, keys, "")...)
	fx.AwaitIn(keys)
	allAnswered := func() bool {
		answered := 0
		for id, record := range records(0, keys, "") {
			switch reply, err := fx.JS.Conn().Request("ask", fmt.Appendf(nil, `{"key":%d}`, id), testkit.Patience/10); {
			case err != nil, strings.Contains(string(reply.Data), "try again"): // the worker restarts
			case strings.Contains(string(reply.Data), record):
				answered++
			default:
				t.Fatalf("key %d gets %s", id, reply.Data)
			}
		}
		return answered == keys
	}
	begin(t, fx, 6)
	fx.Await("the join has grown", func(r *status.Report) bool { return allAnswered() && len(r.Shards) == 6 && !r.Growth.UnderWay() })
	testkit.Eventually(t, "the new shards answer", allAnswered)
}
