package publish

import (
	"hash/maphash"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/parse/jsonscan"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// destination is where the records of a source or a table go.
type destination struct {
	subjects []subject // one for each shard, or just the subject in from
	json     bool
	// changes says that a table reads these records.
	changes bool
	// inTurn says that these records must keep their order relative to all other records, since
	// their keys do not show which records they will join.
	inTurn bool
	// splits says that the router splits each of these records into several.
	splits bool
	// holds says that only the held fields are published. A subject in from is the user's, and gets all.
	holds bool
}

// A subject is a subject to publish to, with a number. Inputs that share a subject share its
// number.
type subject struct {
	name   string
	number int
}

func destinations(s *spec.Spec) (byInput []destination, subjects int) {
	numbers := map[string]int{}
	numbered := func(name string) subject {
		if _, known := numbers[name]; !known {
			numbers[name] = len(numbers)
		}
		return subject{name, numbers[name]}
	}
	for i, input := range spec.Inputs(s) {
		d, sharers := destination{json: spec.HasJSONBodies(input), changes: spec.KindOf(s, i).IsTable()}, spec.SameSubject(s, i)
		d.splits, d.holds = input.Each != spec.Each{}, len(input.Hold) > 0 && !s.Routed()
		for _, other := range sharers {
			d.splits = d.splits || spec.Input(s, other).Each != spec.Each{}
			d.changes = d.changes || spec.KindOf(s, other).IsTable()
		}
		d.inTurn = d.changes || s.Match == spec.MatchOne && (len(sharers) > 0 || d.splits)
		if s.Routed() {
			d.subjects = []subject{numbered(shardlog.PublishSubject(*input))}
		} else {
			for shard := range s.Shards {
				d.subjects = append(d.subjects, numbered(names.In(s.Name, shard, input.Name)))
			}
		}
		byInput = append(byInput, d)
	}
	return byInput, len(numbers)
}

// route puts a record in a message to each subject that must get it. It reads the
// record only if its shard or its order depends on that.
func (p *Packer) route(rec *Record, input int) {
	to := &p.destinations[input]
	orderMatters := p.most > 1 && p.join.Match == spec.MatchOne && !to.inTurn
	if !to.changes && (!to.json || len(to.subjects) == 1 && !orderMatters) {
		p.add(rec, to, to.subjects[0], 0)
		return
	}
	found := rec.Found
	if found == nil {
		p.unread = record.Record{Source: rec.Source, Header: record.AppendHeader(p.unread.Header[:0], rec.Header), Data: jsonscan.TrimMark(rec.Data)}
		found = p.reader.Read(&p.unread)
	}
	own := to.subjects[min(found.Shard, len(to.subjects)-1):][:1]
	switch {
	case found.Truncates || found.OldKey != nil:
		p.addWideChange(rec, to, found)
	case to.changes && to.splits: // which may change any keys
		p.addChange(rec, to, own, "")
	case found.Grouped && len(to.subjects) > 1:
		p.addGroupedChange(rec, to, found)
	case to.changes && found.Everywhere:
		p.addChange(rec, to, to.subjects, string(found.RawKey))
	case to.changes:
		p.addChange(rec, to, own, string(found.RawKey))
	case orderMatters && len(found.RawKey) > 0:
		seen, notBefore := p.sightings.sight(maphash.Bytes(p.seed, found.RawKey), input, found.Time, p.join.Timeout), 0
		if seen.ordered {
			notBefore = seen.place
		}
		seen.place = max(seen.place, p.add(rec, to, own[0], notBefore))
	default:
		p.add(rec, to, own[0], 0)
	}
}

// change identifies the changes to one key on one subject.
type change struct {
	subject int
	key     string
}

// addChange adds a table's change to the batch. If another message of the current stage changes the
// same key on the same subject, it starts a new stage first. Otherwise the first message might be
// retried after the second, and the table would keep the older record for good.
func (p *Packer) addChange(rec *Record, to *destination, subjects []subject, key string) {
	for _, s := range subjects {
		entry, into := change{s.number, key}, &p.packs[s.number]
		place, again := p.changed[entry]
		if together := p.fits(rec, into) && into.place == place && packable(rec); again && !together {
			p.endStage()
		}
		place = p.add(rec, to, s, 0)
		p.changed[entry] = place
	}
}

// addGroupedChange adds a change to a table that is divided by its many fields. The shard that keeps
// the record gets it whole, and the others get its bare key.
func (p *Packer) addGroupedChange(rec *Record, to *destination, found *record.Reading) {
	key := string(found.RawKey)
	bare := Record{Source: rec.Source, Data: record.AppendBareKey(nil, found.RawKey)}
	// A change that its caller publishes twice must be dropped as a repeat by all shards or by none.
	if id := rec.Header.Get(jetstream.MsgIDHeader); id != "" {
		bare.Header = nats.Header{jetstream.MsgIDHeader: {id}}
	}
	for shard := range to.subjects {
		switch own := to.subjects[shard:][:1]; {
		case found.BareFor(shard):
			p.addChange(&bare, to, own, key)
		case found.KeptBy(shard) || !found.Ignored():
			p.addChange(rec, to, own, key)
		}
	}
}

// addWideChange adds a change that affects several keys. The change gets a stage of its own, so
// that it keeps its order relative to every other change of those keys.
func (p *Packer) addWideChange(rec *Record, to *destination, found *record.Reading) {
	p.endStage()
	for shard, s := range to.subjects {
		if len(to.subjects) == 1 || found.Reaches(shard) {
			p.add(rec, to, s, 0)
		}
	}
	p.endStage()
}
