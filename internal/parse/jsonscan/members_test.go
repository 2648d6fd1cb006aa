package jsonscan_test

import (
	"encoding/json"
	"reflect"
	"testing"

	"github.com/jetjoin/jetjoin/internal/parse/jsonscan"
)

func FuzzMembers(f *testing.F) {
	for _, seed := range []string{`{}`, `{ }`, `null`, `[{"a":1}]`, `{"a":1}`, ` { "a\"" : [1, {"b":"}"}] ,	"\u0062":-1.5e3 , "":null } `} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if !json.Valid(data) {
			return
		}
		got, want := map[string]json.RawMessage{}, map[string]json.RawMessage{}
		_ = json.Unmarshal(data, &want) // any other value has no members
		for quoted, value := range jsonscan.Members(data) {
			var name string
			if err := json.Unmarshal(quoted, &name); err != nil {
				t.Fatal(err)
			}
			got[name] = value
		}
		if len(got)+len(want) > 0 && !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %s, want %s", data, got, want)
		}
	})
}
