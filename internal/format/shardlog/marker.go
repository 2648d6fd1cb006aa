package shardlog

// IsMarker reports whether a message only says that its subject's value is gone: a
// bucket's delete or purge, or the server's note of an expiry.
func IsMarker(e *Entry) bool {
	if len(e.Data) > 0 {
		return false
	}
	operation := e.Header["KV-Operation"]
	return len(e.Header["Nats-Marker-Reason"]) > 0 || len(operation) > 0 && (operation[0] == "DEL" || operation[0] == "PURGE")
}
