package window_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jetjoin/jetjoin/internal/operator/cold"
)

// tiesFile takes a window, and an ending for each filter. With "&& true" the filters go over every record.
const tiesFile = `
sources: {a: {time: at}}
key: k
window: %s
lateness: 10s
compute:
  top: max(a, .v)
  best: map(filter(a, .v == top %[2]s), .id)
  worst: filter(a, min(map(a, .v)) == .v %[2]s)
select: [k, $window.start, top, best, worst]
`

func TestTiesGiveTheRowsThatAllRecordsGive(t *testing.T) {
	t.Parallel()
	numbers, texts := []string{"null", "null", "1", "2", "2.0", `"2"`, "1e1", "10", "-3", "123456789012345678901234567890"}, []string{"null", `"a"`, `"\u0061"`, `"b"`, "true"}
	mixed := []string{"null", `"9"`, `"10"`, `"1a"`, `"2"`, `"1b"`} // "9" < "10" < "1a" < "9"
	for seed, shape := range []string{"10s", "10s", "{size: 20s, every: 5s}", "{size: 20s, every: 5s, updates: 2s}", "{gap: 6s}", "{gap: 6s}"} {
		play := func(ending string) []string {
			s, random := start(t, cold.None, fmt.Sprintf(tiesFile, shape, ending)), rand.New(rand.NewPCG(uint64(seed), 0))
			for id := range 220 {
				key := random.IntN(3)
				values := [][]string{numbers, texts, mixed}[key]
				s.wait(time.Second)
				s.add("a", fmt.Sprintf(`{"k":%d,"id":%d,"v":%s,"at":%d}`, key, id, values[random.IntN(len(values))], 1_700_000_000+id/2+random.IntN(10)))
				if id%40 == 39 {
					s.restart()
				}
			}
			s.End()
			return s.outcomes
		}
		if got, want := play(""), play("&& true"); len(got) == 0 || !slices.Equal(got, want) {
			t.Errorf("%s: got\n%s\nwant\n%s", shape, strings.Join(got, "\n"), strings.Join(want, "\n"))
		}
	}
}

// No one of these texts beats both of the others, since "9" < "10" < "1a" < "9".
func TestExtremeOfMixedTextsIsTheSameInAnyOrder(t *testing.T) {
	t.Parallel()
	for _, values := range []string{"9 10 1a", "9 1a 10", "10 9 1a", "10 1a 9", "1a 9 10", "1a 10 9"} {
		s := start(t, cold.None, "sources: {a: {}}\nkey: []\nwindow: 1h\ncompute: {top: 'max(a, .v)', best: 'filter(a, top == .v)'}\nselect: [top, best]")
		for v := range strings.FieldsSeq(values + " " + values) {
			s.add("a", fmt.Sprintf(`{"v":%q}`, v))
			s.restart()
		}
		s.End()
		s.expect(`{"top":"1a","best":[{"v":"1a"},{"v":"1a"}]}`)
	}
}

// "10" and "1e1" are one number, but as texts they lie on either side of "1a".
func TestSpellingsOfANumberGiveTheSameExtremeInAnyOrder(t *testing.T) {
	t.Parallel()
	for _, values := range []string{"10 1e1 1a", "1e1 10 1a"} {
		s := start(t, cold.None, "sources: {a: {}}\nkey: []\nwindow: 1h\ncompute: {top: 'max(a, .v)', low: 'min(a, .v)', best: 'filter(a, top == .v)', n: len(best)}\nselect: [top, low, n]")
		for v := range strings.FieldsSeq(values) {
			s.add("a", fmt.Sprintf(`{"v":%q}`, v))
		}
		s.End()
		s.expect(`{"top":10,"low":10,"n":2}`)
	}
}

func TestRecordsThatAreBeatenTakeNoMemory(t *testing.T) {
	t.Parallel()
	s := start(t, cold.None, "sources: {a: {}}\nkey: []\nwindow: 1h\ncompute: {top: 'max(a, .v)', best: 'filter(a, top == .v)'}\nselect: [best]")
	s.add("a", `{"v":100}`)
	before := s.Size()
	for v := range 200 {
		s.add("a", fmt.Sprintf(`{"v":%d}`, v))
	}
	if s.Size() != before {
		t.Errorf("the window has grown from %d bytes to %d", before, s.Size())
	}
	s.add("a", `{"v":199,"again":true}`)
	s.End()
	s.expect(`{"best":[{"v":199},{"v":199,"again":true}]}`)
}
