package view

import (
	"bytes"
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/tablestats"
	"github.com/jetjoin/jetjoin/internal/joinfile"
	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/operator/cold"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/spill/spilltest"
)

var start = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

// cluster is every shard of a view, with what a router does for them, and a bucket of the rows. It fails the
// test if a row repeats the last, or if a row that does not exist is removed.
type cluster struct {
	t      testing.TB
	router *record.Reader
	shards []*View
	now    time.Time
	seq    uint64

	rows map[string]string
	// given has each row and removal, and letters each dead letter. fates counts the changes that are accounted for.
	given, letters []string
	sent, fates    int
}

func parse(t testing.TB, file string) *spec.Spec {
	t.Helper()
	join, err := joinfile.Parse([]byte(file))
	if err != nil {
		t.Fatal(err)
	}
	return join
}

func inMemory() cold.Store { return cold.None }

func newCluster(t testing.TB, file string, newStore func() cold.Store) *cluster {
	t.Helper()
	join := parse(t, file)
	c := &cluster{t: t, now: start, rows: map[string]string{}}
	var err error
	c.router, err = record.NewReader(join)
	c.check(err)
	for shard := range join.Shards {
		v, err := New(join, shard, newStore(), c.take)
		c.check(err)
		c.shards = append(c.shards, v)
	}
	return c
}

func (c *cluster) check(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}

func (c *cluster) take(o *operator.Outcome) bool {
	key := strings.Join(o.Key(), ",")
	last, had := c.rows[key]
	switch o.Kind {
	case operator.Row:
		text, _ := o.AppendRow(nil, 1<<30)
		if string(text) == last || o.Replaces != had {
			c.t.Fatalf("key %s: the row %s comes after %q, and Replaces is %t", key, text, last, o.Replaces)
		}
		c.rows[key], c.given = string(text), append(c.given, fmt.Sprintf("%s %s=%s", o.Time().Sub(start), key, text))
	case operator.Removed:
		if !had {
			c.t.Fatalf("key %s is removed, and has no row", key)
		}
		delete(c.rows, key)
		c.given = append(c.given, fmt.Sprintf("%s %s removed", o.Time().Sub(start), key))
	case operator.DeadRow:
		c.letters = append(c.letters, fmt.Sprintf("%s %s %s", key, o.Reason, o.Record(0).Data))
	case operator.Dead:
		c.letters = append(c.letters, fmt.Sprintf("%s %s", o.Reason, o.Detail))
		c.fates++
	case operator.Changed, operator.Filtered:
		c.fates++
	}
	return true
}

// load routes a change without moving the time.
func (c *cluster) load(table, subject, data string) {
	c.seq++
	c.sent++
	rec := &record.Record{Position: record.Position{Seq: c.seq}, Source: table, Subject: subject, Stored: c.now, Data: []byte(data)}
	found := c.router.Locate(rec)
	for shard, v := range c.shards {
		if own := *rec; found.BareFor(shard) {
			own.Data = record.AppendBareKey(nil, found.RawKey)
			v.Add(&own)
		} else if found.Reaches(shard) {
			v.Add(&own)
		}
	}
}

func (c *cluster) send(table string, changes ...string) {
	for _, data := range changes {
		c.pass(0)
		c.load(table, "", data)
	}
}

func (c *cluster) pass(d time.Duration) {
	c.now = c.now.Add(d)
	for _, v := range c.shards {
		v.Tick(c.now)
	}
}

// restart replaces each shard by what its snapshot restores.
func (c *cluster) restart() {
	for i, v := range c.shards {
		c.shards[i] = c.restored(v)
	}
}

func (c *cluster) restored(v *View) *View {
	var snapshot bytes.Buffer
	c.check(v.Snapshot(&snapshot))
	restored, err := Restore(&snapshot, spilltest.Reopen(c.t, v.cold), c.take)
	c.check(err)
	return restored
}

// grow doubles the shards.
func (c *cluster) grow() {
	for _, parent := range c.shards {
		c.shards = append(c.shards, c.restored(parent))
	}
	for shard, v := range c.shards {
		_, err := v.KeepShare(shard, len(c.shards))
		c.check(err)
	}
	var err error
	c.router, err = record.NewReader(c.shards[0].Spec())
	c.check(err)
}

func (c *cluster) reconfigure(file string) {
	for _, v := range c.shards {
		c.check(v.Reconfigure(parse(c.t, file)))
	}
}

func (c *cluster) counts() (all tablestats.View) {
	for _, v := range c.shards {
		all.Add(v.Stats().View)
	}
	all.Bytes = 0
	return all
}

// expect lets a second pass, and compares the rows.
func (c *cluster) expect(want map[string]string) {
	c.t.Helper()
	if c.pass(time.Second); !maps.Equal(c.rows, want) {
		c.t.Fatalf("the rows are\n%v, want\n%v\nletters: %q", c.rows, want, c.letters)
	}
}
