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
		if text := describeStages(p.Take()); text != want {
			t.Errorf("packs of %d gave %s, want %s", most, text, want)
		}
	}
}

func TestAViewsTablesArePackedSideBySide(t *testing.T) {
	t.Parallel()
	spec, err := join.Parse([]byte("{name: j, shards: 1, tables: {s: {key: k}, t: {key: k, by: 's:k'}}}"))
	if err != nil {
		t.Fatal(err)
	}
	p, err := NewPacker(spec, 2, func() int { return 1000 })
	if err != nil {
		t.Fatal(err)
	}
	for word := range strings.FieldsSeq("s1 t1 s2 t2 s3 t1") {
		p.Add(&Record{Source: word[:1], Data: []byte(`{"k":` + word[1:] + "}")}, 0)
	}
	if got, want := describeStages(p.Take()), "12 12 3 | 1"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func describeStages(batch Batch) string {
	var words []string
	for _, stage := range batch.Stages {
		for _, msg := range stage {
			words = append(words, strings.NewReplacer(`{"k":`, "", "}", "", "\n", "").Replace(string(msg.Data)))
		}
		words = append(words, "|")
	}
	return strings.Join(words[:len(words)-1], " ")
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
