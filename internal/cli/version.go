package cli

import (
	"runtime/debug"
	"strings"
)

// version is set by the linker in release builds.
var version string

// versionOf returns what Go recorded of a build's source: a short name for it, and a
// note with the commit where that name does not have it.
func versionOf(build *debug.BuildInfo) (name, note string) {
	const unnamed, commitDigits = "(devel)", 12
	var commit, dirty string
	for _, setting := range build.Settings {
		switch {
		case setting.Key == "vcs.revision":
			commit = setting.Value[:min(len(setting.Value), commitDigits)]
		case setting.Key == "vcs.modified" && setting.Value == "true":
			dirty = "+dirty"
		}
	}
	switch name = build.Main.Version; {
	case name == unnamed && commit == "":
		return name, ", of no recorded commit: build in a git clone, with -buildvcs=true"
	case name == unnamed:
		return commit + dirty, ""
	case !strings.Contains(name, commit):
		return name, ", commit " + commit
	}
	return name, ""
}
