package shardlog

import (
	"github.com/jetjoin/jetjoin/internal/parse/jsonscan"
	"github.com/jetjoin/jetjoin/internal/version"
)

func (u *Unpacker) splitsByV1() bool { return u.Rules.UpTo(version.First) }

// shapeByV1 splits only a message whose header says that it is packed.
func shapeByV1(packed bool) jsonscan.Shape {
	if packed {
		return jsonscan.Lines
	}
	return jsonscan.Whole
}

// hasSequels reports whether a bundle of the given version may have sequels. In version 1, the
// bytes of sequelSign are read as a stored time.
func hasSequels(bundle version.Number) bool { return !bundle.UpTo(version.First) }
