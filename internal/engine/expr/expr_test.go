package expr_test

import (
	"os"
	"testing"
)

func readTable(t testing.TB, name string) string {
	t.Helper()
	table, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(table)
}

func TestResults(t *testing.T) {
	t.Parallel()
	s := sample(t)
	cases(t, readTable(t, "results.txt"), func(text, want string) {
		if got := outcome(text, s); got != want {
			t.Errorf("%s\n got %s\nwant %s", text, got, want)
		}
	})
}
