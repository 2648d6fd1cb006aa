package deploy

import (
	"debug/elf"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"
)

const imageVersion = "v0.0.0-image"

func TestImage(t *testing.T) {
	for _, name := range []string{"worker", "feeder"} {
		path := program(t, ourImage, name)
		must(t, checkStatic(path))
		wantVersion(t, path, imageVersion)
	}
	refused(t, checkStatic("/bin/sh"), "dynamic")

	if !regexp.MustCompile(`(?m)^USER [1-9]\d*:`).MatchString(shipped(t, "Dockerfile")) {
		t.Error("the image does not run as a numeric user other than root")
	}
}

func checkStatic(path string) error {
	binary, err := elf.Open(path)
	if err != nil {
		return err
	}
	defer binary.Close()
	if binary.Section(".interp") != nil {
		return fmt.Errorf("%s needs a dynamic linker, and the image has none", path)
	}
	return nil
}

func wantVersion(t *testing.T, path, version string) {
	t.Helper()
	if got := output(t, command("", nil, path, "--version")); !strings.HasSuffix(got, " "+version+"\n") {
		t.Errorf("%s --version prints %q, want %s", path, got, version)
	}
}

// ourImage is what the manifests call the image that the Dockerfile builds.
const ourImage = "jetjoin:dev"

var imagePaths = map[string]string{}

// program returns the local stand-in for a program on an image's PATH.
func program(t *testing.T, image, name string) string {
	t.Helper()
	if imagePaths[image] == "" {
		if image == ourImage {
			imagePaths[image] = buildOurs(t)
		} else {
			imagePaths[image] = buildNATS(t, image)
		}
	}
	return filepath.Join(imagePaths[image], name)
}

// buildOurs follows the Dockerfile's build stage, and returns where the final
// image's PATH lies in the result.
func buildOurs(t *testing.T) string {
	context, workdir := buildContext(t), filepath.Join(scratch, "src")
	must(t, os.MkdirAll(workdir, 0o755))
	args := map[string]string{"TARGETOS": runtime.GOOS, "TARGETARCH": runtime.GOARCH, "VERSION": imageVersion}
	var env []string

	dockerfile := strings.ReplaceAll(shipped(t, "Dockerfile"), "\\\n", "")
	buildStage, finalStage, _ := strings.Cut(dockerfile, "\nFROM scratch\n")
	for line := range strings.Lines(buildStage) {
		switch instruction, rest, _ := strings.Cut(strings.TrimSpace(line), " "); instruction {
		case "ARG":
			for name := range strings.FieldsSeq(rest) {
				env = append(env, name+"="+args[name])
			}
		case "COPY":
			argv := append([]string{"cp", "-R"}, strings.Fields(rest)...)
			argv[len(argv)-1] = filepath.Join(workdir, argv[len(argv)-1])
			output(t, command(context, nil, argv...))
		case "RUN":
			script := regexp.MustCompile(`^--mount=type=cache\S*`).ReplaceAllString(rest, "")
			output(t, command(workdir, env, "sh", "-c", script))
		case "", "#", "FROM", "WORKDIR":
		default:
			t.Fatalf("cannot follow the Dockerfile's %s", instruction)
		}
	}
	root := submatch(t, `WORKDIR /src\n(?s:.*)COPY --from=build /src/(\S+) /\n`, dockerfile)
	return filepath.Join(workdir, root, submatch(t, `ENV PATH=(\S+)`, finalStage))
}

// buildContext copies what .dockerignore lets through. That file must be a list
// of exceptions to "*".
func buildContext(t *testing.T) string {
	context := t.TempDir()
	for name := range strings.SplitSeq(submatch(t, `(?m)^\*((?:\n!\S+)+)\n\z`, shipped(t, ".dockerignore"))[2:], "\n!") {
		output(t, command(checkout, nil, "cp", "-R", "--parents", name, context))
	}
	return context
}

// buildNATS builds the server that go.mod names, which must be the image's.
func buildNATS(t *testing.T, image string) string {
	const server = "github.com/nats-io/nats-server/v2"
	version := submatch(t, server+` v(\S+)`, shipped(t, "go.mod"))
	if want := "nats:" + version + "-alpine"; image != want {
		t.Fatalf("the image %s is neither %s nor go.mod's %s", image, ourImage, want)
	}
	dir := filepath.Join(scratch, "nats")
	// The Dockerfile's flags, so that the packages it compiled are reused.
	output(t, command(checkout, []string{"CGO_ENABLED=0"}, "go", "build", "-trimpath", "-o", filepath.Join(dir, "nats-server"), server))
	return dir
}
