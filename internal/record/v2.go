package record

import (
	"cmp"

	"github.com/jetjoin/jetjoin/internal/parse/jsonscan"
	"github.com/jetjoin/jetjoin/internal/version"
)

// Replay makes a new Reader read records as the given version did.
func (r *Reader) Replay(rules version.Number) {
	r.rules = rules
	for _, e := range r.Expressions() {
		e.Replay(rules)
	}
	if r.byV2() {
		r.row.stages = r.stagesByV2()
		r.computeAllByV2()
	}
}

// computeAllByV2 has all of an input's computed fields evaluated, even after one has failed.
func (p *plan) computeAllByV2() {
	for _, input := range p.inputs {
		for _, c := range input.computed {
			c.placing = true
		}
	}
}

// byV2 reports whether the reader replays what version 2, or an earlier one, decided.
func (r *Reader) byV2() bool { return r.rules.UpTo(version.Second) }

// readChangeByV2 evaluates where before delete_when, and leaves the earlier entry after a
// change that fails where or is invalid. A blank or null value deletes from a bucket too.
func (r *Reader) readChangeByV2(p *inputPlan, rec *Record) {
	found, t, body := &r.reading, p.table, rec.Data
	defer func() { found.Shard = r.shardOf(found.RawKey) }()
	if isBlank(jsonscan.TrimSpace(jsonscan.TrimMark(body))) {
		body = nil
	}
	data, tombstone := t.open(body)
	var err error
	if found.Data, err = p.scanner.Scan(data); err != nil {
		found.Reason, found.Detail = Invalid, err.Error()
		return
	}
	r.meet(p, rec)
	if err = p.computed.evaluate(); p.where != nil && (tombstone && !p.where.readsBody || !tombstone && err == nil) {
		var passes bool
		passes, err = p.where.holds()
		found.Filtered = err == nil && !passes
	}
	if found.Reason, found.Detail = r.readKey(p); found.Reason != "" {
		found.RawKey = found.RawKey[:0]
	}
	if err != nil {
		found.Reason, found.Detail = Invalid, err.Error()
	} else if found.Filtered {
		found.Reason, found.Detail = "", ""
	}
	r.judgeChangeByV2(p, tombstone)
}

func (r *Reader) judgeChangeByV2(p *inputPlan, tombstone bool) {
	found, t := &r.reading, p.table
	unkeyed := t.rekeyed && !tombstone && found.Reason == NoKey
	found.Everywhere = t.copied && (len(found.RawKey) > 0 || tombstone && t.rekeyed || unkeyed)
	var deleted bool
	switch {
	case tombstone:
		found.Filtered, found.bare = found.Filtered || !r.namesEntry(t), len(found.RawKey) == 0
		found.Reason, found.Detail, deleted = "", "", true
	case unkeyed:
		if found.Removes = true; p.time != nil {
			found.Time = cmp.Or(p.record.Stored, r.Now)
		}
	case found.Reason == "" && !found.Filtered && t.deleteWhen != nil:
		var err error
		if deleted, err = t.deleteWhen.holds(); err != nil {
			found.Reason, found.Detail = Invalid, err.Error()
		}
	}
	if found.Reason != "" || found.Filtered {
		return
	}
	if p.time != nil {
		if found.Reason, found.Detail = r.readTime(p); found.Reason != "" && tombstone {
			found.Reason, found.Detail, found.Time = "", "", cmp.Or(p.record.Stored, r.Now)
		}
	}
	found.Removes = deleted && found.Reason == ""
}

// stagesByV2 has every table looked up, and every field computed, before the join's where.
func (p *plan) stagesByV2() rowStages {
	s := rowStages{early: p.row.computed, beforeWhere: len(p.join.Tables)}
	for table := range p.join.Tables {
		s.tables = append(s.tables, table)
	}
	return s
}

// Rules returns the version that the reader reads by. Zero stands for the newest.
func (r *Reader) Rules() version.Number { return r.rules }
