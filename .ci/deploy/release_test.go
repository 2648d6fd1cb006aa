package deploy

import (
	"debug/pe"
	"path/filepath"
	"runtime"
	"testing"
)

// TestRelease builds one archive of each format. Every further target would
// compile everything again.
func TestRelease(t *testing.T) {
	dist := t.TempDir()
	output(t, command(t.TempDir(), []string{"VERSION=" + tag, "DIST=" + dist},
		filepath.Join(checkout, "scripts/release"), "linux/"+runtime.GOARCH, "windows/amd64"))
	linux, windows := "jetjoin_"+tag+"_linux_"+runtime.GOARCH, "jetjoin_"+tag+"_windows_amd64"

	verify := func() error {
		_, err := try(command(dist, nil, "sha256sum", "--check", "--strict", "checksums.txt"))
		return err
	}
	must(t, verify())
	output(t, command(dist, nil, "tar", "-x", "-f", linux+".tar.gz"))
	output(t, command(dist, nil, "unzip", "-q", windows+".zip"))

	for _, name := range []string{"worker", "feeder"} {
		wantVersion(t, filepath.Join(dist, linux, name), tag)
		exe, err := pe.Open(filepath.Join(dist, windows, name+".exe"))
		must(t, err)
		exe.Close()
	}
	worker := filepath.Join(dist, linux, "worker")
	wantDemo(t, worker)
	output(t, command(filepath.Join(dist, linux), nil, worker, "check", "--config", "examples/people/people.yaml"))

	for _, archive := range []string{linux + ".tar.gz", windows + ".zip"} {
		write(t, filepath.Join(dist, archive), "damaged")
		refused(t, verify(), archive+": FAILED")
	}
}
