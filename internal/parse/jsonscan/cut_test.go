package jsonscan_test

import (
	"bytes"
	"encoding/json"
	"maps"
	"testing"

	"github.com/jetjoin/jetjoin/internal/parse/jsonscan"
)

func FuzzAppendWithout(f *testing.F) {
	for _, seed := range []string{
		`{}`, `{"a":1}`, `{"a":1,"b\"":2}`, `{"x":0,"b\"":[2],"a":{"a":1}}`, `{ "a" : "," , "x" : 0 , "b\"" : "}" }`,
		`{"x\\":"\"","\u0061":null,"":0}`, "{\"a\":1\r,\t\"x\":0}\n", `{"a":1,"a":2}`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var scanner jsonscan.Scanner
		a, b := scanner.Watch([]string{"a"})[0], scanner.Watch([]string{`b"`})[0]
		scanned, err := scanner.Scan(data)
		if err != nil {
			return
		}
		var got, want map[string]json.RawMessage
		cut := jsonscan.AppendWithout(nil, scanned, [][]byte{a.Value, b.Value})
		if json.Unmarshal(scanned, &want) != nil || json.Unmarshal(cut, &got) != nil {
			t.Fatalf("%q gives %q, which is not JSON", scanned, cut)
		}
		for _, name := range []string{"a", `b"`} {
			if delete(want, name); members(scanned, name) > 1 { // only the last of them goes
				delete(got, name)
			}
		}
		if !maps.EqualFunc(got, want, func(a, b json.RawMessage) bool { return bytes.Equal(a, b) }) {
			t.Errorf("%q gives %q", scanned, cut)
		}
	})
}

// members counts those of a valid object that have a name.
func members(object []byte, name string) (count int) {
	in := json.NewDecoder(bytes.NewReader(object))
	for _, err := in.Token(); err == nil && in.More(); err = in.Decode(new(json.RawMessage)) {
		if token, _ := in.Token(); token == name {
			count++
		}
	}
	return count
}
