package expr_test

import (
	"fmt"
	"math/big"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/jetjoin/jetjoin/internal/record/expr"
)

// randomNumber is often near where machine words end, or half way between two roundings.
func randomNumber(r *rand.Rand) string {
	digits := []string{"0", "1", "5", "25", "9223372036854775807", "9223372036854775808", "4611686018427387904", "3037000500", strings.Repeat("9", 1+r.IntN(40))}[r.IntN(9)]
	if r.IntN(3) > 0 {
		digits = strconv.Itoa(1 + r.IntN(9))
		for range r.IntN([]int{3, 10, 21, 45, 140}[r.IntN(5)]) {
			digits += string("01234567890055"[r.IntN(14)])
		}
	}
	switch point := 1 + r.IntN(len(digits)); {
	case r.IntN(6) == 0:
		digits = "0." + strings.Repeat("0", r.IntN(20)) + digits
	case point < len(digits) && r.IntN(3) > 0:
		digits = digits[:point] + "." + digits[point:]
	}
	if r.IntN(6) == 0 {
		digits += fmt.Sprintf("e%+d", r.IntN(80)-40)
	}
	return []string{"", "", "-"}[r.IntN(3)] + digits
}

func tenTo(n int) *big.Rat {
	power, _ := new(big.Rat).SetString("1e" + strconv.Itoa(n))
	return power
}

func floor(x *big.Rat) *big.Rat { return new(big.Rat).SetInt(new(big.Int).Div(x.Num(), x.Denom())) }
func neg(x *big.Rat) *big.Rat   { return new(big.Rat).Neg(x) }

// roundTo relies on FloatString, which rounds half away from zero.
func roundTo(x *big.Rat, places int) *big.Rat {
	whole, _ := new(big.Rat).SetString(new(big.Rat).Mul(x, tenTo(places)).FloatString(0))
	return whole.Quo(whole, tenTo(places))
}

func quotient(a, b *big.Rat) *big.Rat {
	if b.Sign() == 0 {
		return nil
	}
	q := new(big.Rat).Quo(a, b)
	// It has this many digits before its point, or one more.
	digits := len(new(big.Int).Abs(q.Num()).String()) - len(q.Denom().String())
	if new(big.Rat).Abs(q).Cmp(tenTo(digits)) >= 0 {
		digits++
	}
	return roundTo(q, 34-digits)
}

func remainder(a, b *big.Rat) *big.Rat {
	if b.Sign() == 0 {
		return nil
	}
	q := new(big.Rat).Quo(a, b)
	q.SetInt(new(big.Int).Quo(q.Num(), q.Denom()))
	return q.Sub(a, q.Mul(q, b))
}

func TestArithmeticAgainstMathBig(t *testing.T) {
	t.Parallel()
	var a, b *big.Rat
	var places int
	values := map[string]expr.Value{}
	s := scope{}
	for _, name := range []string{"a", "b", "places"} {
		s[name] = expr.Binding{Get: func() expr.Value { return values[name] }}
	}
	models := []struct {
		text string
		want func() *big.Rat
	}{
		{"a + b", func() *big.Rat { return new(big.Rat).Add(a, b) }},
		{"a - b", func() *big.Rat { return new(big.Rat).Sub(a, b) }},
		{"a * b", func() *big.Rat { return new(big.Rat).Mul(a, b) }},
		{"a / b", func() *big.Rat { return quotient(a, b) }},
		{"a % b", func() *big.Rat { return remainder(a, b) }},
		{"-(a - b) + a", func() *big.Rat { return b }},
		{"abs(a)", func() *big.Rat { return new(big.Rat).Abs(a) }},
		{"floor(a)", func() *big.Rat { return floor(a) }},
		{"ceil(a)", func() *big.Rat { return neg(floor(neg(a))) }},
		{"round(a, places)", func() *big.Rat { return roundTo(a, places) }},
		{"a < b ? -1 : a == b ? 0 : 1", func() *big.Rat { return big.NewRat(int64(a.Cmp(b)), 1) }},
	}
	for _, model := range models {
		e := compile(t, model.text, s)
		r := rand.New(rand.NewPCG(14, 1))
		for range 2500 {
			x, y := randomNumber(r), randomNumber(r)
			a, _ = new(big.Rat).SetString(x)
			b, _ = new(big.Rat).SetString(y)
			places = r.IntN(30) - 8
			values["a"], values["b"], values["places"] = expr.JSON([]byte(x)), expr.JSON([]byte(y)), expr.JSON([]byte(strconv.Itoa(places)))
			if r.IntN(4) == 0 {
				values["a"] = expr.Text([]byte(x))
			}

			want := "null"
			if exact := model.want(); exact != nil {
				digits, _ := exact.FloatPrec()
				want = exact.FloatString(digits)
			}
			v, err := e.Eval()
			if err != nil && strings.Contains(err.Error(), "longer than 256") && (len(want) > 256 || strings.HasPrefix(model.text, "-(")) {
				continue
			}
			if got := string(v.AppendJSON(nil)); err != nil || got != want || len(got) > 256 {
				t.Fatalf("%s for a = %s, b = %s, places = %d\n got %s, %v\nwant %s", model.text, x, y, places, got, err, want)
			}
		}
	}
}
