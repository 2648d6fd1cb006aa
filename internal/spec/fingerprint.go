package spec

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
)

// Fingerprint tells one join file from another in eight characters. It goes by the
// settings, so comments, layout and defaults that are written out do not change it.
func Fingerprint(s *Spec) string {
	file := *s
	file.Replicas = max(file.Replicas, 1) // so that a file without replicas keeps the fingerprint that is stored
	settings, _ := json.Marshal(&file)    // plain data cannot fail
	sum := sha256.Sum256(settings)
	return hex.EncodeToString(sum[:4])
}
