package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/jetjoin/jetjoin/internal/demo/people"
	"github.com/jetjoin/jetjoin/internal/ops/status"
	"github.com/jetjoin/jetjoin/internal/testkit"
)

// documentedSteps returns the commands under a heading of a page of the docs.
func documentedSteps(t *testing.T, page, heading string) (steps []string) {
	t.Helper()
	_, section, _ := strings.Cut(readFile(t, "../../docs/"+page), "\n## "+heading+"\n")
	section, _, _ = strings.Cut(section, "\n#")
	for _, step := range regexp.MustCompile(`(?m)^ *((?:old/|new/)?worker .*)`).FindAllStringSubmatch(section, -1) {
		steps = append(steps, step[1])
	}
	if len(steps) == 0 {
		t.Fatalf("the docs have no steps under %q", heading)
	}
	return steps
}

func TestDocumentedStepsUpgrade(t *testing.T) {
	t.Parallel()
	release := os.Getenv("JETJOIN_TEST_RELEASE")
	if release == "" {
		t.Skip("it needs the release's worker, which .ci/upgrade builds")
	}
	const file = people.JoinFile + "shards: 2\ntimeout: 1h\nretries: 0\n"
	fx, dir := testkit.Serve(t, nil), filepath.Dir(writeFile(t, "people.yaml", file))
	var running *process
	follow := func(steps ...string) (answers string) {
		for _, step := range steps {
			args := strings.Fields(step)
			p := command(t, "worker", append(args[1:], "-s", fx.Server.ClientURL())...)
			if p.cmd.Dir = dir; args[0] == "old/worker" {
				p.cmd.Path = release
			}
			if args[1] != "run" {
				answers += p.start().exits(0).stdout.String()
				continue
			}
			if running != nil {
				running.terminate()
			}
			running = p.start()
			testkit.Eventually(t, step+" has started", func() bool { return strings.Contains(p.stderr.String(), "worker started") })
		}
		return answers
	}
	follow("old/worker run -c people.yaml")
	fx.Create(file).Publish("gender", string(people.Gender(0).Data))

	// Each stage joins the record that the one before has left waiting, and leaves another.
	stages := []struct{ heading, answer string }{{}, {"Upgrade the workers", "the output stream's own max_age: 7d -> none"}}
	for id, stage := range stages {
		if stage.heading != "" {
			if answers := follow(documentedSteps(t, "upgrading.md", stage.heading)...); !strings.Contains(answers, stage.answer) {
				t.Errorf("%s: no step said %q:\n%s", stage.heading, stage.answer, answers)
			}
		}
		fx.Publish("age", string(people.Age(id).Data), `{"without":"a key"}`)
		fx.Publish("gender", string(people.Gender(id+1).Data))
		fx.Await("one more has joined", func(r *status.Report) bool {
			return r.Rows == uint64(id+1) && r.Waiting == 1 && r.Sources[1].Dead["no_key"] == uint64(id+1)
		})
	}
	sameLines(t, "rows", fx.Rows(), peopleRows(len(stages)))
}
