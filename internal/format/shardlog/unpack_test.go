package shardlog_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/version"
)

func split(t *testing.T, rules version.Number, h header, data string) (records []string) {
	t.Helper()
	err := (&shardlog.Decoder{Rules: rules, Driven: true}).Decode(entry(fromProducer, h, data), func(e *shardlog.Event) {
		if int(e.Record.Index) != len(records) {
			t.Errorf("record %d has index %d", len(records), e.Record.Index)
		}
		records = append(records, string(e.Record.Data))
	})
	if err != nil {
		t.Fatal(err)
	}
	return records
}

func TestSecondSplitsUnderAnyContentType(t *testing.T) {
	const one, two, pretty = `{"id":1}`, `{"id":2}`, "{\n  \"id\": 1,\n  \"in\": [\n{\"id\":2}\n  ]\n}\n"
	for data, want := range map[string][]string{
		one:                                      {one},
		"\ufeff" + one:                           {one},
		one + "\n" + two + "\n":                  {one, two},
		"\ufeff" + one + "\r\n\r\n" + two:        {one, two},
		"[" + one + "," + two + "]":              {one, two},
		"\ufeff[\n " + one + ",\n" + two + "\n]": {one, two},
		"[" + one + ", 7, [" + two + "]]":        {one, "7", "[" + two + "]"},
		"[]":                                     nil,
		"[1,2]":                                  {"[1,2]"},
		"[" + one + ",":                          {"[" + one + ","},
		pretty:                                   {pretty},
		"{\"a\":{}\n,\"id\":1}":                  {"{\"a\":{}\n,\"id\":1}"},
		one + "\noops\n" + two:                   {one, "oops", two},
		"{\"id\":\n" + one + "\n" + two:          {`{"id":`, one, two},
		"[INFO] up\n" + one:                      {"[INFO] up", one},
	} {
		for _, h := range []header{nil, {"Content-Type": {"application/jsonl"}}, {"Content-Type": {"application/ndjson"}}, {"Content-Type": {shardlog.Packed}}} {
			if got := split(t, version.Second, h, data); !slices.Equal(got, want) {
				t.Errorf("%q with %v: got %q, want %q", data, h, got, want)
			}
		}
		if got := split(t, version.First, nil, data); !slices.Equal(got, []string{data}) {
			t.Errorf("the first rules made %q of %q", got, data)
		}
	}
}

func TestBrokenValueStaysWhole(t *testing.T) {
	for _, data := range []string{
		"", "{\n  \"in\": [\n    {\"id\":2}\n  ", "[\n{\"id\":1},\n{\"id\":2}\n", "not\nJSON", strings.Repeat("[", 1<<20),
	} {
		if got := split(t, version.Second, nil, data); !slices.Equal(got, []string{data}) {
			t.Errorf("%.40q gave %d records", data, len(got))
		}
	}
}

func TestCommonMessagesSplitWithoutAllocating(t *testing.T) {
	decoder := shardlog.Decoder{Rules: version.Second}
	for _, e := range []*shardlog.Entry{
		entry(fromProducer, nil, `{"id":1}`),
		entry(fromProducer, header{"Content-Type": {shardlog.Packed}, "Nats-Msg-Id": {"jj-1"}}, "{\"id\":1}\n{\"id\":2}"),
	} {
		if n := testing.AllocsPerRun(100, func() { _ = decoder.Decode(e, func(*shardlog.Event) {}) }); n > 0 {
			t.Errorf("%q took %v allocations", e.Data, n)
		}
	}
}
