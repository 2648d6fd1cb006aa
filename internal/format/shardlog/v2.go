package shardlog

import "github.com/jetjoin/jetjoin/internal/version"

// mayBeCompressed reports whether a bundle of the given version may have compressed items. Up to
// version 2, the bytes of compressedSign are read as a stored time.
func mayBeCompressed(bundle version.Number) bool { return !bundle.UpTo(version.Second) }
