package e2e

import (
	"context"
	"encoding/json"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/pkg/join"
	"github.com/jetjoin/jetjoin/pkg/jointest"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

// unpaidOrders are the rows of the README's first file. Order 1 is paid in two equal halves.
var unpaidOrders = []string{
	`{"id":2,"name":"Bo Costa","region":"us","due":29.99}`, // its one payment is sent twice
	`{"id":3,"name":null,"region":null,"due":8}`,           // it is sent twice, and its customer is unknown
	`{"id":4,"name":"Ann Berg","region":"eu","due":25.5}`,  // it is paid after 28 minutes
}

// inREADME returns the groups of a pattern's first match.
func inREADME(t *testing.T, pattern string) []string {
	t.Helper()
	match := regexp.MustCompile(pattern).FindStringSubmatch(readFile(t, "../../README.md"))
	if match == nil {
		t.Fatalf("the README has nothing like %s", pattern)
	}
	return match[1:]
}

func firstJoinFile(t *testing.T) string {
	t.Helper()
	return inREADME(t, "(?s)```yaml\n(.*?)```")[0]
}

func TestCommandOfTheREADMERunsItsFirstFile(t *testing.T) {
	t.Parallel()
	shown := inREADME(t, `\$ go run -C (\S+) \.\./\.\./cmd/worker (once -c (\S+) .*)\n((?:{.*\n)+)`)
	dir, args, file, rows := filepath.Join("../..", shown[0]), shown[1], shown[2], shown[3]
	if got := readFile(t, dir, file); got != firstJoinFile(t) {
		t.Errorf("the command runs another file than the README shows:\n%s", got)
	}
	p := command(t, "worker", strings.Fields(args)...)
	p.cmd.Dir = dir
	sameLines(t, "rows", p.start().exits(0).lines(), unpaidOrders)
	if p.stdout.String() != rows || strings.Contains(p.stderr.String(), "warning") {
		t.Errorf("the README shows\n%sand the command gives\n%s", rows, &p.stdout)
	}
}

func TestFirstFileOfTheREADMELive(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), testkit.Patience)
	defer cancel()
	spec, err := join.Parse([]byte(firstJoinFile(t)))
	testkit.Must(t, err)
	fleet, err := jointest.Start(ctx, spec)
	testkit.Must(t, err)
	defer fleet.Close()

	for line := range strings.Lines(exampleFile(t, "unpaid", "customers.jsonl")) {
		var customer map[string]string
		testkit.Must(t, json.Unmarshal([]byte(line), &customer))
		testkit.Must(t, fleet.Put(ctx, "customers", customer["$key"], line))
	}
	fleet.AddWorker(worker.Options{})
	for _, source := range []string{"orders", "payments"} {
		testkit.Must(t, fleet.Publish(ctx, source, strings.Fields(exampleFile(t, "unpaid", source+".jsonl"))...))
	}
	testkit.Must(t, fleet.Advance(ctx, time.Hour))

	var rows []string
	for range unpaidOrders {
		row, err := fleet.NextRow(ctx)
		testkit.Must(t, err)
		rows = append(rows, row)
	}
	sameLines(t, "rows", rows, unpaidOrders)

	name, err := fleet.JetStream.StreamNameBySubject(ctx, "billing.unpaid._")
	testkit.Must(t, err)
	target, err := fleet.JetStream.Stream(ctx, name)
	testkit.Must(t, err)
	for i, region := range []string{"us", "_", "eu"} {
		testkit.Eventually(t, "the alert for region "+region+" is published", func() bool {
			alert, err := target.GetLastMsgForSubject(ctx, "billing.unpaid."+region)
			return err == nil && string(alert.Data) == unpaidOrders[i]
		})
	}
}
