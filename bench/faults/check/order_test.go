package check

import (
	"testing"
	"time"
)

func TestMisordered(t *testing.T) {
	input := []Record{{Time: 0}, {Time: time.Second}, {Time: 2 * time.Second}}
	first, second := Outcome{IDs: []int{0, 1}}, Outcome{IDs: []int{0, 2}}
	otherKey := Outcome{Key: 1, IDs: first.IDs}
	if inOrder, swapped := Misordered(input, []Outcome{first, second, otherKey}, 0), Misordered(input, []Outcome{second, first}, 0); inOrder != 0 || swapped != 1 {
		t.Errorf("got %d for rows in order and %d for two that are swapped, want 0 and 1", inOrder, swapped)
	}
}
