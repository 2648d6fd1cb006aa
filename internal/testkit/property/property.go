// Package property runs property tests that draw the same cases every time. Flags override that:
// -rapid.seed=0 draws a fresh seed, and -rapid.checks=100000 tries harder.
package property

import (
	"flag"
	"os"
	"testing"

	"pgregory.net/rapid"
)

// This runs before the test's flags are parsed, and after rapid has read its variables.
func init() {
	for _, d := range []struct{ flag, variable, value string }{
		{"rapid.seed", "RAPID_SEED", "1"},
		{"rapid.checks", "RAPID_CHECKS", "150"},
		{"rapid.nofailfile", "RAPID_NOFAILFILE", "true"},
	} {
		if os.Getenv(d.variable) != "" {
			continue
		}
		if err := flag.Set(d.flag, d.value); err != nil {
			panic(err)
		}
	}
}

// Check is [rapid.Check] with a fixed seed.
func Check(t testing.TB, holds func(*rapid.T)) {
	t.Helper()
	rapid.Check(t, holds)
}
