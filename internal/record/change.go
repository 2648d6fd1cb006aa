package record

import (
	"cmp"
	"slices"
	"unicode/utf8"

	"github.com/go-faster/jx"

	"github.com/jetjoin/jetjoin/internal/parse/jsonscan"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// This is what a table's change does to its key. A change either becomes the key's entry
// or removes the key, so that no row is given an entry that is known to be outdated. The
// exception is one that fails where in a table with filtered: ignore.

// readChange is [Reader.read] for a table.
func (r *Reader) readChange(p *inputPlan, rec *Record) {
	if r.byV2() {
		r.readChangeByV2(p, rec)
		return
	}
	found, t := &r.reading, p.table
	data, tombstone := t.open(rec.Data)
	var err error
	if found.Data, err = p.scanner.Scan(data); err != nil {
		r.readUnreadable(p, rec, Invalid, err.Error())
		return
	}
	if r.meet(p, rec); !tombstone {
		r.samples[found.Source].records++
	}
	deleted, filtered, err := p.judgeChange(tombstone)
	if found.Reason, found.Detail = r.readKey(p); found.Reason != "" {
		found.RawKey = found.RawKey[:0]
	}
	if tombstone && !r.namesEntry(t) {
		r.readRemovedKey(p, rec)
	}
	switch {
	case err != nil:
		found.Reason, found.Detail = Invalid, err.Error()
	case filtered || tombstone:
		found.Reason, found.Detail = "", ""
		found.Filtered, found.bare = filtered || !r.namesEntry(t), !filtered
	}
	if filtered && t.ignoresFiltered || !r.namesEntry(t) {
		r.findShards(t)
		return
	}
	if p.time != nil {
		if reason, detail := r.readTime(p); reason != "" {
			found.Time = cmp.Or(rec.Stored, r.Now)
			if found.Reason == "" && !filtered && !tombstone && (!deleted || r.hasTime(p)) {
				found.Reason, found.Detail = reason, detail
			}
		}
	}
	found.Removes = deleted || filtered || found.Reason != ""
	r.findShards(t)
}

// RulesOut reports whether a table's where or delete_when rules out an entry that other settings have stored.
// Those settings may have had no use for an event's source, and a condition on the source then rules nothing out.
func (r *Reader) RulesOut(entry *Record) bool {
	found := r.Read(entry)
	p, inSource := r.inputs[found.Source], func(l lookup) bool { return l.inSource != "" }
	if entry.Header.Get(sourceHeader) == nil && (p.where.dependsOn(inSource) || p.table.deleteWhen.dependsOn(inSource)) {
		return false
	}
	return found.Filtered || found.Removes && found.Reason == ""
}

// hasTime reports whether the change just scanned has a value for its time, readable or not.
func (r *Reader) hasTime(p *inputPlan) bool {
	var fault fieldFault
	r.text, fault = p.time.appendText(r.text[:0], p.record)
	return fault.reason != NoKey
}

// judgeChange runs a table's expressions on the change just scanned.
func (p *inputPlan) judgeChange(tombstone bool) (deleted, filtered bool, err error) {
	t := p.table
	if err = p.computed.evaluate(); tombstone {
		return true, t.ignoresFiltered && p.where != nil && !p.where.readsBody && p.where.surelyFails(), nil
	}
	if unsplit := p.each.checkSplit(); unsplit != nil {
		return false, false, unsplit
	}
	if err == nil && t.deleteWhen != nil {
		deleted, err = t.deleteWhen.holds()
	}
	switch {
	case deleted || p.where == nil:
		return deleted, false, err
	case err == nil:
		passes, err := p.where.holds()
		return false, err == nil && !passes, err
	case t.ignoresFiltered && p.where.surelyFails(): // the other expressions were not written for its kind of record
		return false, true, nil
	}
	return false, false, err
}

// ReadRefused is [Reader.Read] for a record whose body could not be decoded or brought
// along. Of a table's change, the message alone may say which key is now outdated.
func (r *Reader) ReadRefused(rec *Record, reason Reason, detail string) *Reading {
	found := r.begin(rec)
	if found.Reason, found.Detail = reason, detail; spec.KindOf(r.join, found.Source).IsTable() && !r.byV2() {
		r.readUnreadable(r.inputs[found.Source], rec, reason, detail)
	} else {
		found.Shard = r.shardOf(nil)
	}
	return found
}

func (r *Reader) readUnreadable(p *inputPlan, rec *Record, reason Reason, detail string) {
	found, t := &r.reading, p.table
	found.Reason, found.Detail = reason, detail
	_, _ = p.scanner.Scan([]byte("{}")) // so that nothing is left of an earlier body
	r.meet(p, rec)
	_, ignored, _ := p.judgeChange(true)
	if !ignored && !slices.ContainsFunc(p.key, lookup.needsBody) {
		if noKey, _ := r.readKey(p); noKey != "" {
			found.RawKey = found.RawKey[:0]
		}
	}
	if found.Removes = !ignored && r.namesEntry(t); found.Removes && p.time != nil {
		if noTime, _ := r.readTime(p); noTime != "" {
			found.Time = cmp.Or(rec.Stored, r.Now)
		}
	}
	if r.findShards(t); t.copied || t.grouped {
		// Its dead letter is for the one shard that gets it from a sender which finds no key in it.
		found.Shard = r.shardOf(nil)
	}
}

// namesEntry reports whether the change just read says which entry it is about: by its
// key, or by the bucket's own.
func (r *Reader) namesEntry(t *tablePlan) bool { return len(r.reading.RawKey) > 0 || t.rekeyed }

// findShards says which shards hold the key of the change just read.
func (r *Reader) findShards(t *tablePlan) {
	found := &r.reading
	found.Shard, found.Everywhere = r.shardOf(found.RawKey), t.copied && (len(found.RawKey) > 0 || found.Removes)
	if t.many != nil {
		r.findGroup(t)
		return
	}
	if t.copied || !t.keyedBySubject {
		return
	}
	if t.decoded, found.encoded = AppendDecodedKey(t.decoded[:0], found.RawKey); found.encoded {
		found.decodedShard = r.shardOf(t.decoded)
	}
}

// open returns the record of a change's body, and whether that only says that its key is gone.
// Of a bucket only a marker does, which is the one change that the router passes on without a body.
func (t *tablePlan) open(body []byte) (data []byte, tombstone bool) {
	switch value := jsonscan.TrimSpace(jsonscan.TrimMark(body)); {
	case len(body) == 0 || !t.bucket && isBlank(value):
		return []byte("{}"), true
	case !t.bucket || len(value) > 0 && value[0] == '{' || !utf8.Valid(value):
		return value, false
	case jx.Valid(value):
		t.text = append(append(t.text[:0], `{"value":`...), value...)
	default:
		t.text = jsonscan.AppendString(append(t.text[:0], `{"value":`...), string(body))
	}
	t.text = append(t.text, '}')
	return t.text, false
}

func isBlank(trimmed []byte) bool { return len(trimmed) == 0 || string(trimmed) == "null" }
