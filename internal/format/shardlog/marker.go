package shardlog

import "github.com/jetjoin/jetjoin/internal/format/row"

// IsMarker reports whether a message only says that a value is gone: a bucket's delete or purge,
// the server's note of an expiry, or a view's removal.
func IsMarker(e *Entry) bool {
	if len(e.Data) > 0 {
		return false
	}
	operation := e.Header["KV-Operation"]
	return row.IsRemoval(e.Header, nil) || len(e.Header["Nats-Marker-Reason"]) > 0 ||
		len(operation) > 0 && (operation[0] == "DEL" || operation[0] == "PURGE")
}
