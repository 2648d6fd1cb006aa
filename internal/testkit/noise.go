package testkit

import (
	"encoding/base64"
	"math/rand/v2"
)

// Noise returns random text that needs no escape in JSON. It pads a record that must take up room
// in a log, which compresses its records.
func Noise(size int) string {
	random := make([]byte, size)
	for i := range random {
		random[i] = byte(rand.Uint32())
	}
	return base64.RawURLEncoding.EncodeToString(random)[:size]
}
