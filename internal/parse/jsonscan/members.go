package jsonscan

import (
	"bytes"
	"iter"

	"github.com/go-faster/jx"
)

// Members yields the names, in their quotes, and the values of a valid object as they are
// written. Both point into it. For any other valid value it yields nothing.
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
