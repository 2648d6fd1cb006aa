package publish

import (
	"math"
	"strings"
	"testing"

	"github.com/jetjoin/jetjoin/pkg/join"
)

// Messages of one stage may be stored in any order, when some are retried.
func TestStagesKeepWhatARetryMustNotReorder(t *testing.T) {
	t.Parallel()
	spec, err := join.Parse([]byte("{name: j, shards: 1, sources: {s: {}}, tables: {t: {key: k, by: k}}}"))
	if err != nil {
		t.Fatal(err)
	}
	var records []Record
	for word := range strings.FieldsSeq("t1 t1 t2 t3 t1 s7 s8 s9 t4") { // the input and the key
		records = append(records, Record{Source: word[:1], Data: []byte(`{"k":` + word[1:] + "}")})
	}
	for most, want := range map[int]string{1: "1 | 1 2 3 | 1 | 7 8 9 | 4", 2: "11 23 | 1 | 78 9 | 4", 9: "11231 | 789 | 4"} {
		p, err := NewPacker(spec, most, func() int { return 1000 })
		if err != nil {
			t.Fatal(err)
		}
		for _, rec := range records {
			p.Add(&rec, len(records))
		}
		var got []string
		for _, stage := range p.Take().Stages {
			for _, msg := range stage {
				got = append(got, strings.NewReplacer(`{"k":`, "", "}", "", "\n", "").Replace(string(msg.Data)))
			}
			got = append(got, "|")
		}
		if text := strings.Join(got[:len(got)-1], " "); text != want {
			t.Errorf("packs of %d gave %s, want %s", most, text, want)
		}
	}
}

func TestAPackMayHaveAnyNumberOfRecords(t *testing.T) {
	t.Parallel()
	spec, err := join.Parse([]byte("{name: j, shards: 1, key: k, sources: {a: {}, b: {}}}"))
	if err != nil {
		t.Fatal(err)
	}
	p, err := NewPacker(spec, math.MaxInt, func() int { return 1000 })
	if err != nil {
		t.Fatal(err)
	}
	for _, data := range []string{`{"k":10}`, `{"k":2}`} {
		p.Add(&Record{Source: "a", Data: []byte(data)}, math.MaxInt)
	}
	if stages := p.Take().Stages; len(stages) != 1 || len(stages[0]) != 1 {
		t.Errorf("got the stages %v, want one message", stages)
	}
}
