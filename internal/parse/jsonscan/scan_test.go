package jsonscan_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/jetjoin/jetjoin/internal/parse/jsonscan"
)

// FuzzScanAfter holds the scanner against encoding/json when it remembers another record's leads.
func FuzzScanAfter(f *testing.F) {
	const usual = `{"id":12,"a rather long name of a field":"text", "x":{"y":0.5,"others":[1]},"of twelve":null}`
	for i := range len(usual) {
		f.Add(usual, usual[:i])
		f.Add(usual, usual[:i]+usual[i+1:])
		for _, other := range []string{" ", "\n", "7", "z", "}", "\xff", "é"} {
			changed := usual[:i] + other + usual[i:]
			f.Add(usual, changed)
			f.Add(changed, changed)
			f.Add(usual, usual[:i]+other+usual[i+1:])
		}
	}
	f.Add(usual, `{"x":{"y":1},"x":2,"id":1,"\u0069d":3}`)
	f.Fuzz(func(t *testing.T, before, data string) {
		var s jsonscan.Scanner
		names := []string{"id", "a rather long name of a field", "of twelve", "x"}
		var places []*jsonscan.Place
		for _, name := range names {
			places = append(places, s.Watch([]string{name})[0])
		}
		y := s.Watch([]string{"x", "y"})[1]
		_, _ = s.Scan([]byte(before))
		line, err := s.Scan([]byte(data))

		var want, inner map[string]json.RawMessage
		valid := json.Unmarshal([]byte(data), &want) == nil && want != nil && utf8.ValidString(data)
		if valid != (err == nil) && strings.Count(data, "[")+strings.Count(data, "{") < jsonscan.MaxNesting || bytes.ContainsAny(line, "\r\n") {
			t.Fatalf("encoding/json finds it valid: %t; got %q, %v", valid, line, err)
		}
		if err != nil {
			return
		}
		for i, name := range names {
			sameValue(t, name, places[i].Value, want[name])
		}
		_ = json.Unmarshal(want["x"], &inner) // which stays empty if x is no object
		sameValue(t, "x.y", y.Value, inner["y"])
	})
}

func sameValue(t *testing.T, name string, got, want []byte) {
	t.Helper()
	var compact bytes.Buffer
	if !bytes.Equal(got, want) && (json.Compact(&compact, want) != nil || !bytes.Equal(got, compact.Bytes())) {
		t.Fatalf("%s is %q, want %q", name, got, want)
	}
}

func BenchmarkScan(b *testing.B) {
	const (
		short = `{"id":1000000000,"at":1709546400000000,"user":"someone@example.com","amount":129.95,"status":"paid"}`
		other = `{"status":"paid","id":1000000000,"at":1709546400000000,"user":"someone@example.com","amount":129.95}`
	)
	long := fmt.Sprintf(`{"id":1007,"item":"a lamp","description":%q,"initialBid":120,"reserve":900,"at":1709546400000,"seller":1001,"category":10,"extra":%q}`,
		strings.Repeat("word ", 15), strings.Repeat("x", 280))
	for _, c := range []struct{ name, first, second string }{{"short", short, short}, {"unlike", short, other}, {"long", long, long}} {
		b.Run(c.name, func(b *testing.B) {
			var s jsonscan.Scanner
			s.Watch([]string{"id"})
			s.Watch([]string{"at"})
			s.Watch([]string{"status"})
			records := [][]byte{[]byte(c.first), []byte(c.second)}
			for i := 0; b.Loop(); i++ {
				if _, err := s.Scan(records[i%2]); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
