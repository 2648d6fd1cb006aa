package deploy

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const tag = "v0.999.0"

// TestInstall uses the last commit as someone with no checkout would.
func TestInstall(t *testing.T) {
	env := publishLocally(t)

	t.Run("commands", func(t *testing.T) {
		bin := t.TempDir()
		output(t, command(t.TempDir(), append(env, "GOBIN="+bin), "go", "install", module+"/cmd/worker@"+tag, module+"/cmd/feeder@"+tag))
		wantVersion(t, filepath.Join(bin, "worker"), tag)
		wantVersion(t, filepath.Join(bin, "feeder"), tag)
		wantDemo(t, filepath.Join(bin, "worker"))
	})

	t.Run("library", func(t *testing.T) {
		dir := t.TempDir()
		must(t, os.CopyFS(dir, os.DirFS("testdata/user")))
		output(t, command(dir, env, "go", "mod", "init", "example.com/user"))
		output(t, command(dir, env, "go", "get", module+"@"+tag))
		got := output(t, command(dir, env, "go", "run", "-mod=mod", "."))
		if want := `JOIN_people_OUT {"gender":"female","age":21}` + "\n"; got != want {
			t.Errorf("the program prints %q, want %q", got, want)
		}
	})
}

// publishLocally tags a clone, and returns variables with which go finds the
// module there and nowhere else.
func publishLocally(t *testing.T) []string {
	remote := t.TempDir()
	output(t, command(checkout, nil, "git", "init", "--quiet", "--bare", remote))
	output(t, command(remote, nil, "git", "fetch", "--quiet", "--update-shallow", checkout, "HEAD:refs/tags/"+tag))

	// A module cache of its own keeps the made-up version out of the real one,
	// which serves the dependencies. They were verified on their way into that.
	output(t, command(checkout, nil, "go", "mod", "download"))
	cache := strings.TrimSpace(output(t, command(checkout, nil, "go", "env", "GOMODCACHE")))
	return []string{
		"GOMODCACHE=" + t.TempDir(), "GOPROXY=file://" + cache + "/cache/download", "GOSUMDB=off", "GOPRIVATE=" + module,
		"GIT_ALLOW_PROTOCOL=file", "GIT_CONFIG_COUNT=1",
		"GIT_CONFIG_KEY_0=url.file://" + remote + ".insteadOf", "GIT_CONFIG_VALUE_0=https://" + module,
		// The Dockerfile's flags, so that the packages it compiled are reused.
		"CGO_ENABLED=0", "GOFLAGS=-trimpath -modcacherw",
	}
}

// wantDemo runs "worker demo" in an empty folder.
func wantDemo(t *testing.T, worker string) {
	t.Helper()
	must(t, checkPeople(strings.Fields(output(t, command(t.TempDir(), nil, worker, "demo"))), 10))
}
