package jsonscan_test

import (
	"bytes"
	"encoding/json"
	"slices"
	"testing"

	"github.com/jetjoin/jetjoin/internal/parse/jsonscan"
)

// Valid JSON is never cut into lines, and an array's elements are those of encoding/json.
func FuzzShape(f *testing.F) {
	for _, seed := range []string{"{\"a\":{}\n,\"b\":1}", "[ {\"a\":\"],\"} ,\n[1], 2e3 ]", "[\n{}\n,\n{}\n]", "{}\n{}", "[{},]", "[{}]x"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		switch jsonscan.ShapeOf(data, false) {
		case jsonscan.Lines:
			if json.Valid(data) {
				t.Fatalf("%q is one value, and was taken for lines", data)
			}
		case jsonscan.Array:
			var want []json.RawMessage
			err := json.Unmarshal(data, &want)
			got := slices.Collect(jsonscan.Elements(data))
			if err != nil || !slices.EqualFunc(got, want, func(a []byte, b json.RawMessage) bool { return bytes.Equal(a, b) }) {
				t.Fatalf("%q gave %q, want %q (%v)", data, got, want, err)
			}
		}
	})
}

func TestIsPlainLooksAtEveryByte(t *testing.T) {
	for size := range 26 {
		text := bytes.Repeat([]byte("a"), size)
		if !jsonscan.IsPlain(text) {
			t.Errorf("%q is not plain", text)
		}
		for i := range text {
			for _, text[i] = range []byte("\"\\\x1f\x80") {
				if jsonscan.IsPlain(text) {
					t.Errorf("%q is plain", text)
				}
			}
			text[i] = 'a'
		}
	}
}
