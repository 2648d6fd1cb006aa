package window_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/operator/cold"
	"github.com/jetjoin/jetjoin/internal/record"
)

// The shard that keeps the record counts the change, and the others get only its key.
func TestABareKeyRemovesItsRecordAndIsNoChange(t *testing.T) {
	t.Parallel()
	s := start(t, cold.None, "key: site\nwindow: 1m\nsources: {readings: }\nselect: [sensors]\ntables: {sensors: {key: id, many: site, by: site, wait: 0s}}")
	var kinds []operator.Kind
	s.watch = func(o *operator.Outcome) { kinds = append(kinds, o.Kind) }
	s.add("sensors", `{"id":9,"site":1}`, string(record.AppendBareKey(nil, []byte("9"))))
	if !slices.Equal(kinds, []operator.Kind{operator.Changed, operator.Copied}) {
		t.Errorf("got the outcomes %v", kinds)
	}
	s.add("readings", `{"site":1}`)
	s.wait(2 * time.Minute)
	s.expect(`{"sensors":[]}`)
}

func TestAWindowsRowHasAnArrayWithLookupsInside(t *testing.T) {
	hotAndCold(t, `
key: site
window: 1m
sources: {readings: }
tables:
  sensors: {key: id, many: site, by: site, delete_when: gone, wait: 10s}
  models:  {key: id, by: sensors:model, wait: 10s}
compute:
  silent: len(sensors) - len(distinct(readings, .sensor))
  watts: sum(sensors, .models.watts)
where: watts < 100
select: [site, sensors:id as sensors, silent, watts]`, func(s *shard) {
		var looked []string
		s.watch = func(o *operator.Outcome) {
			if o.Kind == operator.Row {
				looked = looked[:0]
				for _, l := range o.Lookups() {
					looked = append(looked, fmt.Sprint(l.Table, l.Key))
				}
			}
		}
		s.add("models", `{"id":"m","watts":3}`)
		s.add("sensors", `{"id":10,"site":1,"model":"n"}`, `{"id":9,"site":1,"model":"m"}`, `{"id":11,"site":1,"model":"m"}`, `{"id":11,"gone":true}`)
		s.add("readings", `{"site":1,"sensor":9}`, `{"site":2,"sensor":5}`)
		s.wait(61 * time.Second)
		s.restart()
		s.expect()
		s.add("models", `{"id":"n","watts":4}`)
		s.expect(`{"site":1,"sensors":[9,10],"silent":1,"watts":7}`)
		s.wait(11 * time.Second)
		s.expect(`{"site":2,"sensors":[],"silent":-1,"watts":0}`)

		s.add("sensors", `{"id":9,"site":2,"model":"m"}`, `{"id":12,"site":2,"model":"unknown"}`)
		s.add("readings", `{"site":2,"sensor":9}`)
		s.wait(time.Minute)
		s.wait(time.Minute)
		s.expect(`{"site":2,"sensors":[9],"silent":0,"watts":3}`)
		if got := fmt.Sprint(looked); got != "[sensors[2] models[unknown]]" {
			s.t.Errorf("the last row has looked up %s", got)
		}
	})
}
