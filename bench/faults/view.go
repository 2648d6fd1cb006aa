//go:build unix

package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/bench/faults/check"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/ops/status"
)

const (
	rootKeys, childKeys, sharedKeys = 4000, 8000, 400
	docsBucket, docsStream          = "DOCS", "KV_DOCS"
)

// viewTables are a view's first table, its many table, and a table that it looks up by a key which moves.
var viewTables = [3]table{{name: "a", keys: rootKeys}, {name: "b", keys: childKeys}, {name: "c", keys: sharedKeys, history: 1}}

var viewed = mode{
	name: "view", pack: 1,
	trial: func(p plain) trial { return &viewing{random: p.random, tables: viewTables} },
	file: fmt.Sprintf(`
  subject: $KV.%s.{key}
tables:
  a: {%s, compute: {group: "id %% %d"}}
  b: {%s, compute: {parent: "key %% %d"}, many: parent}
  c: {%s, by: "a:group", optional: true}
select: ["a:id as root", "b as children", "c:id as shared"]`,
		docsBucket, viewTables[0].origin(), sharedKeys, viewTables[1].origin(), rootKeys, viewTables[2].origin()),
}

// viewing is the trial of a view that is kept in a bucket. Its records are changes, each with a higher version
// than its table's last.
type viewing struct {
	random   *rand.Rand
	tables   [3]table
	versions [3]map[int]int // of the keys that each table has
	// changes counts those of each table, and loaded all those from before the join.
	changes [3]int
	loaded  int
}

func (v *viewing) prepare(ctx context.Context, js jetstream.JetStream, replicas int) error {
	for i := range v.tables {
		t := &v.tables[i]
		v.versions[i] = map[int]int{}
		if err := t.create(ctx, js, replicas); err != nil {
			return err
		}
		if err := v.change(ctx, js, i, t.keys/2); err != nil {
			return err
		}
	}
	v.loaded = v.fed()
	return insist(ctx, "creating bucket "+docsBucket, func(ctx context.Context) error {
		// The history is for the judge, which must see every row. The window is shorter than an outage.
		config := jetstream.StreamConfig{
			Name: docsStream, Subjects: []string{"$KV." + docsBucket + ".>"}, Replicas: replicas, MaxMsgsPerSubject: 10_000, Duplicates: targetWindow,
		}
		_, err := js.CreateStream(ctx, config)
		return err
	})
}

func (v *viewing) feed(ctx context.Context, r *rig, n int) error {
	const all = rootKeys + childKeys + sharedKeys
	for i, t := range v.tables {
		if err := v.change(ctx, r.producer, i, (max(n, 0)*t.keys+v.random.IntN(all))/all); err != nil {
			return err
		}
	}
	r.flow.stored.Store(int64(v.changes[0] + v.changes[1])) // the bucket may drop a change before it is read
	return nil
}

// change puts or deletes n different keys of a table.
func (v *viewing) change(ctx context.Context, js jetstream.JetStream, table, n int) error {
	if n == 0 {
		return nil
	}
	var messages []*nats.Msg
	for _, key := range v.random.Perm(v.tables[table].keys)[:n] {
		v.changes[table]++
		c := check.Change{Key: key, Version: v.changes[table], Deletes: v.random.IntN(5) == 0}
		if v.versions[table][key] = c.Version; c.Deletes {
			delete(v.versions[table], key)
		}
		messages = append(messages, v.tables[table].message(c))
	}
	return publish(ctx, js, messages)
}

func (*viewing) finish(context.Context, *rig) error { return nil }

func (v *viewing) fed() int { return v.changes[0] + v.changes[1] + v.changes[2] - v.loaded }

// settle waits for the bucket to be right, since no count says how many rows the changes will give. It gives up
// once the view has long been at rest.
func (v *viewing) settle(ctx context.Context, r *rig) error {
	busy := time.Now()
	return r.watch(ctx, "the bucket equals the join done afresh", func(report *status.Report) error {
		unread := max(int(r.flow.stored.Load())-read(report.Totals), 0) + int(report.Router.Backlog+report.Backlog)
		if unread > 0 || report.Forwarder.Backlog > 0 {
			busy = time.Now()
			return fmt.Errorf("about %d changes are unread, and %d rows are not forwarded", unread, report.Forwarder.Backlog)
		}
		atRest := time.Since(busy) > election
		found, err := v.judge(ctx, r)
		if err != nil || found.Wrong == 0 {
			return err
		}
		if err = errors.New(found.String()); atRest {
			return final{err}
		}
		return err
	})
}

func (v *viewing) judge(ctx context.Context, r *rig) (verdict, error) {
	histories, rows, removals := map[int][]*check.ViewRow{}, 0, 0
	err := r.each(ctx, docsStream, func(e *shardlog.Entry) error {
		key, err := strconv.Atoi(e.Subject[strings.LastIndexByte(e.Subject, '.')+1:])
		var row *check.ViewRow
		if nats.Header(e.Header).Get("KV-Operation") == "DEL" {
			removals++
		} else if rows++; err == nil {
			err = json.Unmarshal(e.Data, &row)
		}
		histories[key] = append(histories[key], row)
		return err
	})
	view := check.View{Roots: v.versions[0], Children: v.versions[1], Shared: v.versions[2], RootKeys: rootKeys, SharedKeys: sharedKeys}
	found, examples := view.Compare(histories)
	return verdict{fmt.Sprintf("%d rows and %d removals", rows, removals), found, examples}, err
}
