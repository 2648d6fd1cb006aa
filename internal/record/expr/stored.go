package expr

import (
	"bytes"

	"github.com/jetjoin/jetjoin/internal/parse/wire"
)

// These are the flags of a stored [Running]. Its orderKinds lie between storedMore and storedRival.
const (
	storedUnknown, storedMore, storedRival = 1, 1 << 1, 1 << 5
	storedOrderShift                       = 2
)

// Append appends r's stored form.
func (r *Running) Append(dst []byte) []byte {
	flags := int64(r.order) << storedOrderShift
	if r.unknown {
		flags |= storedUnknown
	}
	if r.more != nil {
		flags |= storedMore
	}
	if r.rival() != nil {
		flags |= storedRival
	}
	dst = wire.AppendInts(dst, flags, r.n, r.coefficient, int64(r.scale))
	if more := r.more; more != nil {
		dst = wire.AppendInts(wire.AppendBytes(dst, more.value), more.rank.Time, int64(more.rank.Arrival), int64(len(more.items)))
		for _, it := range more.items {
			dst = wire.AppendBytes(wire.AppendBytes(wire.AppendInts(dst, it.rank.Time, int64(it.rank.Arrival)), it.value), it.identity)
		}
	}
	if rival := r.rival(); rival != nil {
		dst = rival.Append(dst)
	}
	return dst
}

// ReadRunning is the reverse of [Running.Append]. The result shares no memory with the input.
func ReadRunning(in *wire.Reader) Running {
	r, hasRival := readPart(in)
	if hasRival {
		rival, _ := readPart(in)
		r.extra().rival = &rival
	}
	return r
}

func readPart(in *wire.Reader) (r Running, hasRival bool) {
	flags := in.Int()
	r = Running{
		unknown: flags&storedUnknown != 0, order: orderKinds(flags &^ storedRival >> storedOrderShift),
		n: in.Int(), coefficient: in.Int(), scale: uint8(in.Below(maxScale + 1)),
	}
	if flags&storedMore != 0 {
		r.more = &runningMore{value: bytes.Clone(in.Bytes()), rank: Rank{in.Int(), uint64(in.Int())}}
		for range in.Count() {
			r.more.add(item{Rank{in.Int(), uint64(in.Int())}, bytes.Clone(in.Bytes()), string(in.Bytes())})
		}
	}
	return r, flags&storedRival != 0
}
