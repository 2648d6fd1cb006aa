package decode

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"time"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

var byID = Options{Input: "source s", Fields: []string{"id", "name"}, Required: []string{"id"}}

// transcript reads a file named f to its end. Each line of the result is a
// record after its line number, a LineError, or "fatal" and what ended the file.
func transcript(r io.Reader, opts Options) []string {
	reader, err := NewReader("f", r, opts)
	if err != nil {
		return []string{"fatal " + err.Error()}
	}
	var lines []string
	for {
		rec, err := reader.Next()
		_, bad := errors.AsType[*LineError](err)
		switch {
		case err == nil:
			lines = append(lines, fmt.Sprintf("%d %s", rec.Line, rec.Data))
		case bad:
			lines = append(lines, err.Error())
		case errors.Is(err, io.EOF):
			return lines
		default:
			return append(lines, "fatal "+err.Error())
		}
	}
}

// expect checks a transcript against the start of each of its lines.
func expect(t *testing.T, got []string, want ...string) {
	t.Helper()
	same := len(got) == len(want)
	for i := 0; same && i < len(got); i++ {
		same = strings.HasPrefix(got[i], want[i])
	}
	if !same {
		t.Errorf("got\n%.2000s\nwant\n%.2000s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

type fileCase struct {
	name, file string
	want       []string
}

// runCases reads each file whole, and again as from the slowest of pipes.
func runCases(t *testing.T, opts Options, cases []fileCase) {
	t.Helper()
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			expect(t, transcript(strings.NewReader(c.file), opts), c.want...)
			expect(t, transcript(iotest.OneByteReader(strings.NewReader(c.file)), opts), c.want...)
			checkVouching(t, c.file, opts)
		})
	}
}

func lines(l ...string) []string { return l }

func encoded(e encoding.Encoding) func(string) string {
	return func(text string) string {
		out, err := e.NewEncoder().String(text)
		if err != nil {
			panic(err)
		}
		return out
	}
}

func gzipped(text string) string {
	var buf bytes.Buffer
	z := gzip.NewWriter(&buf)
	_, _ = io.WriteString(z, text)
	_ = z.Close()
	return buf.String()
}

func TestWaysToSave(t *testing.T) {
	utf16 := encoded(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM))
	ways := map[string]func(string) string{
		"clean":            func(s string) string { return s },
		"BOM":              func(s string) string { return bom + s },
		"CRLF":             strings.NewReplacer("\n", "\r\n").Replace,
		"CR":               strings.NewReplacer("\n", "\r").Replace,
		"no last line end": func(s string) string { return strings.TrimSuffix(s, "\n") },
		"Ctrl-Z":           func(s string) string { return s + "\x1A" },
		"UTF-16LE":         utf16,
		"UTF-16BE":         encoded(unicode.UTF16(unicode.BigEndian, unicode.UseBOM)),
		"gzip":             gzipped,
		"gzip of UTF-16":   func(s string) string { return gzipped(utf16(s)) },
	}
	want := lines(`2 {"id":"1","name":"a\nb"}`, `4 {"id":"2","name":"Zoë’s €"}`)
	for name, save := range ways {
		runCases(t, byID, []fileCase{
			{name + " CSV", save("id,name\n1,\"a\nb\"\n2,Zoë’s €\n"), want},
			{name + " JSON", save("\n" + want[0][2:] + "\n\n" + want[1][2:] + "\n"), want},
		})
	}
}

func TestOnlyUTF8GoesWithoutSaying(t *testing.T) {
	const refused = "this is not UTF-8: set `encoding` on source s, as in windows-1252 or utf-16le"
	wide := lines("fatal f: this is not UTF-8: if it is text, set `encoding` on source s, as in utf-16le")
	little, big := encoded(unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)), encoded(unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM))
	runCases(t, byID, []fileCase{
		{"in a row", "id\n1\n\xE9\n2\n", lines(`2 {"id":"1"}`, "fatal f:3: "+refused)},
		{"in the header", "id,cl\xE9\n1,2\n", lines("fatal f: " + refused)},
		{"in JSON", "{}\n{\"a\":\"\xE9\"}\n{}\n", lines("1 {}", "fatal f:2: "+refused)},
		{"behind a UTF-8 mark", bom + "id\n\xE9\n", lines("fatal f:2: " + refused)},
		{"UTF-16LE", little("id\n1\n"), wide},
		{"UTF-16LE, from an empty line", little("\n{}\n"), wide},
		{"UTF-16BE", big("{}\n"), wide},
		{"UTF-32", encoded(utf32.UTF32(utf32.LittleEndian, utf32.UseBOM))("id\n1\n"), lines("fatal f: this is UTF-32: save it as UTF-8")},
		{"NUL in a cell", "id\na\x00\n", lines(`2 {"id":"a\u0000"}`)},
	})
}

func TestNamedEncoding(t *testing.T) {
	cyrillic, shiftJIS := encoded(charmap.Windows1251), encoded(japanese.ShiftJIS)
	moscow := lines(`2 {"id":"1","город":"Москва"}`)
	const table = "id;город\n1;Москва\n"
	for name, cases := range map[string][]fileCase{
		"windows-1251": {
			{"CSV", cyrillic(table), moscow},
			{"JSON", cyrillic("\n" + moscow[0][2:]), moscow},
			{"gzip", gzipped(cyrillic(table)), moscow},
			{"UTF-8 mark wins", bom + table, moscow},
			{"UTF-16 mark wins", encoded(unicode.UTF16(unicode.BigEndian, unicode.UseBOM))(table), moscow},
		},
		// The second byte of 表 and ソ is a backslash, that of ポ a bar, and that of マ a closing brace.
		"shift_jis": {
			{"backslash in JSON", shiftJIS(`{"id":"表","name":"ソマ"}`), lines(`1 {"id":"表","name":"ソマ"}`)},
			{"separator in CSV", shiftJIS("id|ポ\nポスト|表\n"), lines(`2 {"id":"ポスト","ポ":"表"}`)},
			{"half a character", "id\n\x95\n1\n", lines("f:2: this line has bytes that are not in the source's `encoding`", `3 {"id":"1"}`)},
		},
		"utf-8":    {{"no fallback", "id\n\xE9\né\n", lines("f:2: this line has bytes", `3 {"id":"é"}`)}},
		"utf-16le": {{"unmarked", encoded(unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM))(table), moscow}},
		"latin1":   {{"no UTF-8 by accident", "id\nGru\xDF\x85\n", lines(`2 {"id":"Gruß…"}`)}},
		"klingon":  {{"unknown", table, lines(`fatal f: the encoding is "klingon": use the WHATWG name`)}},
	} {
		opts := byID
		opts.Encoding = name
		t.Run(name, func(t *testing.T) { runCases(t, opts, cases) })
	}
}

func TestFilesWithoutRecords(t *testing.T) {
	runCases(t, byID, []fileCase{
		{"empty", "", nil},
		{"blank", bom + " \r\n\n", nil},
		{"empty gzip", gzipped(""), nil},
		{"empty array", "[]", nil},
		{"only a header", "id,name", nil},
		{"xlsx", "PK\x03\x04\x14\x00\x06\x00", lines("fatal f: this is a spreadsheet (xlsx")},
		{"executable", "\x7FELF\x02\x01\x01\x00\x00\x00\x00\x00\x00", lines("fatal f: this is not UTF-8: if it is text")},
	})
}

func TestFailureIsNotAnEnd(t *testing.T) {
	for file, first := range map[string]string{
		"id,name\n1,a\n2,cut sh":    `2 {"id":"1","name":"a"}`,
		`{"id":1}` + "\n" + `{"id"`: `1 {"id":1}`,
	} {
		r := io.MultiReader(strings.NewReader(file), iotest.ErrReader(errors.New("disk on fire")))
		expect(t, transcript(r, byID), first, "fatal f: disk on fire")
	}
	whole := gzipped("id\n1\n")
	expect(t, transcript(strings.NewReader(whole[:len(whole)-4]), byID), `2 {"id":"1"}`, "fatal f: the gzip data is cut short")
}

func TestPipeIsNotWaitedFor(t *testing.T) {
	for _, arrived := range []string{
		"{}\n", "[{},", `[{"a":"é"},`, "id\né\n", "{\n}\r", "garbage\n{}\n", "id\n1\n", "id,name\r1,a\r", "Title\n\nid;x\n1;\"a\nb\"\n",
		encoded(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM))("id\tname\r\n1\ta\r\n"),
	} {
		r, w := io.Pipe()
		go func() { _, _ = io.WriteString(w, arrived) }()
		timer := time.AfterFunc(5*time.Second, func() { w.CloseWithError(errors.New("still waiting")) })
		reader, err := NewReader("stdin", r, byID)
		if err != nil {
			t.Fatalf("%q: %v", arrived, err)
		}
		if _, err = reader.Next(); strings.HasPrefix(arrived, "garbage") {
			_, err = reader.Next()
		}
		if !timer.Stop() || err != nil {
			t.Errorf("%q: no record before more input: %v", arrived, err)
		}
	}
}

func TestMaxRecord(t *testing.T) {
	const refused = "the record is longer than the limit of 8 MiB"
	long := strings.Repeat("x", maxWindow)
	for _, c := range []fileCase{
		{"line", `{"a":"` + long + "\"}\n{}", lines("f:1: "+refused, "2 {}")},
		{"element", `[{"a":"` + long + `","b":[{"c":1}]},{}]`, lines("f:1: "+refused, "1 {}")},
		{"row", "id\n\"" + long + "\"\n1", lines("f:2: "+refused, `3 {"id":"1"}`)},
		{"open quote", "id\n\"\n" + long + "\n1", lines("f:2: "+refused, "fatal f: the rest of the file is not read: line 2")},
		{"grown by escapes", "id\n1\n" + strings.Repeat(`\`, MaxRecord/2), lines("2 ", "f:3: "+refused)},
		{"at the limit", `{"a":"` + long[:MaxRecord-8] + "\"}\n{}", lines(`1 {"a":"xxx`, "2 {}")},
	} {
		t.Run(c.name, func(t *testing.T) { expect(t, transcript(strings.NewReader(c.file), byID), c.want...) })
	}
}

func FuzzReader(f *testing.F) {
	for _, seed := range []string{
		"id,n,b\n1,\"1,234.5\",yes\n\"a\"\"\r\nb\",-.5e3,\n", "sep=;\nTitle\n;ID;n;n2;\n1;2;1.234,5;\xE9",
		"{\"a\": [1, {\"b\":\"\\\"\"}]}\n{\"a\":\n7\n", "[\n  {\n    \"a\": 1\n  },\n  2\n]", "\xFF\xFEi\x00d\x00\n\x001\x00",
	} {
		f.Add([]byte(seed), true)
		f.Add([]byte(seed), false)
	}
	f.Fuzz(func(t *testing.T, file []byte, typed bool) {
		var opts Options
		if typed {
			opts = Options{Required: []string{"id"}, Types: map[string]string{"n": "number", "b": "bool"}}
		}
		checkVouching(t, string(file), opts)
		for _, line := range transcript(bytes.NewReader(file), opts) {
			if line[0] < '0' || line[0] > '9' {
				continue
			}
			_, data, _ := strings.Cut(line, " ")
			var compacted bytes.Buffer
			err := json.Compact(&compacted, []byte(data))
			if err != nil || compacted.String() != data || data[0] != '{' || !utf8.ValidString(data) {
				t.Fatalf("%q is not a compact object: %v", data, err)
			}
		}
	})
}

// endless repeats a text for ever.
type endless struct {
	text string
	at   int
}

func (e *endless) Read(p []byte) (int, error) {
	n := copy(p, e.text[e.at:])
	e.at = (e.at + n) % len(e.text)
	return n, nil
}

var streams = []struct{ name, head, record string }{
	{"JSONLines", "", `{"id":1234567,"name":"Ada Lovelace","amount":1234.50,"paid":true,"at":"2024-03-04T10:00:00Z"}` + "\n"},
	{"SpacedArray", "[", `{"id": 1234567, "name": "Ada Lovelace", "amount": 1234.50, "paid": true, "at": "2024-03-04T10:00:00Z"}, `},
	{"CSV", "id,name,amount,paid,at\n", "1234567,\"Lovelace, Ada\",1234.50,true,2024-03-04T10:00:00Z\r\n"},
}

func openEndless(tb testing.TB, head, record string) *Reader {
	tb.Helper()
	r, err := NewReader("f", io.MultiReader(strings.NewReader(head), &endless{text: strings.Repeat(record, 1000)}),
		Options{Required: []string{"id"}, Types: map[string]string{"id": "number", "amount": "number", "paid": "bool"}})
	if err != nil {
		tb.Fatal(err)
	}
	return r
}

func TestRecordsDoNotAllocate(t *testing.T) {
	for _, s := range streams {
		r := openEndless(t, s.head, s.record)
		allocs := testing.AllocsPerRun(5000, func() {
			if _, err := r.Next(); err != nil {
				t.Fatal(err)
			}
		})
		if allocs != 0 {
			t.Errorf("%s: %v allocations a record", s.name, allocs)
		}
	}
}

func BenchmarkNext(b *testing.B) {
	for _, s := range streams {
		b.Run(s.name, func(b *testing.B) {
			r := openEndless(b, s.head, s.record)
			b.SetBytes(int64(len(s.record)))
			b.ReportAllocs()
			for b.Loop() {
				if _, err := r.Next(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
