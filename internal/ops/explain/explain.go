// Package explain says what happened to a key, and why.
//
// It only reads. A shard's committed state shows which records are waiting, and the dead letters
// show which records have failed. The shard's log has the other records, and a replay of the log
// shows what they joined. A record that the router filtered is only in the user's stream.
package explain

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/operator/form"
	"github.com/jetjoin/jetjoin/internal/ops/health"
	"github.com/jetjoin/jetjoin/internal/ops/status"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/replay"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/store"
)

// Options narrow a search.
type Options struct {
	// Table, if set, says that the keys are that table's, and the records its changes.
	Table string
	// Since and Until bound when a record was first stored. Zero is no bound.
	Since, Until time.Time
	// Limit is how many of a key's records are shown: the newest.
	Limit int
	// Progress gets a bar during a long search, if it is a terminal.
	Progress io.Writer
}

// Check returns an error for options that could find nothing.
func (o Options) Check() error {
	switch {
	case o.Limit < 1:
		return fmt.Errorf("--limit is %d: make it 1 or more", o.Limit)
	case !o.Until.IsZero() && o.Until.Before(o.Since):
		return fmt.Errorf("--since is %s, which is after --until, %s: swap them", moment(o.Since), moment(o.Until))
	}
	return nil
}

func (o Options) include(stored time.Time) bool {
	return !stored.Before(o.Since) && (o.Until.IsZero() || !stored.After(o.Until))
}

// concerns reports whether the keys that are searched for apply to an input's records.
func (q *search) concerns(input string) bool {
	if q.Table != "" {
		return input == q.Table
	}
	return !spec.KindOf(q.store.Spec, spec.InputIndex(q.store.Spec, input)).IsTable()
}

type search struct {
	Options
	store  *store.Store
	reader *record.Reader
	status *status.Report

	stories        []*story
	exact          map[string]*story      // by Key.id
	loose          map[string][]*story    // by Key.loose
	searchedShards map[int]*searchedShard // by shard
	// lettersSince is the time from which no dead letter has expired or been purged.
	lettersSince time.Time
	// unseen says what could not be looked at in the user's streams.
	unseen []string
}

// searchedShard is a shard that one of the keys belongs to.
type searchedShard struct {
	number int
	join   *spec.Spec // the settings that it decides by
	mark   *mark.Mark // nil if damage has taken it
	damage *replay.Damage
	log    natsx.Bounds
	// faithful says that the replay went over all that the shard has read, and
	// came to the counts that it committed.
	faithful bool
	// warm is the time before which a record's partners may lie outside the replay.
	warm time.Time
}

// Keys returns the lines of each key's story. They hold users' text.
func Keys(ctx context.Context, s *store.Store, keys []Key, options Options) ([]string, error) {
	reports, err := Reports(ctx, s, keys, options)
	return linesOf(reports), err
}

// Reports returns each key's story.
func Reports(ctx context.Context, s *store.Store, keys []Key, options Options) (reports []*Report, _ error) {
	q := &search{Options: options, store: s, exact: map[string]*story{}, loose: map[string][]*story{}, searchedShards: map[int]*searchedShard{}}
	for _, key := range keys {
		shard, err := q.shardOf(ctx, key)
		if err != nil {
			return nil, err
		}
		st := &story{key: key, shard: shard, records: map[place]*finding{}, limit: options.Limit}
		q.stories, q.exact[key.id()] = append(q.stories, st), st
		if input := spec.InputIndex(s.Spec, options.Table); spec.KindOf(s.Spec, input).IsTable() && spec.KeyedBySubject(spec.TableOf(s.Spec, input)) {
			encoded := Key(record.SplitKey(record.AppendEncodedKey(nil, record.JoinKey(key))))
			q.exact[encoded.id()] = cmp.Or(q.exact[encoded.id()], st)
		}
		q.noteArray(st)
		q.loose[key.loose()] = append(q.loose[key.loose()], st)
		q.searchedShards[st.shard] = &searchedShard{number: st.shard, join: s.Spec}
	}
	if spec.FormOf(s.Spec) == spec.FormView && options.Table == "" {
		return q.tellOfView(ctx)
	}
	if err := q.run(ctx); err != nil {
		return nil, err
	}
	for _, st := range q.stories {
		reports = append(reports, q.tell(st))
	}
	return reports, nil
}

func (q *search) run(ctx context.Context) (err error) {
	if q.reader, err = record.NewReader(q.store.Spec); err != nil {
		return err
	}
	if q.status, err = health.Check(ctx, q.store); err != nil {
		return err
	}
	// A similar key may hash to any shard, so every shard is searched. Only one shard's state is in
	// memory at a time.
	for _, part := range q.status.Shards {
		h := q.searchedShards[part.Shard]
		if h == nil && (part.Waiting == 0 || q.Table != "") {
			continue
		}
		err := q.inspect(ctx, part.Shard, func(committed *mark.Mark, core form.Operator, damage *replay.Damage) error {
			if q.searchHeld(part.Shard, core); h == nil {
				return nil
			}
			h.noteState(committed, core, damage)
			return q.searchLog(ctx, h, core)
		})
		if err != nil {
			return err
		}
	}
	// The dead letters are read after the shards, so that they include every letter up to each
	// shard's mark.
	if err := q.searchLetters(ctx); err != nil {
		return err
	}
	if err := q.searchStreams(ctx); err != nil {
		return err
	}
	return q.searchTables(ctx)
}

// inspect calls look once, with a shard's mark and its operator as of that mark. The operator is nil if the shard
// is damaged or has never started, and the mark may then be nil too.
func (q *search) inspect(ctx context.Context, number int, look func(*mark.Mark, form.Operator, *replay.Damage) error) error {
	looked := false
	committed, err := replay.In(q.store, number).Inspect(ctx, func(committed *mark.Mark, op operator.Operator) error {
		core, _ := op.(form.Operator)
		looked = true
		return look(committed, core, nil)
	})
	if damage, damaged := errors.AsType[*replay.Damage](err); !looked && (damaged || err == nil) {
		return look(committed, nil, damage)
	}
	return err
}

// noteState takes what [search.inspect] has found of the shard.
func (h *searchedShard) noteState(committed *mark.Mark, core form.Operator, damage *replay.Damage) {
	if h.mark, h.damage = committed, damage; committed == nil && damage == nil {
		h.mark = mark.Blank(h.join)
	}
	if core != nil {
		h.join = core.Spec()
	}
}

// searchHeld looks through the waiting records of a shard's operator, which may be nil.
func (q *search) searchHeld(number int, core form.Operator) {
	q.noteOpenWindows(number, core)
	for id, st := range q.exact {
		if st.shard != number { // though a parent at its barrier has the key too
			continue
		}
		for held := range form.HeldOf(core, record.SplitKey([]byte(id))) {
			if rec := held.Record(); q.include(rec.Stored) && q.concerns(rec.Source) {
				st.keep(q.describe(number, &rec)).noteHeld(held)
			}
		}
	}
	for held := range form.HeldBy(core) {
		if rec := held.Record(); !held.Settled && q.include(rec.Stored) && q.concerns(rec.Source) {
			q.noteAlike(Key(held.Key()), "is waiting in "+rec.Source)
		}
	}
}

func (q *search) describe(shard int, rec *record.Record) *finding {
	rec = q.reader.Open(rec)
	read := q.reader.Read(rec)
	return &finding{
		place: q.placeOf(shard, rec.Position), source: rec.Source, body: excerpt(rec.Data), sum: crc32.ChecksumIEEE(rec.Data),
		stored: rec.Stored, dated: read.Time, removes: read.Removes,
	}
}

// noteAlike adds a hint to the story of each key that looks like the given key but differs from it.
func (q *search) noteAlike(key Key, state string) {
	for _, st := range q.loose[key.loose()] {
		if !slices.Equal(st.key, key) {
			st.hint(fmt.Sprintf("a key that differs only in %s %s: %s", st.key.difference(key), state, key))
		}
	}
}
