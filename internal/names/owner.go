package names

import (
	"slices"
	"strings"
)

// IsOfAJoin reports whether a subject is some join's own, or a request about its streams.
func IsOfAJoin(subject string) bool {
	return strings.HasPrefix(subject, "join.") || strings.Contains(subject, Bucket(""))
}

// IsOf is [IsOfAJoin] for one join.
func IsOf(join, subject string) bool {
	exact := []string{Bucket(join), KVStream(join), ObjectStream(join), OutStream(join), TargetStream(join), DeadTargetStream(join)}
	logs := strings.TrimSuffix(InStream(join, 0), "0")
	return strings.HasPrefix(subject, Own(join)) || slices.ContainsFunc(strings.Split(subject, "."), func(token string) bool {
		return slices.Contains(exact, token) || strings.HasPrefix(token, logs) || IsFromStream(join, token)
	})
}
