package spec

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
)

// Fingerprint tells one join file from another in eight characters. It goes by the
// settings, so comments, layout and defaults that are written out do not change it.
func Fingerprint(s *Spec) string {
	settings, _ := json.Marshal(s) // plain data cannot fail
	sum := sha256.Sum256(settings)
	return hex.EncodeToString(sum[:4])
}
