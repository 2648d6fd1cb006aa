package eventtime

import "github.com/jetjoin/jetjoin/internal/version"

// takesAnySize reports whether a replay is of version 2 or earlier, which read a bare
// number by its size even where another unit was likelier.
func takesAnySize(rules version.Number) bool { return rules.UpTo(version.Second) }

// readsAnyYear is false in a replay of version 2 or earlier, which refused a time
// before 1700 or from 2200 on wherever it stood.
func readsAnyYear(rules version.Number) bool { return !rules.UpTo(version.Second) }
