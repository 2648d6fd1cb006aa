package shard

import (
	"cmp"
	"slices"
	"testing"

	"github.com/jetjoin/jetjoin/internal/format/forwarding"
	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/spec"
)

func TestPackWithAKeyAgainStartsACohort(t *testing.T) {
	var b *partBuilder
	joinPairs(t, "output: {pack: 2, subject: rows}", func(join *spec.Spec, o *operator.Outcome) {
		b = cmp.Or(b, new(newPartBuilder(join, 0, 1000)))
		b.addRow(o)
	}, `{"k":1}`, `{"k":1}`, `{"k":2}`, `{"k":3}`, `{"k":4}`, `{"k":1}`, `{"k":2}`)
	var cohorts []string
	var firstOfSame []int
	for _, msg := range b.take().messages {
		cohorts = append(cohorts, msg.Header.Get(forwarding.CohortHeader))
		firstOfSame = append(firstOfSame, slices.Index(cohorts, cohorts[len(cohorts)-1]))
	}
	if !slices.Equal(firstOfSame, []int{0, 0, 2, 2}) {
		t.Errorf("the packs have the cohorts %q, want two of two", cohorts)
	}
}
