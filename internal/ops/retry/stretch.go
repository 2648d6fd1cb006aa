package retry

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/binary"
	"time"
)

// stretch is a category's letters from one sequence of the output stream up to, but
// not including, another.
type stretch struct {
	from, to uint64
	// latest is the latest stamp among them. A later letter with one of their
	// sequences is from a stream that was made anew, or that lost its end.
	latest time.Time
}

func (s *stretch) extend(to uint64, stamp time.Time) {
	if s.to = max(s.to, to); stamp.After(s.latest) {
		s.latest = stamp
	}
}

// packStretches returns the stored form of a category's stretches. Each is three varints: how
// far it starts after the one before, its length, and how much later its stamp is.
func packStretches(stretches []*stretch) string {
	var packed []byte
	var from uint64
	var latest int64
	for _, s := range stretches {
		packed = binary.AppendUvarint(binary.AppendUvarint(packed, s.from-from), s.to-s.from)
		packed = binary.AppendVarint(packed, s.latest.UnixNano()-latest)
		from, latest = s.from, s.latest.UnixNano()
	}
	return base64.RawURLEncoding.EncodeToString(packed)
}

// unpackStretches returns false for text that packStretches has not made.
func unpackStretches(text string) (stretches []*stretch, ok bool) {
	packed, err := base64.RawURLEncoding.DecodeString(text)
	var from uint64
	var latest int64
	for rest := bytes.NewReader(packed); err == nil && rest.Len() > 0; {
		gap, errGap := binary.ReadUvarint(rest)
		length, errLength := binary.ReadUvarint(rest)
		later, errLater := binary.ReadVarint(rest)
		from, latest, err = from+gap, latest+later, cmp.Or(errGap, errLength, errLater)
		stretches = append(stretches, &stretch{from, from + length, time.Unix(0, latest)})
	}
	return stretches, err == nil
}
