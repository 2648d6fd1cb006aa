package workload

import (
	"iter"
	"math"
	"math/rand/v2"
	"strconv"

	"github.com/jetjoin/jetjoin/pkg/join"
	"github.com/jetjoin/jetjoin/pkg/subjects"
)

const (
	// All keys have as many digits, so all rows have one size.
	firstKey, firstStrayKey, firstCloserKey = 100_000_000, 500_000_000, 900_000_000
	skewedKeys                              = 100_000
	firstTime                               = 1_700_000_000_000 // Unix milliseconds

	// A record's text starts with numberSign and then its number plus numberBase.
	numberSign, numberBase, numberDigits = '#', 100_000_000, 9
	// frame is what a record holds besides its padding.
	frame = len(`{"id":100000000,"ts":1700000000000,"text":"#100000000"}`)

	// Closers end every input: a record for each shard and source, which matches
	// nothing and is dated so late that it closes every window before it. They
	// spare the wait for timeouts, as the end of a file does for Flink.
	Closers = 2 * Shards
)

// appendPadding appends some letters that are random for each n, so that compression gets no gift.
func appendPadding(dst []byte, n, letters int) []byte {
	var random rand.PCG
	random.Seed(uint64(n), 1)
	var bits uint64
	for i := range letters {
		if bits >>= 8; i%8 == 0 {
			bits = random.Uint64()
		}
		dst = append(dst, 'a'+byte(bits)%26)
	}
	return dst
}

// Source returns the source of record n.
func Source(n int) string { return [...]string{Left, Right}[n%2] }

// Order yields the numbers of all records, closers too, in the order of their times.
func (w Workload) Order() iter.Seq[int] {
	return func(yield func(int) bool) {
		for position := range w.Size() + w.Apart {
			n := position - position%2*w.Apart
			if n >= 0 && n < w.Size() && !yield(n) {
				return
			}
		}
		for closer := range Closers {
			if !yield(w.Size() + closer) {
				return
			}
		}
	}
}

// AppendRecord appends record n.
func (w Workload) AppendRecord(dst []byte, n int) []byte {
	dst = strconv.AppendInt(append(dst, `{"id":`...), int64(w.key(n)), 10)
	dst = strconv.AppendInt(append(dst, `,"ts":`...), w.time(n), 10)
	return append(w.appendText(append(dst, `,"text":`...), n), '}')
}

// Shard returns the shard that record n belongs to.
func (w Workload) Shard(n int) int { return shardOf(w.key(n)) }

// RowBytes is the size of each row.
func (w Workload) RowBytes() int { return len(w.Sized(2).appendRow(nil, 0)) }

// appendRow appends the row of the pair that starts with record n.
func (w Workload) appendRow(dst []byte, n int) []byte {
	dst = strconv.AppendInt(append(dst, `{"id":`...), int64(w.key(n)), 10)
	dst = w.appendText(append(dst, `,"left":`...), n)
	if w.Match == join.MatchCollect {
		return append(w.appendText(append(dst, `,"right":[`...), n+1), "]}"...)
	}
	return append(w.appendText(append(dst, `,"right":`...), n+1), '}')
}

func (w Workload) appendText(dst []byte, n int) []byte {
	dst = strconv.AppendInt(append(dst, '"', numberSign), int64(numberBase+n), 10)
	return append(appendPadding(dst, n, w.Bytes-frame), '"')
}

func (w Workload) time(n int) int64 {
	if n >= w.Size() {
		const pastLateness = 60_000
		return firstTime + int64(w.Size()+w.Apart) + w.Window().Milliseconds() + pastLateness
	}
	return firstTime + int64(n+n%2*w.Apart)
}

func (w Workload) key(n int) int {
	switch pair := n / 2; {
	case n >= w.Size():
		return closerKey(n - w.Size())
	case w.stray(n) && Source(n) == Right:
		return firstStrayKey + pair
	case w.Skewed:
		// A log-uniform rank follows Zipf's law.
		uniform := float64(rand.NewPCG(uint64(pair), 0).Uint64()) / math.MaxUint64
		return firstKey + int(math.Pow(skewedKeys, uniform))
	default:
		return firstKey + pair
	}
}

// stray reports whether record n is one of the unmatched.
func (w Workload) stray(n int) bool { return w.Unmatched && n/2%10 == 9 }

func closerKey(closer int) int {
	key := firstCloserKey + 1000*closer
	for shardOf(key) != closer/2 {
		key++
	}
	return key
}

func shardOf(key int) int { return subjects.Shard(Shards, strconv.Itoa(key)) }
