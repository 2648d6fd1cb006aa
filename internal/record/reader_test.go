package record_test

import (
	"bytes"
	"encoding/json"
	"math"
	"math/big"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/jetjoin/jetjoin/internal/joinfile"
	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/operator/match"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/spec"
)

func parse(t rapid.TB, file string) *spec.Spec {
	t.Helper()
	join, err := joinfile.Parse([]byte(file))
	if err != nil {
		t.Fatal(err)
	}
	return join
}

func newReader(t rapid.TB, file string) *record.Reader {
	t.Helper()
	reader, err := record.NewReader(parse(t, file))
	if err != nil {
		t.Fatal(err)
	}
	return reader
}

func TestReaderFindsTheShard(t *testing.T) {
	reader := newReader(t, "name: x\nkey: [region, id]\nsources: {a: , b: }")
	found := reader.Read(&record.Record{Source: "b", Data: []byte(`{"id":4.2e1,"region":"eu"}`)})
	if !slices.Equal(found.Key(), []string{"eu", "42"}) || found.Shard != 1 {
		t.Errorf(`got key %q on shard %d, want ["eu" "42"] on 1`, found.Key(), found.Shard)
	}
	const emptyKeyShard = 5
	if found = reader.Read(&record.Record{Source: "b", Data: []byte(`{"region":"eu"}`)}); found.Key() != nil || found.Shard != emptyKeyShard {
		t.Errorf("half a key gave key %q on shard %d, want none on %d", found.Key(), found.Shard, emptyKeyShard)
	}
}

func TestReaderNamesFieldsUsedAndUnseen(t *testing.T) {
	reader := newReader(t, `name: x
key: id
sources: {a: {fields: [id, price, spare], time: at}, b: {time: $time}}
select: [price, b:paid, b:refund, $subject.1]`)
	used, needed := reader.Fields(0)
	if !slices.Equal(used, []string{"id", "at", "price", "spare"}) || !slices.Equal(needed, []string{"id", "at"}) {
		t.Errorf("uses %q and needs %q", used, needed)
	}
	reader.Read(&record.Record{Source: "b", Data: []byte(`{"id":1,"paid":null,"price":2}`)})
	if got, want := reader.Unseen(), []string{"price", "refund"}; !slices.Equal(got, want) {
		t.Errorf("unseen: got %q, want %q", got, want)
	}
}

type object = map[string]json.RawMessage

// FuzzRecord holds the scanner against encoding/json: they accept the same
// records, and find the same key and selected values.
func FuzzRecord(f *testing.F) {
	for _, seed := range []string{
		`{"id":1,"x":{"y":[1,{"z":null}]}}`, "\t{ \"id\" : \"\\u00e9\\n\" ,\r\n \"x.y\" :\t[ 1,\n2 ] }\n", `{ "id" :  true , "x" : { "y" : 1 } }`,
		`{"\u0069d":-1.50e+2,"id":"\ud83d\ude00"}`, `{"id":"\ud800"}`, `{"\ud800":1,"id":1}`, `{"x":{"y":1},"x":2,"id":1}`, `{"id":1,}`, `{"id":1}}`,
		`{"id":1} 1`, `{"id":1}"`, `{"id":1} -`, `{"id":1.}`, `{"id":tru}`, "{\"id\":\"\xff\"}", "{\"id\":\"a\tb\"}", "{\"a\tb\":1}", `{"id":"\x"}`, `null`, `{`, ``,
	} {
		f.Add([]byte(seed))
	}
	const file = "name: x\nshards: 1\nkey: id\nsources: {a: , b: {optional: true}}\nselect: [a:*, a:x.y]"
	join := parse(f, file)
	f.Fuzz(func(t *testing.T, data []byte) {
		var row []byte
		var key []string
		var refusal string
		core, err := match.New(join, 0, func(o *operator.Outcome) bool {
			if key, refusal = o.Key(), o.Detail; o.Kind == operator.Row {
				row, _ = o.AppendRow(nil, math.MaxInt)
			}
			return true
		})
		if err != nil {
			t.Fatal(err)
		}
		core.Add(&record.Record{Source: "a", Data: data})
		core.End()

		var record, inner, got object
		valid := json.Unmarshal(data, &record) == nil && record != nil && utf8.Valid(data)
		overLimit := len(data) > 200 && strings.Contains(refusal, "levels deep") || strings.Contains(refusal, "the limit of")
		if valid != (row != nil) && (!valid || !overLimit) {
			t.Fatalf("encoding/json finds it valid: %t; row %s, refusal %q", valid, row, refusal)
		}
		if row == nil {
			return
		}
		if err := json.Unmarshal(row, &got); err != nil || bytes.ContainsAny(row, "\r\n") {
			t.Fatalf("the row %q is not one line of JSON: %v", row, err)
		}
		selected := record["x.y"]
		if selected == nil && json.Unmarshal(record["x"], &inner) == nil {
			selected = inner["y"]
		}
		if compact(got["a"]) != compact(data) || compact(got["x.y"]) != compact(selected) {
			t.Fatalf("the row is %s, and x.y should be %s", row, selected)
		}
		if want := keyOf(record["id"]); !reflect.DeepEqual(key, want) {
			t.Fatalf("got key %q, want %q", key, want)
		}
	})
}

func compact(value []byte) string {
	var out bytes.Buffer
	if json.Compact(&out, value) != nil {
		return "null"
	}
	return out.String()
}

func keyOf(value json.RawMessage) []string {
	var text string
	switch {
	case jsonNumber.Match(value):
		text = plainDecimal(string(value))
	case string(value) == "true" || string(value) == "false":
		text = string(value)
	case json.Unmarshal(value, &text) != nil || text == "":
		return nil
	}
	return []string{text}
}

var jsonNumber = regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?$`)

// plainDecimal returns "" for a number too large or small to write out.
func plainDecimal(number string) string {
	mantissa, exponent, _ := strings.Cut(strings.ToLower(number), "e")
	if strings.Trim(mantissa, "-0.") == "" {
		return "0"
	}
	if len(strings.TrimLeft(exponent, "+-0")) > 3 {
		return ""
	}
	exact, _ := new(big.Rat).SetString(number)
	digits, _ := exact.FloatPrec()
	return exact.FloatString(digits)
}

// FuzzNumber holds the keys of numbers against math/big.
func FuzzNumber(f *testing.F) {
	for _, seed := range []string{
		"0", "-0", "-0.0e7", "0e999999999", "5.0", "100", "1.50", "-0.001", "12.345e2", "12345E-7", "1e+2", "228930314431312345",
		"1e255", "-1e255", "1e-254", "1e-255", "1e999999999", "1e-99999999999999999999", "1e00000000000000000002",
	} {
		f.Add(seed)
	}
	reader := newReader(f, "name: x\nkey: id\nsources: {a: , b: }")
	f.Fuzz(func(t *testing.T, number string) {
		if !jsonNumber.MatchString(number) {
			t.Skip()
		}
		found := reader.Read(&record.Record{Source: "a", Data: []byte(`{"id":` + number + `}`)})
		want := plainDecimal(number)
		if tooLong := want == "" || max(len(want), len(number)) > 256; tooLong != (found.Reason == record.Invalid) {
			t.Fatalf("%s is %q in plain form, and the refusal is %q", number, want, found.Detail)
		} else if !tooLong && !slices.Equal(found.Key(), []string{want}) {
			t.Fatalf("%s: got key %q, want %q", number, found.Key(), want)
		}
	})
}
