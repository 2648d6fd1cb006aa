package ingest

import "os"

// scratchDir is the directory for temporary files that a flag has named. It is empty for the system's.
type scratchDir string

func (d scratchDir) path() string {
	if d == "" {
		return os.TempDir()
	}
	return string(d)
}

// setting is what a user changes to get another directory.
func (d scratchDir) setting() string {
	if d == "" {
		return "TMPDIR"
	}
	return "--spill-dir"
}
