package shard

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// build returns the messages of a row for each key, and whether each row fitted.
func build(t *testing.T, output string, maxMessage int, keys ...string) (_ []*nats.Msg, fitted []bool) {
	var b *partBuilder
	var records []string
	for _, key := range keys {
		records = append(records, fmt.Sprintf(`{"k":%q}`, key))
	}
	joinPairs(t, "output: {"+output+"}", func(join *spec.Spec, o *operator.Outcome) {
		b = cmp.Or(b, new(newPartBuilder(join, 0, maxMessage)))
		_, fits := b.addRow(o)
		fitted = append(fitted, fits)
	}, records...)
	return b.take().messages, fitted
}

func TestPackThatIsForwardedSinglyHasItsRowsHeaders(t *testing.T) {
	for want, keys := range map[string][]string{
		`{"k":"a;"} map[Join-Key:[a%3B] Join-Row:[1 0] traceparent:[a]]`:                                                                                    {"a;"},
		"{\"k\":\"a;\"}\n{\"k\":\"b\"}\n map[Content-Type:[application/x-ndjson] Join-Keys:[a%3B;b] Join-Row:[1 0 0] Join-Singly:[true] Join-Traces:[a;a]]": {"a;", "b"},
	} {
		messages, _ := build(t, "subject: rows", 1000, keys...)
		if got := fmt.Sprintf("%s %v", messages[0].Data, messages[0].Header); got != want || len(messages) != 1 {
			t.Errorf("got %q and %d more, want %q", got, len(messages)-1, want)
		}
	}
}

func TestPackingMakesNoRowTooLarge(t *testing.T) {
	const maxMessage = 1200
	var keys []string
	for size := range 600 {
		keys = append(keys, strings.Repeat("x", size+1))
	}
	for _, subject := range []string{"rows", "'$KV.B.{k}'"} {
		_, want := build(t, "pack: 1, subject: "+subject, maxMessage, keys...)
		messages, fitted := build(t, "subject: "+subject, maxMessage, keys...)
		if !slices.Equal(fitted, want) || !want[0] || want[len(want)-1] {
			t.Errorf("%s: the first row that is too large is %d, and with pack: 1 it is %d", subject, slices.Index(fitted, false), slices.Index(want, false))
		}
		for _, msg := range messages {
			if size := msg.Size() - len(msg.Subject); size > maxMessage-natsx.BatchOverhead {
				t.Fatalf("%s: a message has %d bytes", subject, size)
			}
		}
	}
}

func TestLongKeysKeepWithinTheLimitOfHeaders(t *testing.T) {
	var keys []string
	for n := range 200 {
		keys = append(keys, fmt.Sprint(n, strings.Repeat(" ", 300)))
	}
	messages, _ := build(t, "subject: rows", 1<<20, keys...)
	for _, msg := range messages {
		if size := msg.Size() - len(msg.Data); size >= 64<<10 || len(messages) > 10 {
			t.Fatalf("one of %d messages has %d bytes of headers", len(messages), size)
		}
	}
}
