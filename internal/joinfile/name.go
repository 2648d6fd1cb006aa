package joinfile

// IsName reports whether a join may have this name.
func IsName(name string) bool { return joinName.MatchString(name) }
