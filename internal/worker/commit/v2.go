package commit

import "github.com/jetjoin/jetjoin/internal/version"

// mayPassToV2 reports whether a worker of version 2 could still take the shard over. Such a worker knows torn
// rows only by the headers of an atomic batch, so it would make rows that were stored in steps a second time.
func (w *Writer) mayPassToV2() bool { return w.last.Version <= version.Second }
