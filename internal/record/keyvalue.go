package record

import (
	"errors"

	"github.com/jetjoin/jetjoin/internal/parse/jsonscan"
)

// KeyPartOf returns the part of a key that a record has if its field has the given value, which must be valid JSON.
// The error completes a sentence about the value, as "is null" does.
func KeyPartOf(value []byte) (string, error) {
	text, fault := appendKeyText(nil, jsonscan.TrimSpace(value))
	if fault.reason != "" {
		return "", errors.New(fault.problem)
	}
	return string(text), nil
}
