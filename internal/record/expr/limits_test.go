package expr_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/jetjoin/jetjoin/internal/record/expr"
)

func array(element string, n int) expr.Binding {
	return fixed(expr.JSON([]byte("[" + strings.Repeat(element+",", n-1) + element + "]")))
}

// large has values of about a megabyte, and a few small ones to multiply.
func large() scope {
	return scope{
		"payments": collected(slices.Repeat([]string{`{"id":"p-1","amount":19.99}`}, 100_000)...),
		"items":    array(`{"sku":"ABC-123","qty":2,"price":19.99}`, 25_000),
		"zeros":    array("0", 3000),
		"body":     fixed(expr.Text([]byte(strings.Repeat("Some text. ", 100_000)))),
		"quoted":   fixed(expr.Text([]byte(`"` + strings.Repeat("a", 100_000) + `"`))),
		"deep":     fixed(expr.Text([]byte(strings.Repeat("[", 2000) + strings.Repeat("]", 2000)))),
		"word":     fixed(expr.Text([]byte(strings.Repeat("a", 1000)))),
	}
}

func TestLimitsAllowPassesOverLargeValues(t *testing.T) {
	t.Parallel()
	s := large()
	cases(t, `
		sum(payments, .amount)                                      ⇒ 1999000
		round(sum(payments, .amount / 3))                           ⇒ 666333
		count(payments, .amount == max(map(payments, .amount)))     ⇒ 100000
		len(filter(payments, upper(.id) startsWith "P"))            ⇒ 100000
		sum(filter(items, .qty > 1), round(.price / 3, 2) * .qty)   ⇒ 333000
		len(split(replace(lower(trim(body)), "some", "any"), " "))  ⇒ 200000
		len(sortBy(payments, .id)) + len(distinct(payments, .id))   ⇒ 100001
		len(fromJSON(string(items)))                                ⇒ 25000
		body matches "[0-9]{3}-[a-z]+@"                             ⇒ false
	`, func(text, want string) {
		if got := outcome(text, s); got != want {
			t.Errorf("%s: got %.200s, want %s", text, got, want)
		}
	})
}

func TestNoValueMakesAnExpressionRunLongOrBig(t *testing.T) {
	t.Parallel()
	s := large()
	cases(t, `
		map(zeros, map(zeros, map(zeros, #)))           ⇒ it makes more than
		string(map(zeros, map(zeros, map(zeros, #))))   ⇒ it makes more than
		{a: map(zeros, body)}                           ⇒ it makes more than
		map(zeros, zeros) == map(zeros, zeros)          ⇒ it takes more than
		count(zeros, # + 1 in zeros)                    ⇒ it takes more than
		count(zeros, body contains string(#))           ⇒ it takes more than
		count(zeros, items[#] == nil)                   ⇒ it takes more than
		replace(replace(word, "a", word), "a", word)    ⇒ it makes more than
		join(zeros, body)                               ⇒ it makes more than
		join(map(zeros, body))                          ⇒ it makes more than
		map(zeros, split(word + string(#), ""))         ⇒ it makes more than
		body matches "(.?){400}x"                       ⇒ it takes more than
		distinct([map(zeros, body)])                    ⇒ it makes more than
		sortBy(zeros, body + string(#))                 ⇒ it makes more than
		count(zeros, len(reverse(take(zeros, # + 3000))) == 0) ⇒ it takes more than
		count(zeros, fromJSON([quoted][#]) == nil)      ⇒ it takes more than
		fromJSON(deep)                                  ⇒ the JSON in
		trim(body, body)                                ⇒ it takes more than
		body contains body                              ⇒ it takes more than
	`, func(text, want string) {
		if got := outcome(text, s); !strings.HasPrefix(got, "fails: "+want) {
			t.Errorf("%s: got %.200s, want %s", text, got, want)
		}
	})
}

// A replay must fail on just the records that failed before.
func TestWhereTheWorkEndsIsFixed(t *testing.T) {
	t.Parallel()
	const most = 1334
	for n, want := range map[int]string{most: "0", most + 1: "fails: it takes more than the 32170944 units of work that are allowed for 5342 bytes of values"} {
		if got := outcome("count(zeros, # + 1 in zeros)", scope{"zeros": array("0", n)}); got != want {
			t.Errorf("%d zeros: got %s, want %s", n, got, want)
		}
	}
}

func TestLimitsOfTheText(t *testing.T) {
	t.Parallel()
	nested := func(open, end string, n int) string { return strings.Repeat(open, n) + "1" + strings.Repeat(end, n) }
	const deep = "refused: the expression is more than 100 levels deep"
	for text, want := range map[string]string{
		"1" + strings.Repeat(" ", 8191): "1",
		"1" + strings.Repeat(" ", 8192): "refused: the expression has 8193 bytes",
		nested("(", ")", 100):           "1",
		nested("(", ")", 101):           deep,
		nested("1+", "", 99):            "100",
		nested("1+", "", 100):           deep,
		nested("-", "", 8000):           deep,
		"a" + strings.Repeat(".a", 100): deep,
		nested("1<", "", 90):            "refused: comparisons do not chain",
		strings.Repeat("9", 256):        strings.Repeat("9", 256),
		strings.Repeat("9", 257):        "refused: the number",
		strings.Repeat("replace(", 9) + `"a"` + strings.Repeat(`, "a", "`+strings.Repeat("a", 400)+`")`, 9): "refused: it ",
		"":         "refused: the expression is empty",
		"\"\xff\"": "refused: the expression is not UTF-8",
	} {
		if got := outcome(text, scope{}); !strings.HasPrefix(got, want) {
			t.Errorf("%.40s: got %.200s, want %s", text, got, want)
		}
	}
}
