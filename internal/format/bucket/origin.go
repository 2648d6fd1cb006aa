package bucket

import (
	"cmp"
	"slices"

	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// Origin is a stream that an input is read from, as it was when the join first found it.
//
// A join's origins begin with one for each input, in order. After those come the further streams of
// inputs whose subject is in several. No origin is ever removed, because the shards keep its cursor.
type Origin struct {
	// Of names the input, if this is a further stream.
	Of     string `json:"of,omitempty"`
	Stream string `json:"stream"`
	// Start is the first sequence to read.
	Start uint64 `json:"start"`
	// Last was the stream's last sequence at that time. Messages missing before Last do not
	// count as missed by the join.
	Last uint64 `json:"last"`
	// Stamp is when the message at Last was stored, in Unix nanoseconds. It is set if Start is
	// greater than 1, so that the router can notice a stream that has gone back since.
	Stamp int64 `json:"stamp,omitempty"`
	// Retired says that the stream is no longer read, since from.stream has left it out.
	Retired bool `json:"retired,omitempty"`
}

// StreamRead is an origin with what follows from its place among the join's origins.
type StreamRead struct {
	Origin
	// Index is that place, and Input the number of the input.
	Index, Input int
	// CursorName is the name of the router's cursor in the stream.
	CursorName string
}

// AllStreams returns a join's origins, retired or not, ordered by input.
func AllStreams(join *spec.Spec, origins []Origin) []StreamRead {
	all := make([]StreamRead, len(origins))
	for i, origin := range origins {
		if origin.Of == "" {
			all[i] = StreamRead{origin, i, i, spec.Input(join, i).Name}
		} else {
			all[i] = StreamRead{origin, i, spec.InputIndex(join, origin.Of), names.StreamCursor(origin.Of, origin.Stream)}
		}
	}
	slices.SortStableFunc(all, func(a, b StreamRead) int { return cmp.Compare(a.Input, b.Input) })
	return all
}

// StreamsRead is [AllStreams] without the retired ones.
func StreamsRead(join *spec.Spec, origins []Origin) []StreamRead {
	return slices.DeleteFunc(AllStreams(join, origins), func(read StreamRead) bool { return read.Retired })
}

// coverInputs reports whether origins have the order that [Origin] describes.
func coverInputs(origins []Origin, join *spec.Spec) bool {
	inputs := len(spec.Inputs(join))
	for i, origin := range origins {
		if i < inputs && origin.Of != "" || i >= inputs && spec.InputIndex(join, origin.Of) < 0 {
			return false
		}
	}
	return len(origins) >= inputs
}
