package eventtime

import "github.com/jetjoin/jetjoin/internal/version"

// takesAnySize reports whether a replay is of version 2 or earlier, which read a bare
// number by its size even where another unit was likelier.
func takesAnySize(rules version.Number) bool { return rules.UpTo(version.Second) }
