package workload

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strconv"
)

// Patient is a join in which every order waits before the first payment comes. Its records have 200 bytes.
type Patient struct {
	Orders int
	paid   []int32 // the key of each payment
}

// NewPatient returns a workload whose payments come in random order.
func NewPatient(orders int) Patient {
	p := Patient{orders, make([]int32, orders)}
	for i := range p.paid {
		p.paid[i] = int32(i)
	}
	rand.New(rand.NewPCG(1, 2)).Shuffle(p.Orders, func(i, j int) { p.paid[i], p.paid[j] = p.paid[j], p.paid[i] })
	return p
}

// JoinFile returns the join's settings.
func (Patient) JoinFile(name string, shards int) []byte {
	return fmt.Appendf(nil, `{name: %s, shards: %d, key: id, timeout: 7d, retries: 0, sources: {orders: {}, payments: {}},
select: ["orders:id as order", "payments:id as payment"], output: {pack: 100}}`, name, shards)
}

// Source returns the source of the nth record.
func (p Patient) Source(n int) string {
	if n < p.Orders {
		return "orders"
	}
	return "payments"
}

// AppendRecord appends the nth record. Its note is hexadecimal noise, which compresses to about half.
func (p Patient) AppendRecord(b []byte, n int) []byte {
	const size, digits = 200, "0123456789abcdef"
	key, start := n%p.Orders, len(b)
	if n >= p.Orders {
		key = int(p.paid[key])
	}
	b = append(strconv.AppendInt(append(b, `{"id":`...), int64(key), 10), `,"note":"`...)
	var noise rand.PCG
	for noise.Seed(uint64(n), 1); len(b)-start < size-len(`"}`); {
		b = append(b, digits[noise.Uint64()%16])
	}
	return append(b, `"}`...)
}

// Rows returns a checker that expects one row for each order.
func (p Patient) Rows() Checker {
	return &patientRows{joined: make([]bool, p.Orders), missing: p.Orders}
}

type patientRows struct {
	joined  []bool
	missing int
}

func (r *patientRows) AddLines(lines []byte) error {
	for line := range bytes.Lines(lines) {
		order, payment, _ := bytes.Cut(bytes.TrimPrefix(bytes.TrimRight(line, "}\n"), []byte(`{"order":`)), []byte(`,"payment":`))
		key, err := strconv.Atoi(string(order))
		if err != nil || !bytes.Equal(order, payment) || key >= len(r.joined) || r.joined[key] {
			return fmt.Errorf("unexpected row %s", line)
		}
		r.joined[key], r.missing = true, r.missing-1
	}
	return nil
}

func (r *patientRows) Complete() error {
	if r.missing > 0 {
		return fmt.Errorf("%d rows are missing", r.missing)
	}
	return nil
}
