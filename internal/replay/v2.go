package replay

import "github.com/jetjoin/jetjoin/internal/version"

// hasColdPart is false for the versions that keep all state in memory, and whose snapshots list no files.
func hasColdPart(rules version.Number) bool { return !rules.UpTo(version.Second) }
