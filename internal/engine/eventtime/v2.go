package eventtime

import "github.com/jetjoin/jetjoin/internal/format"

// takesAnySize reports whether a replay is of version 2 or earlier, which read a bare
// number by its size even where another unit was likelier.
func takesAnySize(rules format.Version) bool { return rules.UpTo(format.Second) }
