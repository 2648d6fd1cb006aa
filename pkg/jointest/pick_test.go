package jointest_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/jetjoin/jetjoin/internal/testkit"
)

func TestPickTakesTheLastClick(t *testing.T) {
	t.Parallel()
	f := run(t, testkit.Spec(t, `
name: j
shards: 2
key: user
match: all
sources:
  purchases: {}
  clicks: {before: 7d, after: 0s, pick: last}
select: [user, 'clicks:ad']
`))
	f.publish("clicks", `{"user":1,"ad":"a"}`, `{"user":1,"ad":"b"}`)
	f.publish("purchases", `{"user":1}`)
	f.advance(time.Second)
	f.wantRow(`{"user":1,"ad":"b"}`)
}

func TestOneSourceWithoutAKeyKeepsItsOrder(t *testing.T) {
	t.Parallel()
	for name, from := range map[string]string{"fed": "", "routed": "from: events", "timed": "from: events, time: n"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := run(t, testkit.Spec(t, "name: j\nshards: 3\nselect: [n]\nsources: {events: {where: n != 7, dedupe: n, "+from+"}}"))
			var records []string
			for n := 40; n > 0; n-- {
				records = append(records, fmt.Sprintf(`{"n":%d}`, n), `{"n":40}`)
			}
			f.publish("events", records...)
			for n := 40; n > 0; n-- {
				if n != 7 {
					f.wantRow(fmt.Sprintf(`{"n":%d}`, n))
				}
			}
		})
	}
}
