package decode

import (
	"strings"
	"testing"
)

func TestSeparatorsInNames(t *testing.T) {
	opts := Options{Required: []string{"order_id"}, Fields: []string{"id", "v12", "a_b_c"}}
	one := lines(`2 {"order_id":"1"}`)
	runCases(t, opts, []fileCase{
		{"space", "Order Id\n1", one},
		{"hyphen", "order-id\n1", one},
		{"dot", "Order.ID\n1", one},
		{"none", "OrderId\n1", one},
		{"other fields", "order_id,A B C\n1,2", lines(`2 {"order_id":"1","a_b_c":"2"}`)},
		{"closer name wins", "Order Id,ORDER_ID\n1,2", lines(`2 {"Order Id":"1","order_id":"2"}`)},
		{"closer row wins", "Order Id,id\norder_id,x\n1,2", lines(`3 {"order_id":"1","x":"2"}`)},
		{"not between words", "order_id,_id,v1.2\n1,2,3", lines(`2 {"order_id":"1","_id":"2","v1.2":"3"}`)},
		{"two for the key", "Order Id,order-id\n1,2", lines(`fatal f: both "Order Id" and "order-id" could be the column "order_id": in the join file, spell it`)},
		{"two for another field", "order_id,abc,a-bc\n1,2,3", lines(`2 {"order_id":"1","abc":"2","a-bc":"3"}`)},
	})
}

func TestCommentedHeaders(t *testing.T) {
	const (
		zeek = "#separator \\x09\n#set_separator\t,\n#path\tconn\n#fields\tts\tuid\n#types\ttime\tstring\n"
		row  = `{"ts":"1.5","uid":"C1"}`
	)
	runCases(t, Options{Required: []string{"uid", "ts"}}, []fileCase{
		{"Zeek", zeek + "1.5\tC1\n#close\t2024-03-04\n", lines("6 " + row)},
		{"two logs", zeek + "1.5\tC1\n" + zeek + "1.5\tC1\n", lines("6 "+row, "12 "+row)},
		{"no rows", zeek + "#close\t2024-03-04\n", nil},
		{"other columns", zeek + "1.5\tC1\n#fields\tuid\tts\nC1\t1.5\n", lines("6 "+row, "fatal f: the rest of the file is not read: line 7 names other columns")},
		{"no key", "#fields\tts\tid\n1\t2\n", lines(`fatal f: there is no column "uid"; the columns found are "ts", "id"`)},
		{"W3C", "#Version: 1.0\n#Fields: ts uid\n1.5 C1\n", lines("3 " + row)},
		{"W3C with tabs", "#Fields: ts uid\n1.5\tC1\n", lines("2 " + row)},
		{"NumPy", "# made today\n# ts,uid\n# seconds, text\n1.5,C1\n#end\n", lines("4 " + row)},
		{"a cell that starts with #", "#ts,uid\n#7,C1\n", lines(`2 {"ts":"#7","uid":"C1"}`)},
		{"a comment above the header", "#Fields: ts uid\nuid,ts\nC1,1.5\n", lines(`3 {"uid":"C1","ts":"1.5"}`)},
		{"a name that starts with #", "#,ts,uid\n# 1,1.5,C1\n", lines(`2 {"#":"# 1","ts":"1.5","uid":"C1"}`)},
	})
	expect(t, transcript(strings.NewReader("# ts,uid\n{}\n"), Options{Required: []string{"ts"}}), "f:1: not a JSON object", "2 {}")
}

func TestColumns(t *testing.T) {
	const ann = `{"id":"1","name":"Ann"}`
	runCases(t, byID, []fileCase{{"not set", "1,Ann\n2,Bob\n", lines(
		"fatal f: there is no column \"id\"; the columns found are \"1\", \"Ann\": name one of them in the source's `key` or `time` or, if the file has no header, list its columns in `columns`")}})

	opts := byID
	opts.Columns = []string{"ID", "name"}
	runCases(t, opts, []fileCase{
		{"commas", "1,Ann\n1,Ann", lines("1 "+ann, "2 "+ann)},
		{"semicolons", bom + "\r\n;\r\n1;Ann;\r\n", lines("3 " + ann)},
		{"tabs", "1\tAnn, Bob", lines(`1 {"id":"1","name":"Ann, Bob"}`)},
		{"spaces", "1 \"Ann\"", lines("1 " + ann)},
		{"sep line", "sep=:\n1:Ann", lines("2 " + ann)},
		{"comments", "# people, all\n#7,Bob\n#end", lines(`2 {"id":"#7","name":"Bob"}`)},
		{"a header after all", "Name,Id\nAnn,1", lines(`2 {"name":"Ann","id":"1"}`)},
		{"JSON", `{"id":1}`, lines(`1 {"id":1}`)},
		{"JSON array", `[{"id":1}]`, lines(`1 {"id":1}`)},
		{"empty", "", nil},
		{"a short row", "1,Ann\n2\n", lines("1 "+ann, "f:2: the row that starts \"2\" has 1 cells but `columns` has 2")},
		{"too few names", "1,Ann,7\n", lines("fatal f: `columns` has 2 names, but the first row, \"1,Ann,7\", has 3 cells")},
		{"two separators", "1;2,5\n", lines("fatal f: the rows have 2 cells both between ';' and between ',': start the file with a line such as sep=;")},
	})
	opts.Decimal = ","
	runCases(t, opts, []fileCase{{"decimal commas", "1;2,5\n", lines(`1 {"id":"1","name":"2,5"}`)}})
	opts.Columns = []string{"nr", "name"}
	runCases(t, opts, []fileCase{{"no key", "1,Ann\n", lines("fatal f: there is no column \"id\" in `columns`")}})
}

func TestEscape(t *testing.T) {
	for cell, want := range map[string]string{
		`"say \"hi\""`: `"say \"hi\""`,
		`"5\""`:        `"5\""`,
		`"a\",b"`:      `"a\",b"`,
	} {
		file, opts := "id,name\n1,"+cell+"\n", byID
		if got := transcript(strings.NewReader(file), opts); len(got) != 1 || !strings.Contains(got[0], "set `escape: backslash`") {
			t.Errorf("%s without escape gave %q", cell, got)
		}
		opts.Backslash = true
		runCases(t, opts, []fileCase{{cell, file, lines(`2 {"id":"1","name":` + want + "}")}})
	}
	opts := byID
	opts.Backslash = true
	runCases(t, opts, []fileCase{
		{"backslashes", "id,name\n\\N,\"a\\\\\\b\\\\\"", lines(`2 {"id":"\\N","name":"a\\\\b\\"}`)},
		{"doubled too", "id,name\n\"\",\"\\\"\"\"\"", lines(`2 {"id":null,"name":"\"\""}`)},
		{"in the header", "id,\"5\\\"\"\n1,2", lines(`2 {"id":"1","5\"":"2"}`)},
		{"not meant", "id,name\n1,\"C:\\\"", lines("f:2: a cell's opening quote is never closed; if \\\" is a backslash at a cell's end, remove the source's `escape`")},
	})
}
