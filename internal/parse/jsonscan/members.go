package jsonscan

import (
	"bytes"
	"iter"

	"github.com/go-faster/jx"
)

// Members yields the name and the value of each member of a valid object. Both are slices of
// object, and the name has its quotes. For a valid value that is not an object, Members yields
// nothing.
func Members(object []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(name, value []byte) bool) {
		rest, isObject := bytes.CutPrefix(TrimSpace(object), []byte("{"))
		var d jx.Decoder
		// next returns the value that rest starts with, and passes the colon, comma or brace after it.
		next := func() []byte {
			d.ResetBytes(rest)
			raw, err := d.Raw()
			if err != nil {
				return nil
			}
			rest = TrimSpace(rest[len(raw):])[1:]
			return TrimSpace(raw)
		}
		for isObject {
			if name := next(); name == nil || !yield(name, next()) {
				return
			}
		}
	}
}
