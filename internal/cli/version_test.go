package cli

import (
	"runtime/debug"
	"testing"
)

func TestTheVersionNamesTheCommit(t *testing.T) {
	const commit = "13ba6f9a0b1c2d3e4f5a6b7c8d9e0f1a2b3c4d5e"
	for _, c := range []struct{ module, commit, modified, want string }{
		{"v0.0.0-20240304100000-13ba6f9a0b1c", commit, "false", "v0.0.0-20240304100000-13ba6f9a0b1c"},
		{"v1.2.0+dirty", commit, "true", "v1.2.0+dirty, commit 13ba6f9a0b1c"},
		{"(devel)", commit, "true", "13ba6f9a0b1c+dirty"}, // as in a workspace
		{"v1.2.0", "", "", "v1.2.0"},                      // as from go install
		{"(devel)", "", "", "(devel), of no recorded commit: build in a git clone, with -buildvcs=true"},
	} {
		name, note := versionOf(&debug.BuildInfo{
			Main:     debug.Module{Version: c.module},
			Settings: []debug.BuildSetting{{Key: "vcs.revision", Value: c.commit}, {Key: "vcs.modified", Value: c.modified}},
		})
		if name+note != c.want {
			t.Errorf("%+v: got %q", c, name+note)
		}
	}
}
