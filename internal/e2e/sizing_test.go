package e2e

import (
	"regexp"
	"strings"
	"testing"
)

func TestSizingPageShowsWhatCheckSays(t *testing.T) {
	t.Parallel()
	page := readFile(t, "../../docs/sizing.md")
	file := writeFile(t, "undelivered.yaml", regexp.MustCompile("(?s)```yaml\n(.*?)```").FindStringSubmatch(page)[1])
	said := command(t, "worker", "check", "-c", file, "--rate", "2000/s", "--size", "500B").start().exits(0).stdout.String()
	if _, needs, _ := strings.Cut(said, "\n\n"); needs == "" || !strings.Contains(page, needs) {
		t.Errorf("the page lacks\n%s", needs)
	}
	command(t, "worker", "check", "-c", file, "--rate", "2000/s").start().exits(2).says("needs both --rate and --size")
}
