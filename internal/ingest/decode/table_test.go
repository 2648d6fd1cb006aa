package decode

import (
	"strings"
	"testing"
)

func TestHeaders(t *testing.T) {
	const ann = `{"id":"1","name":"Ann"}`
	runCases(t, byID, []fileCase{
		{"semicolons", "id;name\n1;Ann", lines("2 " + ann)},
		{"tabs", "id\tname\n1\tAnn", lines("2 " + ann)},
		{"bars", "id | name\n1 | Ann", lines("2 " + ann)},
		{"sep line", "sep=:\nid:name\n1:Ann", lines("3 " + ann)},
		{"quoted", "\"id\";\"name\"\n\"1\"; \"Ann\"", lines("2 " + ann)},
		{"case and spaces", " ID ,\"Name\u00A0\"\n1,Ann", lines("2 " + ann)},
		{"titles", "[2024] People, by \"age\n\n;\nid;name\n1;Ann", lines("5 " + ann)},
		{"title that names the key", "ID,77\nid,name\n1,Ann", lines("3 " + ann)},
		{"trailing separators", "id,name,\n1,Ann,\n1,Ann\n1,Ann,,", lines("2 "+ann, "3 "+ann, "4 "+ann)},
		{"empty rows", "id,name\n\n,\n  \n1,Ann\n,,,\n", lines("5 " + ann)},
		{"header again", "id,name\n1,Ann\n" + bom + "id,name\n1,Ann", lines("2 "+ann, "4 "+ann)},
		{"commas in names", "id;a, b, c\n1;2", lines(`2 {"id":"1","a, b, c":"2"}`)},
		{"wrapped name", "\"unit\r\nprice\",id\r\n2,1", lines(`3 {"unit\nprice":"2","id":"1"}`)},
		{"exact name wins", "ID,id\n1,2", lines(`2 {"ID":"1","id":"2"}`)},
		{"empty and repeated names", ",id,x,x\n0,1,2,3", lines(`2 {"column_1":"0","id":"1","x":"2","x_4":"3"}`)},
		{"repeated key", "Id,ID\n1,2", lines(`fatal f: columns 1 and 2 are both named "id"`)},
		{"no key", "Title\nnr;age\n1;2", lines(`fatal f: there is no column "id"; the columns found are "nr", "age"`)},
	})
	runCases(t, Options{}, []fileCase{
		{"no names known", "People\nid;name\n1;Ann\n", lines("3 " + ann)},
		{"nor for JSON", "a,b\n{}\n", lines("f:1: not a JSON object", "2 {}")},
	})
	runCases(t, Options{Required: []string{"clé", "a.b"}}, []fileCase{
		{"capitals", "CLÉ,A.B\n1,2", lines(`2 {"clé":"1","a.b":"2"}`)},
		{"decomposed name", "cle\u0301,a.b\n1,2", lines(`2 {"clé":"1","a.b":"2"}`)},
	})
}

func TestRows(t *testing.T) {
	opts := byID
	opts.Nulls = []string{"NA"}
	const last = `3 {"id":"2","name":"b"}`
	runCases(t, opts, []fileCase{
		{"nulls", "id,name\n007,\nNA,\"\"", lines(`2 {"id":"007","name":null}`, `3 {"id":null,"name":null}`)},
		{"escapes", "id,name\n5\" \\,\" \"\"a\"\",\t\"", lines(`2 {"id":"5\" \\","name":" \"a\",\t"}`)},
		{"JSON in a cell", "id,name\n1,\"\n{}\"", lines(`2 {"id":"1","name":"\n{}"}`)},
		{"TSV without quoting", "id\tname\n\t\"Big\" Jim", lines(`2 {"id":null,"name":"\"Big\" Jim"}`)},
		{"totals", "id,name\nTotal,a\nTotal,\n,\n", lines(`2 {"id":"Total","name":"a"}`, "f:3: the last row holds totals")},
		{"short", "id,name\n1\n2,b", lines(`f:2: the row that starts "1" has only 1 of the header's 2 cells`, last)},
		{"long", "id,name\n1,a,b\n2,b", lines("f:2: the row has 3 cells but the header has 2", last)},
		{"open quote", "id,name\n1,\"a\n2,b", lines("f:2: a cell's opening quote is never closed", last)},
		{"stray quote", "id,name\n1,\"a\n2,\"b\"", lines("f:2: a quoted cell does not end", last)},
	})
}

func TestTypes(t *testing.T) {
	const (
		ambiguous = "is ambiguous"
		refused   = "is not a number"
	)
	for _, c := range []struct{ kind, separator, decimal, cells, want string }{
		{"number", ",", "", "0|-0.10|+7|007|.5|5.|1E+05|−3| 4 ", "0|-0.10|7|7|0.5|5|1E+05|-3|4"},
		{"number", ",", "", "12345678901234567890.123456789012345678900", "12345678901234567890.123456789012345678900"},
		{"number", ",", "", "1.234", "1.234"},
		{"number", "\t", "", "1.234", "1.234"},
		{"number", ",", "", "1,234", ambiguous},
		{"number", ";", "", "1,234|1.234|5", ambiguous + "|" + ambiguous + "|5"},
		{"number", ";", "", "1,234|1.234|0,125", "1.234|1234|0.125"},
		{"number", ",", "", "1,234|1,234,567.5|12,34,567|1'000", "1234|1234567.5|1234567|1000"},
		{"number", ";", "", "1.234,5|1\u00A0234,5|1 234|1,5e3", "1234.5|1234.5|1234|1.5e3"},
		{"number", ";", "", "1,5|1.5|1.234", "1.5|1.5|" + ambiguous},
		{"number", ";", ",", "1,234|1.234|1.5", "1.234|1234|" + refused + " with `decimal: \",\"`"},
		{"number", ";", ".", "1,234|1.234", "1234|1.234"},
		{"number", ",", "", "NaN|-|.|1e|1.2.3|12 34|$5|(5)|5-|0x1F", strings.Repeat(refused+"|", 9) + refused},
		{"bool", ",", "", "TRUE|false|Yes|n|1|0|WAHR|2", "true|false|true|false|true|false|true|is not true or false"},
	} {
		endRow := `"` + c.separator + "\n"
		file := "v" + c.separator + "x\n\"" + strings.ReplaceAll(c.cells, "|", endRow+`"`) + endRow
		got := transcript(strings.NewReader(file), Options{Types: map[string]string{"v": c.kind}, Decimal: c.decimal})
		for i, want := range strings.Split(c.want, "|") {
			if !strings.HasPrefix(want, "is ") {
				want = `{"v":` + want + ","
			}
			if i >= len(got) || !strings.Contains(got[i], want) {
				t.Errorf("%q, row %d: want %s in %q", c.cells, i+1, want, got)
			}
		}
	}
}

func TestAmbiguousKeysNeedAType(t *testing.T) {
	read := func(cell, kind string) []string {
		return transcript(strings.NewReader("id\tv\n7\t1.0\n"+cell+"\t\n8\t\n"), Options{Input: "source s", Keys: []string{"id"}, Types: map[string]string{"id": kind}})
	}
	for cell, kind := range map[string]string{
		"1.0": "number", "-20.00": "number", "1.50": "number", "1,0": "number", "1,234": "number", "1.2E+11": "number", "1e+06": "number",
		"1e3": "number", "-2.5E10": "number", "1e-3": "number", "1,5": "number", "True": "bool", "FALSE": "bool",
	} {
		expect(t, read(cell, ""), `2 {"id":"7","v":"1.0"}`,
			`fatal f:3: column "id": the key "`+cell+`" may be a `+kind+" or text, which join different records: set `types: {id: "+kind+"}` or `types: {id: text}` on source s")
		expect(t, read(cell, "text"), "2 ", `3 {"id":"`+cell+`"`, "4 ")
	}
	expect(t, read("1.0", "number"), "2 ", `3 {"id":1.0,`, "4 ")
	for _, cell := range []string{"10", "007", "1.5", "true", "+4670", "10.0.0.10", "12345e67", "1e234567", "v1.0", "1,2,3"} {
		expect(t, read(cell, ""), "2 ", `3 {"id":"`+cell+`"`, "4 ")
	}
}

func TestDecimalMarkIsLookedForFarAhead(t *testing.T) {
	got := transcript(strings.NewReader("v;x\n1,234;\n"+strings.Repeat("1000000;\n", 5000)+"1,5;\n"), Options{Types: map[string]string{"v": "number"}})
	expect(t, got[:1], `2 {"v":1.234,`)
}

func TestLateDecimalCommaIsReported(t *testing.T) {
	got := transcript(strings.NewReader("v\tx\n1.234\t\n"+strings.Repeat("1000000\t\n", minWindow/8)+"1,5\t\n"),
		Options{Types: map[string]string{"v": "number"}})
	if last := got[len(got)-1]; !strings.Contains(last, `earlier numbers were read with ".": set the source's`) {
		t.Errorf("got %s", last)
	}
}
