package expr_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/jetjoin/jetjoin/internal/record/expr"
)

func TestResults(t *testing.T) {
	t.Parallel()
	s := sample(t)
	cases(t, readFile(t, "testdata/results.txt"), func(text, want string) {
		if got := outcome(text, s); got != want {
			t.Errorf("%s\n got %s\nwant %s", text, got, want)
		}
	})
}

func TestMistakes(t *testing.T) {
	t.Parallel()
	s := sample(t)
	cases(t, readFile(t, "testdata/mistakes.txt"), func(marked, want string) {
		before, after, _ := strings.Cut(marked, "‸")
		_, err := expr.Compile(before+after, s)
		if mistake, ok := errors.AsType[*expr.Error](err); !ok || mistake.Offset != len(before) || !strings.HasPrefix(mistake.Problem, want) {
			t.Errorf("%s\n got %#v\nwant %s", marked, err, want)
		}
	})
}

func TestConditionMustBeAbleToBeTrue(t *testing.T) {
	t.Parallel()
	s := sample(t)
	for text, refused := range map[string]bool{
		`a + 1`: true, `"paid"`: true, `nil`: true, `lower(a)`: true, `payments`: true, `len(payments)`: true, `a ? 1 : 0`: true, `time(orders)`: true,
		`a`: false, `true`: false, `a > 1`: false, `a ?? false`: false, `first(a)`: false, `any(a, #)`: false, `a ? b : 0`: false,
	} {
		compile(t, text, s)
		if _, err := expr.CompileCondition(text, s); (err != nil) != refused {
			t.Errorf("%s: got %v, want refused to be %t", text, err, refused)
		}
	}
}

// pathScope resolves whole paths, and notes them.
type pathScope struct{ asked []string }

func (s *pathScope) Name(path []string) (expr.Binding, error) {
	s.asked = append(s.asked, strings.Join(path, "/"))
	return fixed(expr.Value{}), nil
}

func (s *pathScope) Field(form string) (expr.Binding, error) { return s.Name([]string{"field", form}) }

func TestScopeIsAskedForTheLongestPath(t *testing.T) {
	t.Parallel()
	var s pathScope
	if _, err := expr.Compile(`[orders.customer.email, items[0].sku, a["b c"].d, (e?.f).g, h[i.j], sum(k, .l), field("m:n").o, time(p.q)]`, &s); err != nil {
		t.Fatal(err)
	}
	if got, want := strings.Join(s.asked, ", "), "orders/customer/email, items, a/b c/d, e/f/g, h, i/j, k, field/m:n, p/q"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestEachEvalSeesItsOwnRecord(t *testing.T) {
	t.Parallel()
	var record string
	e := compile(t, `map(r.items, [upper(r.name) + #, # * r.factor])`, scope{"r": {Get: func() expr.Value { return expr.JSON([]byte(record)) }}})
	cases(t, `
		{"name":"a","factor":2,"items":[1,2]}    ⇒ [["A1",2],["A2",4]]
		{"name":"b","factor":3,"items":[1,"x"]}  ⇒ "x" is not a number
		{"name":"c","items":[5]}                 ⇒ [["C5",null]]
		{}                                       ⇒ null
	`, func(input, want string) {
		record = input
		v, err := e.Eval()
		e.Seen() // which must leave v as it is
		got := string(v.AppendJSON(nil))
		if err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("%s: got %s, want %s", input, got, want)
		}
	})
}

func TestWords(t *testing.T) {
	t.Parallel()
	s := sample(t)
	cases(t, `
		status != 'test'                       ⇒ status is not "test"
		a > 1 || b <= 2 && c == null           ⇒ a is more than 1 or (b is at most 2 and c is nil)
		(a or b) and c and not d               ⇒ (a or b) and c and (not d)
		a not in [1, -2]                       ⇒ not (a is in [1, -2])
		a + b + c * d - e                      ⇒ (a plus b plus (c times d)) minus e
		a - b - c                              ⇒ (a minus b) minus c
		a * b ?? 0                             ⇒ a times (b, or if that is nil 0)
		a + "-" + b                            ⇒ a followed by "-" followed by b
		a + b + "-"                            ⇒ (a plus b) followed by "-"
		lower(trim(email))                     ⇒ (email trimmed) in lower case
		orders.total - sum(payments, .amount)  ⇒ orders.total minus (the sum over payments of its amount)
		any(items, .qty > 1 and # != nil)      ⇒ for any of items, (its qty is more than 1 and it is not nil)
		a >= 1 ? first(b).c : items[0]["x y"]  ⇒ if (a is at least 1) then (the first of b).c, else items[0]["x y"]
		max(a, b, 1)                           ⇒ the greatest of a, b and 1
		{n: field("Order Id")}                 ⇒ {"n": the field "Order Id"}
		extract(a, "(\u001b)")                 ⇒ the first group of "(\u001b)" in a
	`, func(text, want string) {
		if got := compile(t, text, s).Words(); got != want {
			t.Errorf("%s\n got %s\nwant %s", text, got, want)
		}
	})
}

func TestSeen(t *testing.T) {
	t.Parallel()
	s := sample(t)
	s["long"] = fixed(expr.List([]expr.Value{expr.Text([]byte("\u009b\x1b" + strings.Repeat("é", 1000)))}))
	cases(t, `
		status != "test" and total > 5 and total < 9  ⇒ status is "test", total is 100
		missing ?? items[0].sku ?? field("Order Id")  ⇒ missing is nil, items[0].sku is "A", field("Order Id") is 9
		sum(payments, .amount * price)                ⇒ payments is [{"amount":60},{"amount":"40.5"},{}], price is 19.990
		time(orders) > abc * 2                        ⇒ time(orders) is 1709287200.5, abc is "abc"
		tags[total]                                   ⇒ tags is ["a", "b"], total is 100
		long                                          ⇒ long is ["\u009b\u001bééééééééééééééééééééééééééé…
		1 + 1                                         ⇒
	`, func(text, want string) {
		if got := compile(t, text, s).Seen(); got != want {
			t.Errorf("%s\n got %s\nwant %s", text, got, want)
		}
	})
}

// These forms are stored with a join.
func TestCanonical(t *testing.T) {
	t.Parallel()
	cases(t, `
		lower( trim((email)) )        ⇒ lower(trim(email))
		a+b*c                         ⇒ a + (b * c)
		(a+b)*c                       ⇒ (a + b) * c
		a['b']["c d"]?.e[ 0 ].f       ⇒ a.b["c d"].e[0].f
		!a && b != null || c          ⇒ ((not a) and (b != nil)) or c
		a not in ['x"', 1.50, -1e2]   ⇒ not (a in ["x\"", 1.5, -100])
		a?b:-c                        ⇒ a ? b : (- c)
		map(a, {#.b + #["c d"] + #})  ⇒ map(a, (.b + #["c d"]) + #)
		map(a, ({b: (c ?? d).e}))     ⇒ map(a, ({"b": (c ?? d).e}))
		field('a\\b\n') + "é"         ⇒ field("a\\b\u000a") + "é"
		a  =  1                       ⇒ a  =  1
	`, func(text, want string) {
		if got := expr.Canonical(text); got != want || expr.Canonical(want) != want {
			t.Errorf("%s\n got %s, then %s\nwant %s", text, got, expr.Canonical(want), want)
		}
	})
}

var common = []string{`status != "test"`, `total > 10`, `lower(email)`, `lower(trim(email))`, `price * 3 - five`, `status in ["a", "b"] or not yes`}

func TestCommonExpressionsDoNotAllocate(t *testing.T) {
	for _, text := range common {
		e := compile(t, text, sample(t))
		dst := make([]byte, 0, 64)
		if n := testing.AllocsPerRun(10, func() { v, _ := e.Eval(); v.AppendJSON(dst) }); n > 0 {
			t.Errorf("%s allocates %v times", text, n)
		}
	}
}

func BenchmarkEval(b *testing.B) {
	for _, text := range append([]string{`sum(payments, .amount)`, `sum(items, .qty)`, `total / 3`}, common...) {
		b.Run(text, func(b *testing.B) {
			e := compile(b, text, sample(b))
			b.ReportAllocs()
			for b.Loop() {
				if _, err := e.Eval(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func TestCaseChangesAsTheStandardLibrarysDoes(t *testing.T) {
	for c := range rune(0x250) {
		for _, text := range []string{strings.Repeat(string(c), 9), "Abcdefg" + string(c) + "@AZ[`az{" + string(c)} {
			for name, change := range map[string]func(string) string{"lower": strings.ToLower, "upper": strings.ToUpper} {
				e, err := expr.Compile(name+"(x)", oneValue(expr.Text([]byte(text))))
				if err != nil {
					t.Fatal(err)
				}
				v, err := e.Eval()
				if want := expr.Text([]byte(change(text))).AppendJSON(nil); err != nil || string(v.AppendJSON(nil)) != string(want) {
					t.Fatalf("%s(%q) is %s, %v; want %s", name, text, v.AppendJSON(nil), err, want)
				}
			}
		}
	}
}

// oneValue is a scope in which every name has the same value.
type oneValue expr.Value

func (v oneValue) Name([]string) (expr.Binding, error) { return v.Field("") }

func (v oneValue) Field(string) (expr.Binding, error) {
	return expr.Binding{Get: func() expr.Value { return expr.Value(v) }}, nil
}
