// Package stored has the type of a message that was read from a stream. It stands alone so
// that the code which decodes messages can share the type without importing NATS.
package stored

import (
	"time"
)

// Entry is a message as a JetStream stream stores it.
type Entry struct {
	Seq     uint64
	Stamp   time.Time // when JetStream stored it
	Subject string
	Header  map[string][]string
	Data    []byte
}
