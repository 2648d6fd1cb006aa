package feed

import (
	"bytes"
	"maps"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/engine/jsonscan"
	"github.com/jetjoin/jetjoin/internal/engine/record"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/pkg/join"
	"github.com/jetjoin/jetjoin/pkg/subjects"
)

// packer turns records into messages.
type packer struct {
	spec     *join.Spec
	reader   *record.Reader
	subjects [][]string // by source and shard
	most     int        // records in a message
	idPrefix string
	sent     uint64

	sightings map[string]sighting
}

// pack is a message that is being filled.
type pack struct {
	msg     *nats.Msg
	place   int // among the messages
	records int
}

// sighting is what has been seen of a key in one batch.
type sighting struct {
	sources uint64 // one bit each
	time    time.Time
	place   int  // of the last message with the key
	ordered bool // its records must keep their order
}

func destinations(spec *join.Spec) [][]string {
	bySource := make([][]string, len(spec.Sources))
	for i, source := range spec.Sources {
		if spec.Routed() {
			bySource[i] = []string{shardlog.PublishSubject(source)}
			continue
		}
		for shard := range spec.Shards {
			bySource[i] = append(bySource[i], subjects.In(spec.Name, shard, source.Name))
		}
	}
	return bySource
}

// messages returns the messages in the order of their first records.
func (p *packer) messages(records []Record, limit int) (messages []*nats.Msg) {
	open := map[string]*pack{}
	defer clear(p.sightings)
	for i := range records {
		rec := &records[i]
		subject, key, seen := p.route(rec)
		switch into := open[subject]; {
		case p.spec.Sources[p.spec.SourceIndex(rec.Source)].Format != join.FormatJSON:
			clear(open) // its key is not known here, so no later record may overtake it
			messages = append(messages, p.message(subject, rec.Data, maps.Clone(rec.Header)))
		case p.most <= 1 || !packable(rec):
			delete(open, subject) // so that no later record overtakes this one
			seen.place, messages = len(messages), append(messages, p.message(subject, rec.Data, maps.Clone(rec.Header)))
		case into == nil || into.records == p.most || len(into.msg.Data)+1+len(rec.Data) > limit || seen.ordered && into.place < seen.place:
			data := make([]byte, 0, min(limit, (len(rec.Data)+8)*min(p.most, len(records)-i), 64<<10))
			into = &pack{p.message(subject, append(data, rec.Data...), nats.Header{shardlog.ContentType: {shardlog.Packed}}), len(messages), 1}
			open[subject], seen.place, messages = into, into.place, append(messages, into.msg)
		default:
			into.msg.Data = append(append(into.msg.Data, '\n'), rec.Data...)
			into.records++
			seen.place = max(seen.place, into.place)
		}
		if key != "" {
			p.sightings[key] = seen
		}
	}
	return messages
}

// route returns a record's subject and, where packing could change its rows, its
// key and that key's sighting. It reads the record only if one of them needs it.
func (p *packer) route(rec *Record) (subject, key string, seen sighting) {
	source := p.spec.SourceIndex(rec.Source)
	choices, orderMatters := p.subjects[source], p.most > 1 && p.spec.Match == join.MatchOne
	if len(choices) == 1 && !orderMatters {
		return choices[0], "", seen
	}
	found := p.reader.Read(&record.Record{Source: rec.Source, Header: record.AppendHeader(nil, rec.Header), Data: jsonscan.TrimMark(rec.Data)})
	if orderMatters {
		key, seen = p.sight(source, found)
	}
	return choices[found.Shard%len(choices)], key, seen
}

// sight notes a record of a key. With match: one, the order of a key's records
// decides its rows once a source repeats, or once they are a timeout apart.
func (p *packer) sight(source int, found *record.Reading) (key string, seen sighting) {
	key = strings.Join(found.Key(), "\xff")
	seen, known := p.sightings[key]
	if !known {
		seen.time = found.Time
	}
	seen.ordered = seen.ordered || seen.sources&(1<<source) != 0 || found.Time.Sub(seen.time).Abs() > p.spec.Timeout
	seen.sources |= 1 << source
	return key, seen
}

// packable reports whether a record would come out of a pack as it went in.
func packable(rec *Record) bool {
	data := jsonscan.TrimSpace(rec.Data)
	if len(rec.Header) > 0 || len(data) == 0 || bytes.IndexByte(rec.Data, '\n') >= 0 {
		return false
	}
	// An array, a byte-order mark or half an object is read otherwise beside other lines.
	return data[0] != '[' && (data[0] == '{') == (data[len(data)-1] == '}')
}

// message gives each message the id by which the server knows a retry of it.
func (p *packer) message(subject string, data []byte, header nats.Header) *nats.Msg {
	if header == nil {
		header = nats.Header{}
	}
	if header.Get(jetstream.MsgIDHeader) == "" {
		p.sent++
		header.Set(jetstream.MsgIDHeader, p.idPrefix+strconv.FormatUint(p.sent, 36))
	}
	return &nats.Msg{Subject: subject, Header: header, Data: data}
}
