package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/testkit"
)

var (
	// fencedBlock matches a block of code, and captures the line that introduces it, its language and its text.
	fencedBlock = regexp.MustCompile("(?m)^(.*)\n\n```(\\w*)\n((?s:.*?))^```")
	// fileCaption matches the end of a line that introduces a file. It captures the
	// file's name and, if the name is a link, the path of the copy under examples/.
	fileCaption = regexp.MustCompile("`([\\w./-]+)`(?:\\]\\((.+)\\))?:$")
	// varyingTime matches the parts of a command's output that depend on when it ran.
	varyingTime = regexp.MustCompile(`\d{4}-\d\d-\d\dT[\d:]+\.\d+Z|\w+ from now`)
)

// Every block of code on these pages is either a file, which the test saves, or
// a session in a terminal, which the test types. The output must be what the page shows.
func TestTutorialAndRecipesDoWhatTheyShow(t *testing.T) {
	t.Parallel()
	for _, page := range glob(t, "docs/tutorial.md", "docs/recipes/*.md") {
		t.Run(filepath.Base(page), func(t *testing.T) {
			t.Parallel()
			text := readFile(t, page)
			blocks := fencedBlock.FindAllStringSubmatch(text, -1)
			if len(blocks) == 0 || 2*len(blocks) != strings.Count(text, "```") {
				t.Fatalf("the test understands %d blocks, and the page has %d fences", len(blocks), strings.Count(text, "```"))
			}
			term := &terminal{t: t, dir: t.TempDir()}
			for _, block := range blocks {
				caption, language, content := block[1], block[2], block[3]
				if language == "console" {
					term.follow(content)
					continue
				}
				file := fileCaption.FindStringSubmatch(caption)
				if file == nil {
					t.Fatalf("no file is named before the block\n%s", content)
				}
				if link := file[2]; link != "" && readFile(t, filepath.Dir(page), link) != content {
					t.Errorf("%s differs from what the page shows:\n%s", link, content)
				}
				term.save(file[1], content)
			}
		})
	}
}

// terminal stands for the terminal of someone who follows a page of the manual.
// Its server is on a free port, where the page's server is on the default port.
type terminal struct {
	t          *testing.T
	dir        string
	address    string           // of the server, once a command has needed one
	server     *testkit.Fixture // nil unless the page asks for a server of the user's own
	background *process         // the shell's $!
}

func (term *terminal) save(name, content string) {
	path := filepath.Join(term.dir, name)
	testkit.Must(term.t, os.MkdirAll(filepath.Dir(path), 0o700))
	testkit.Must(term.t, os.WriteFile(path, []byte(content), 0o600))
}

// follow runs each command of a session, in which commands start with "$ " and other lines are output.
func (term *terminal) follow(session string) {
	for _, step := range strings.Split("\n"+session, "\n$ ")[1:] {
		line, shown, _ := strings.Cut(step, "\n")
		switch {
		case strings.HasPrefix(line, "go install "):
			term.install(line)
		case strings.HasPrefix(line, "nats kv "):
			term.writeBucket(line)
		case strings.HasPrefix(line, "nats "):
			term.writeStream(line)
		case strings.HasSuffix(line, " &"):
			term.startWorker(strings.TrimSuffix(line, " &"))
		case line == "kill -9 $!":
			term.background.kill()
		case line == "kill $!":
			term.background.terminate()
		default:
			term.expect(line, shown)
		}
	}
}

// shell prepares a command line, with the built programs first on its PATH. Each line
// gets a new shell, so a page's export or cd cannot lead later lines out of the test.
func (term *terminal) shell(line string) *process {
	if term.address == "" {
		term.address = testkit.FreeAddress(term.t)
	}
	p := command(term.t, "sh", "-c", line)
	p.cmd.Path, p.cmd.Dir, p.cmd.Stderr = "/bin/sh", term.dir, &p.stdout
	p.cmd.Env = append(p.cmd.Env, "PATH="+bin+string(filepath.ListSeparator)+os.Getenv("PATH"), "NATS_URL="+term.address, "GOTOOLCHAIN=local")
	return p
}

// expect runs a command and checks its output, in which the page's "…" stands for any text.
// A command that only looks at a live join is repeated until the worker has caught up.
func (term *terminal) expect(line, shown string) {
	pattern := regexp.QuoteMeta(varyingTime.ReplaceAllString(strings.TrimSpace(shown), "…"))
	want := regexp.MustCompile("(?s)^" + strings.ReplaceAll(pattern, "…", ".*") + "$")
	onlyLooks := regexp.MustCompile(`^worker (tail|status|explain) `).MatchString(line)
	for deadline := time.Now().Add(testkit.Patience); ; time.Sleep(200 * time.Millisecond) {
		p := term.shell(line)
		err := p.cmd.Run()
		if err == nil && want.MatchString(strings.TrimSpace(p.stdout.String())) {
			return
		}
		if !onlyLooks || time.Now().After(deadline) {
			term.t.Fatalf("$ %s\nended with error %v, and printed\n%s\nbut the page shows\n%s", line, err, &p.stdout, shown)
		}
	}
}

// startWorker starts a worker that logs to worker.log, and waits until it has started.
func (term *terminal) startWorker(line string) {
	term.save("worker.log", "")
	line = strings.Replace(line, "--embedded", `--embedded --listen "$NATS_URL"`, 1)
	term.background = term.shell("exec " + line).start()
	term.t.Cleanup(func() {
		if term.t.Failed() {
			term.t.Log(readFile(term.t, term.dir, "worker.log"))
		}
	})
	testkit.Eventually(term.t, line+" has started", func() bool {
		return strings.Contains(readFile(term.t, term.dir, "worker.log"), "worker started")
	})
}

// install runs "go install" as a dry run, since TestMain has built the programs already.
func (term *terminal) install(line string) {
	cmd := exec.CommandContext(term.t.Context(), "go", append([]string{"install", "-n"}, strings.Fields(line)[2:]...)...)
	cmd.Dir = "../.."
	if out, err := cmd.CombinedOutput(); err != nil {
		term.t.Fatalf("$ %s\n%v: %s", line, err, out)
	}
}

func (term *terminal) useOwnServer() {
	if term.server == nil {
		term.server = testkit.Serve(term.t, nil)
		term.address = term.server.Server.ClientURL()
	}
}

// writeStream does what "nats stream add STREAM --subjects 'SUBJECT' --defaults" or "nats pub SUBJECT 'BODY'" does.
func (term *terminal) writeStream(line string) {
	term.useOwnServer()
	t, js := term.t, term.server.JS
	if args := regexp.MustCompile(`^nats stream add (\w+) --subjects '(.+)' --defaults$`).FindStringSubmatch(line); args != nil {
		_, err := js.CreateStream(t.Context(), jetstream.StreamConfig{Name: args[1], Subjects: args[2:]})
		testkit.Must(t, err)
	} else if args := regexp.MustCompile(`^nats pub (\S+) '(.+)'$`).FindStringSubmatch(line); args != nil {
		_, err := js.Publish(t.Context(), args[1], []byte(args[2]))
		testkit.Must(t, err)
	} else {
		t.Fatalf("the test cannot run %s", line)
	}
}

// writeBucket does what "nats kv add BUCKET" or "nats kv put BUCKET KEY 'VALUE'" does,
// so that the tests do not need the nats command.
func (term *terminal) writeBucket(line string) {
	t := term.t
	term.useOwnServer()
	switch args := strings.SplitN(line, " ", 6)[2:]; {
	case args[0] == "add" && len(args) == 2:
		_, err := term.server.JS.CreateKeyValue(t.Context(), jetstream.KeyValueConfig{Bucket: args[1]})
		testkit.Must(t, err)
	case args[0] == "put" && len(args) == 4:
		bucket, err := term.server.JS.KeyValue(t.Context(), args[1])
		testkit.Must(t, err)
		_, err = bucket.PutString(t.Context(), args[2], strings.Trim(args[3], "'"))
		testkit.Must(t, err)
	default:
		t.Fatalf("the test cannot run %s", line)
	}
}
