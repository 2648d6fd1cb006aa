package record_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/jetjoin/jetjoin/internal/joinfile"
	"github.com/jetjoin/jetjoin/internal/record"
)

func readerOf(t *testing.T, settings string) *record.Reader {
	t.Helper()
	join, err := joinfile.Parse([]byte("name: j\n" + settings))
	if err != nil {
		t.Fatal(err)
	}
	reader, err := record.NewReader(join)
	if err != nil {
		t.Fatal(err)
	}
	return reader
}

// parts returns the records that each makes of one of source a, or why one is invalid.
func parts(reader *record.Reader, data string) (texts []string) {
	for part := range reader.Each(&record.Record{Source: "a", Data: []byte(data)}) {
		if found := reader.Read(part); found.Reason == record.Invalid {
			texts = append(texts, found.Detail)
		} else {
			texts = append(texts, string(part.Data))
		}
	}
	return texts
}

func TestEach(t *testing.T) {
	const usual, nested = "each: items as item", "each: [bs as b at i, b.spans as span at j]"
	for _, c := range []struct{ settings, data, want string }{
		{usual, `{"id":1,"items":[1,null,[2]]}`, `{"id":1,"item":1} {"id":1,"item":null} {"id":1,"item":[2]}`},
		{usual, `{"item":"old","items":[1]}`, `{"item":1}`},
		{usual, "{\n  \"items\": [\n    1\n  ],\n  \"id\": 1\n}", `{"id":1,"item":1}`},
		{usual, `{"items":[ ]}`, ``},
		{usual, `{"items":null}`, ``},
		{usual, `{"id":1}`, ``},
		{usual, `{"items":{}}`, `the field "items" of each is {}, which is not an array`},
		{usual + ", where: len(items) > 1", `{"items":[1,2]}`, `{"items":[1,2],"item":1} {"items":[1,2],"item":2}`},
		{"each: items as items", `{"items":[1,2]}`, `{"items":1} {"items":2}`},
		{"each: order.lines as line", `{"order":{"id":1,"lines":[1]}}`, `{"order":{"id":1},"line":1}`},
		{"each: order.lines as order", `{"order":{"lines":[1]},"id":1}`, `{"id":1,"order":1}`},
		{usual + " at i", `{"i":"old","items":["a","b"]}`, `{"item":"a","i":0} {"item":"b","i":1}`},
		{nested, `{"bs":[{"n":1,"spans":[1,2]},{"spans":[]},{},7,{"n":2,"spans":[3]}]}`,
			`{"b":{"n":1},"i":0,"span":1,"j":0} {"b":{"n":1},"i":0,"span":2,"j":1} {"b":{"n":2},"i":4,"span":3,"j":0}`},
		{nested, `{"bs":[{"spans":5},{"spans":[1]}]}`, `the field "b.spans" of each is 5, which is not an array {"b":{},"i":1,"span":1,"j":0}`},
		{nested + ", where: len(b.spans) > 0", `{"bs":[{"spans":[1]}]}`, `{"b":{"spans":[1]},"i":0,"span":1,"j":0}`},
		{"each: [grid as row, row as cell]", `{"grid":[[1,2],[3]]}`, `{"cell":1} {"cell":2} {"cell":3}`},
		{"each: [n as x, n as y]", `{"n":[1,2]}`, `{"x":1,"y":1} {"x":1,"y":2} {"x":2,"y":1} {"x":2,"y":2}`},
		{"each: [n as x, n as y, n as z]", `{"n":[` + strings.Repeat("1,", 110) + `1]}`,
			"the record has not been split by each: its parts would have over 256 MiB together, or it did not come through the router"},
		{usual, `{"pad":"` + strings.Repeat("x", 1<<16) + `","items":[` + strings.Repeat("1,", 1<<12) + `1]}`,
			"the record has not been split by each: its parts would have over 256 MiB together, or it did not come through the router"},
	} {
		reader := readerOf(t, "key: id\nsources: {a: {"+c.settings+"}, b: }")
		if got := strings.Join(parts(reader, c.data), " "); got != c.want {
			t.Errorf("%s, of %.80s:\n got %.200s\nwant %s", c.settings, c.data, got, c.want)
		}
	}
}

// The records have the members to cut in every place, among awkward names and spaces.
func TestEachAgreesWithEncodingJSON(t *testing.T) {
	random, reader := rand.New(rand.NewPCG(1, 2)), readerOf(t, "key: k\nsources: {a: {each: 'items as item'}, b: }")
	one := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	space := func() string { return one("", "", "", " ", "\t ", "", "", "", "", "", "", "\r") }
	value := func() string { return one(`1`, `"a,\"}"`, `"\\"`, `{"items":[0],"item":{}}`, `[ ]`, `null`, `"{"`) }
	decode := func(text string) (object map[string]any) {
		if err := json.Unmarshal([]byte(text), &object); err != nil {
			t.Fatalf("%s: %v", text, err)
		}
		return object
	}
	for range 2000 {
		members := []string{one(`"items"`, `"\u0069tems"`) + space() + ":" + space() + "[" + value() + space() + "," + space() + value() + "]"}
		for _, name := range []string{one(`"item"`, `"ite\u006d"`), `"\\"`, `"\"items\":"`, `""`} {
			if random.IntN(2) == 0 {
				members = slices.Insert(members, random.IntN(len(members)+1), name+space()+":"+space()+value())
			}
		}
		data := space() + "{" + space() + strings.Join(members, space()+","+space()) + space() + "}" + space()
		want, got := decode(data), parts(reader, data)
		elements := want["items"].([]any)
		delete(want, "items")
		for i, element := range elements {
			if want["item"] = element; len(got) != len(elements) || !reflect.DeepEqual(decode(got[i]), want) {
				t.Fatalf("%q gives %q", data, got)
			}
		}
	}
}

func TestTableKeepsItsFields(t *testing.T) {
	for _, c := range []struct{ settings, data, want string }{
		{"fields: [name, absent]", `{"name":null,"notes":1,"id":1.50}`, `{"id":1.50,"name":null}`},
		{"fields: [a.b, a.c.d, e.f]", `{"id":1,"a":{"b":1,"c":{"d":2,"x":3},"y":4},"e":5}`, `{"id":1,"a":{"b":1,"c":{"d":2}}}`},
		{"fields: [a.b]", `{"id":1,"a.b":1}`, `{"id":1,"a":{"b":1}}`},
		{"fields: [a.b, a]", `{"id":1,"a":{"b":1,"c":2}}`, `{"id":1,"a":{"b":1,"c":2}}`},
		{`fields: ['a\.b', 'say "hi"']`, `{"id":1,"a.b":1,"say \"hi\"":2}`, `{"id":1,"a.b":1,"say \"hi\"":2}`},
		{"fields: [name], compute: {name: upper(name), size: len(notes)}", `{"id":1,"name":"ann","notes":"abc"}`, `{"id":1,"name":"ANN","size":3}`},
		{"wait: 1s", `{"id":1, "notes":1}`, `{"id":1, "notes":1}`},
	} {
		reader := readerOf(t, fmt.Sprintf("sources: {a: }\ntables: {t: {key: id, by: 'a:id', %s}}", c.settings))
		reader.Read(&record.Record{Source: "t", Data: []byte(c.data)})
		kept := string(reader.Narrow())
		again, err := reader.NarrowAgain(1, &record.Record{Source: "t", Data: []byte(kept)}, false)
		if kept != c.want || string(again) != c.want || err != nil {
			t.Errorf("%s keeps %s of %s, and then %s (%v), want %s", c.settings, kept, c.data, again, err, c.want)
		}
	}
}
