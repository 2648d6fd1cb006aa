package testkit_test

import (
	"testing"

	"github.com/jetjoin/jetjoin/internal/testkit"
)

func TestFreeAddressIsGivenOutOnce(t *testing.T) {
	given := map[string]bool{}
	for range 500 { // enough for chance alone to repeat one
		address := testkit.FreeAddress(t)
		if given[address] {
			t.Fatalf("%s was given out twice", address)
		}
		given[address] = true
	}
}
