package retry_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/jetjoin/jetjoin/internal/ops/retry"
	"github.com/jetjoin/jetjoin/internal/testkit"
)

// twoFaults returns a join whose invalid letters alternate between two causes, and a way to mend the first n.
func twoFaults(t *testing.T, each int) (b *testkit.Fixture, mend func(n int)) {
	t.Helper()
	file := "{name: j, key: id, shards: 1, sources: {a: {compute: {p: x * 2, q: y * 2}}, b: {}}}"
	b = testkit.New(t, file)
	var records []string
	for id := range each {
		records = append(records, fmt.Sprintf(`{"id":"x%d","x":"?","y":1}`, id), fmt.Sprintf(`{"id":"y%d","x":1,"y":"?"}`, id))
	}
	b.Publish("a", records...)
	work(b, uint64(2*each))
	return b, func(n int) { b.Create(strings.Replace(file, " * 2", "", n)) }
}

func TestSkippedLettersAmongFedOnesAreFedLater(t *testing.T) {
	t.Parallel()
	b, mend := twoFaults(t, 200)
	mend(1)
	run(t, b, retry.Options{}, "fed 200 invalid of a", "skipped 200 invalid of a: a retry cannot help", "fed 200 dead letters")
	mend(2)
	run(t, b, retry.Options{}, "fed 200 invalid of a", "skipped 200 invalid of a: already fed", "fed 200 dead letters")
	run(t, b, retry.Options{}, "skipped 400 invalid of a: already fed", "fed 0 dead letters")
}

func TestLettersTooMixedToRememberWait(t *testing.T) {
	t.Parallel()
	const each = 3000
	b, mend := twoFaults(t, each)
	feeds := func(options retry.Options) int {
		summary, err := retry.Run(t.Context(), b.Store, options)
		testkit.Must(t, err)
		return summary.Fed()
	}
	mend(1)
	first := feeds(retry.Options{})
	if rest := feeds(retry.Options{AbandonSkipped: true, DryRun: true}); first == each || first+rest != each {
		t.Errorf("%d letters were fed, and %d more would be if the skipped were abandoned", first, rest)
	}
	mend(2)
	if second := feeds(retry.Options{}); first+second != 2*each {
		t.Errorf("%d and then %d letters were fed, of %d", first, second, 2*each)
	}
}
