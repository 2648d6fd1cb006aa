package match_test

import (
	"strings"
	"testing"

	"github.com/jetjoin/jetjoin/internal/version"
)

func TestWhatVersion2DecidedDifferently(t *testing.T) {
	t.Parallel()
	for _, script := range strings.Split("\n"+string(readFile(t, "testdata/v2.transcripts")), "\n== ")[1:] {
		title, script, _ := strings.Cut(script, "\n")
		t.Run(title, func(t *testing.T) {
			(&transcript{t: t, rules: version.Second}).play(script)
			(&transcript{t: t, rules: version.Second, restless: true}).play(script)
		})
	}
}
