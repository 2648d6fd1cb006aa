package bucket

// Usage is what a worker's process takes of memory and disk, in bytes, for all its joins together.
type Usage struct {
	// Memory is what the Go runtime holds, and MemoryLimit is --memory.
	Memory      int64 `json:"memory_bytes"`
	MemoryLimit int64 `json:"memory_limit_bytes"`
	// State is the part of Memory that state takes. Past StateLimit, state goes to disk.
	State      int64 `json:"state_bytes"`
	StateLimit int64 `json:"state_limit_bytes"`
	// Disk is the size of the files under --spill-dir.
	Disk int64 `json:"disk_bytes"`
}
