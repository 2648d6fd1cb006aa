package deploy

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// fleet is a demo's containers, told apart by the program that they run.
type fleet struct {
	servers, workers []*container
	feeder           *container
}

// startFleet returns once every probe passes and rows are coming.
func startFleet(t *testing.T, containers []*container) *fleet {
	hosts, byProgram := network{}, map[string][]*container{}
	for _, c := range containers {
		hosts.add(t, c)
		byProgram[c.argv[0]] = append(byProgram[c.argv[0]], c)
	}
	servers, workers, feeders := byProgram["nats-server"], byProgram["worker"], byProgram["feeder"]
	if len(workers) < 2 || len(feeders) != 1 || len(servers)+len(workers)+1 != len(containers) {
		t.Fatalf("want servers, several workers and one feeder, got %v", byProgram)
	}
	// An engine would reach this order by restarting what fails.
	for _, tier := range [][]*container{servers, workers, feeders} {
		for _, c := range tier {
			c.start(t)
		}
		for _, c := range tier {
			c.awaitProbes(t)
		}
	}
	f := &fleet{servers, workers, feeders[0]}
	f.awaitRows(t)
	return f
}

// status is the part of "worker status --json" that is checked.
type status struct {
	Backlog int
	Rows    int
	Sources []struct{ In int }
	Shards  []struct{ Owner string }
}

// ask runs a worker command in a worker's container, on that worker's join file.
func (f *fleet) ask(t *testing.T, args ...string) (string, error) {
	c := f.workers[0]
	file := c.argv[slices.Index(c.argv, "--config")+1]
	return try(c.exec(t, slices.Concat([]string{"worker"}, args, []string{"--config", file})...))
}

func (f *fleet) awaitStatus(t *testing.T, what string, done func(status) bool) (s status) {
	t.Helper()
	eventually(t, what, func() error {
		text, err := f.ask(t, "status", "--json")
		if err != nil {
			return err
		}
		if s = decode[status](t, text); !done(s) {
			return fmt.Errorf("the status is %+v", s)
		}
		return nil
	})
	return s
}

// awaitRows waits until every worker has shards, and then for new rows.
func (f *fleet) awaitRows(t *testing.T) {
	t.Helper()
	before := f.awaitStatus(t, "the shards to be shared", func(s status) bool {
		owners := map[string]bool{}
		for _, shard := range s.Shards {
			owners[shard.Owner] = true
		}
		return !owners[""] && len(owners) == len(f.workers)
	})
	f.awaitStatus(t, "new rows", func(s status) bool { return s.Rows > before.Rows })
}

// roll restarts every worker and then every server, one at a time, while the
// feeder sends.
func (f *fleet) roll(t *testing.T) {
	for _, c := range slices.Concat(f.workers, f.servers) {
		c.stop(t)
		c.start(t)
		c.awaitProbes(t)
		f.awaitRows(t)
	}
}

// wantNothingLost stops the feeder, and holds the output to what that sent.
func (f *fleet) wantNothingLost(t *testing.T) {
	f.feeder.stop(t)
	sent, err := strconv.Atoi(submatch(t, `(\d+) records to join`, f.feeder.process.log()))
	must(t, err)
	s := f.awaitStatus(t, fmt.Sprint("exactly ", sent, " records to be read"), func(s status) bool {
		return s.Backlog == 0 && s.Sources[0].In+s.Sources[1].In == sent
	})
	var text string
	eventually(t, "the rows", func() (err error) {
		text, err = f.ask(t, "tail")
		return err
	})
	// The feeder leaves out some ages and no genders, so each age makes a row.
	rows, ages := strings.Fields(text), s.Sources[1].In
	must(t, checkPeople(rows, ages))
	t.Logf("%d records made %d rows", sent, len(rows))

	refused(t, checkPeople(rows[1:], ages), "want")
	refused(t, checkPeople(append(rows[1:], rows[1]), ages), "twice")
	refused(t, checkPeople([]string{`{"gender":"female","age":20}`}, 1), "nobody")
}

// checkPeople checks that the rows are so many different people of the demo.
func checkPeople(rows []string, count int) error {
	seen := map[int]bool{}
	for _, row := range rows {
		var gender string
		var age int
		_, err := fmt.Sscanf(row, `{"gender":%q,"age":%d}`, &gender, &age)
		if err != nil || gender != [2]string{"male", "female"}[age%2] {
			return fmt.Errorf("the row %s is nobody's", row)
		}
		if seen[age] {
			return fmt.Errorf("the row %s came twice", row)
		}
		seen[age] = true
	}
	if len(rows) != count {
		return fmt.Errorf("there are %d rows, want %d", len(rows), count)
	}
	return nil
}

// wantStatusPage checks that a port of a worker serves the page.
func wantStatusPage(t *testing.T, c *container, port string) {
	t.Helper()
	page, err := get(c.local(t, "http://:"+port+"/"))
	must(t, err)
	if !strings.Contains(page, "<title>") {
		t.Errorf("port %s of %s serves no page:\n%s", port, c.name, page)
	}
}
