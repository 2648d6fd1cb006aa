package record

import (
	"bytes"
	"strings"
	"testing"
)

func TestSortKeysOrderNumbersByValue(t *testing.T) {
	t.Parallel()
	var last []byte
	for _, key := range []string{
		"-10,a", "-9.5,a", "-9,a", "-0.25,a", "0,a", "0.25,a", "0.3,a", "9,2", "9,10", "9,a", "9.5,a", "10,a", "-,a", "007,a", "1.,a", "a,z", "a\x00,a", "ab,a", "é,a",
	} {
		sorted := AppendSortKey(nil, JoinKey(strings.Split(key, ",")))
		if bytes.Compare(last, sorted) >= 0 {
			t.Errorf("%q does not come after the key before it", key)
		}
		last = sorted
	}
}
