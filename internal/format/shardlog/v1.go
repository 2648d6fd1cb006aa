package shardlog

import (
	"github.com/jetjoin/jetjoin/internal/engine/jsonscan"
	"github.com/jetjoin/jetjoin/internal/format"
)

func (u *Unpacker) splitsByV1() bool { return u.Rules.UpTo(format.First) }

// shapeByV1 splits only a message whose header says that it is packed.
func shapeByV1(packed bool) jsonscan.Shape {
	if packed {
		return jsonscan.Lines
	}
	return jsonscan.Whole
}

// hasSequels is false for a bundle of version 1, in which their sign is a stored time.
func hasSequels(bundle format.Version) bool { return !bundle.UpTo(format.First) }
