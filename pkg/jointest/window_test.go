package jointest_test

import (
	"testing"
	"time"
)

func TestAdvanceClosesWindows(t *testing.T) {
	t.Parallel()
	for name, settings := range map[string]string{
		"a session on arrival time": "window: {gap: 1h}, sources: {a: {FROM_A, dedupe: v}}",
		"a day on event time":       "window: 1d, sources: {a: {FROM_A, time: at}}",
	} {
		fedAndRouted(t, name, "{name: j, key: id, shards: 2, compute: {v: 'sum(a, .v)'}, select: [id, v], "+settings+"}", func(f running) {
			f.publish("a", `{"id":1,"at":"2024-03-04T10:00:00Z","v":0.1}`)
			f.advance(59 * time.Minute)
			f.publish("a", `{"id":1,"at":"2024-03-04T23:00:00Z","v":0.2}`)
			f.advance(2 * time.Hour)
			f.wantRow(`{"id":1,"v":0.3}`)
		})
	}
}
