package records

import "github.com/jetjoin/jetjoin/internal/record"

// Twin returns a codec with the same settings and a reader of its own, and that reader.
func (c *Codec) Twin() (*Codec, *record.Reader) {
	reader, _ := record.NewReader(c.join) // the same settings have made the first reader
	return NewCodec(c.join, c.shard, reader), reader
}

// AddAgainWith is [Store.AddAgain] by another codec with the same settings. The store's own
// reader is left as it is, so it may be in the middle of a record.
func (s *Store) AddAgainWith(other *Codec, was *Slot, held Contents) (Ref, error) {
	own := s.codec
	s.codec, other.uncomputed = other, own.uncomputed
	r, err := s.AddAgain(was, held)
	s.codec, own.uncomputed = own, other.uncomputed
	return r, err
}
