package shard

import (
	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/version"
)

// mayHideOversize reports whether torn output may have the dead letter of a row that was too large, without
// listing it. Version 2 gave such a letter no header.
func mayHideOversize(v version.Number, torn mark.Torn) bool {
	return v <= version.Second && torn.Letters.Count > 0
}
