package decode

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/jetjoin/jetjoin/internal/parse/jsonscan"
)

// checkVouching holds the short way through JSON Lines to the long one, and returns how many lines took it.
func checkVouching(t *testing.T, file string, opts Options) (vouched int) {
	t.Helper()
	want := transcript(strings.NewReader(file), opts)
	opts.Vouch = func(line []byte) bool {
		_, err := new(jsonscan.Scanner).Scan(line)
		if err == nil {
			vouched++
		}
		return err == nil
	}
	if got := transcript(strings.NewReader(file), opts); !slices.Equal(got, want) {
		t.Fatalf("with Vouch, %.500q gives\n%.500q\nand without\n%.500q", file, got, want)
	}
	return vouched
}

func TestVouchingChangesNothing(t *testing.T) {
	const record = `{"id":12,"text":"a, \"b\" : c\\","in":[true,{}]}`
	slips := []string{" ", " ", "\t", "  ", "\n", "\r", `"`, `\`, ",", "{", "}", "]", "é", "’", "\xE9", "\x01", bom}
	random, vouched := rand.New(rand.NewPCG(1, 2)), 0
	for range 500 {
		file := []byte("{}\n")
		for range 8 {
			line := record
			for range random.IntN(3) {
				at := random.IntN(len(line) + 1)
				line = line[:at] + slips[random.IntN(len(slips))] + line[at:]
			}
			file = append(file, line+[]string{"\n", "\r\n", "\r"}[random.IntN(3)]...)
		}
		vouched += checkVouching(t, string(file), Options{})
	}
	if vouched < 1000 {
		t.Errorf("only %d lines were vouched for", vouched)
	}
}
