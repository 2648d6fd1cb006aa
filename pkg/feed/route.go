package feed

import (
	"time"

	"github.com/jetjoin/jetjoin/internal/engine/jsonscan"
	"github.com/jetjoin/jetjoin/internal/engine/record"
	"github.com/jetjoin/jetjoin/internal/engine/spec"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/pkg/join"
	"github.com/jetjoin/jetjoin/pkg/subjects"
)

// destination is where the records of a source or a table go.
type destination struct {
	subjects []string // by shard, or the one of from
	json     bool
	// changes says that a table reads them.
	changes bool
	// inTurn says that they neither overtake nor are overtaken, since their keys do not
	// tell which records they meet.
	inTurn bool
}

func destinations(s *join.Spec) (byInput []destination) {
	for i, input := range spec.Inputs(s) {
		d, sharers := destination{json: input.Format == join.FormatJSON, changes: spec.TableOf(s, i) != nil}, spec.SameSubject(s, i)
		for _, other := range sharers {
			d.changes = d.changes || spec.TableOf(s, other) != nil
		}
		d.inTurn = d.changes || s.Match == join.MatchOne && (len(sharers) > 0 || input.Each != join.Each{})
		if s.Routed() {
			d.subjects = []string{shardlog.PublishSubject(*input)}
		} else {
			for shard := range s.Shards {
				d.subjects = append(d.subjects, subjects.In(s.Name, shard, input.Name))
			}
		}
		byInput = append(byInput, d)
	}
	return byInput
}

// sighting is what has been seen of a key in one batch.
type sighting struct {
	sources uint64 // one bit each
	time    time.Time
	place   int  // of the last message with the key
	ordered bool // its records must keep their order
}

// route puts a record in a message to each subject that must get it. It reads the
// record only if its shard or its order depends on that.
func (p *packer) route(rec *Record, input int) {
	to := &p.destinations[input]
	orderMatters := p.most > 1 && p.spec.Match == join.MatchOne && !to.inTurn
	if !to.changes && (!to.json || len(to.subjects) == 1 && !orderMatters) {
		p.add(rec, to, to.subjects[0], 0)
		return
	}
	found := p.reader.Read(&record.Record{Source: rec.Source, Header: record.AppendHeader(nil, rec.Header), Data: jsonscan.TrimMark(rec.Data)})
	own := to.subjects[found.Shard%len(to.subjects):][:1]
	switch {
	case to.changes && found.Everywhere:
		p.addChange(rec, to, to.subjects, string(found.RawKey))
	case to.changes:
		p.addChange(rec, to, own, string(found.RawKey))
	case orderMatters && len(found.RawKey) > 0:
		key, seen := p.sight(input, found)
		notBefore := 0
		if seen.ordered {
			notBefore = seen.place
		}
		seen.place = max(seen.place, p.add(rec, to, own[0], notBefore))
		p.sightings[key] = seen
	default:
		p.add(rec, to, own[0], 0)
	}
}

// sight notes a record of a key. With match: one, the order of a key's records
// decides its rows once a source repeats, or once they are a timeout apart.
func (p *packer) sight(source int, found *record.Reading) (key string, seen sighting) {
	key = string(found.RawKey)
	seen, known := p.sightings[key]
	if !known {
		seen.time = found.Time
	}
	seen.ordered = seen.ordered || seen.sources&(1<<source) != 0 || found.Time.Sub(seen.time).Abs() > p.spec.Timeout
	seen.sources |= 1 << source
	return key, seen
}
