package mark_test

import (
	"testing"

	"github.com/jetjoin/jetjoin/internal/format/mark"
)

// Version 2 noted in a mark which sources had ambiguous times.
func TestMarkWithDoubtsOpens(t *testing.T) {
	m := released()
	m.Version = 2
	data, err := m.Encode()
	must(t, err)
	data = append(data[:len(data)-1], `,"doubts":[{"source":"a","time_format":"unix_days","detail":"x","seen":"2025-01-02T03:04:05Z"}]}`...)
	got, err := mark.Decode(data)
	must(t, err)
	same(t, "the position", got.Position, m.Position)
	same(t, "the counts", got.Counts, m.Counts)
}
