package feed

import (
	"bytes"
	"maps"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/engine/jsonscan"
	"github.com/jetjoin/jetjoin/internal/engine/record"
	"github.com/jetjoin/jetjoin/internal/engine/spec"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/pkg/join"
)

// packer turns records into messages.
type packer struct {
	spec         *join.Spec
	reader       *record.Reader
	destinations []destination // by input
	most         int           // records in a message
	idPrefix     string
	sent         uint64

	batch
}

// batch is the messages of one call to Publish, in the order of their first records.
type batch struct {
	limit int // bytes in a message
	left  int // records still to come

	messages []*nats.Msg
	// stages are those of the messages that are complete, and staged how many they have.
	stages [][]*nats.Msg
	staged int

	open      map[string]*pack // by subject
	sightings map[string]sighting
	changed   map[string]int // the place of each key's change in this stage
}

// pack is a message that is being filled.
type pack struct {
	msg     *nats.Msg
	place   int // among the messages
	records int
}

// stagesOf returns the messages of some records. Each stage must be stored before the next is sent.
func (p *packer) stagesOf(records []Record, limit int) [][]*nats.Msg {
	p.batch = batch{limit: limit, open: map[string]*pack{}, sightings: map[string]sighting{}, changed: map[string]int{}}
	defer func() { p.batch = batch{} }()
	p.reader.Now = time.Now()
	var last *destination
	for i := range records {
		input := spec.InputIndex(p.spec, records[i].Source)
		switch to := &p.destinations[input]; {
		case last == nil || to.subjects[0] == last.subjects[0]:
		case to.changes || last.changes:
			p.endStage()
		case to.inTurn || last.inTurn:
			clear(p.open)
		}
		last, p.left = &p.destinations[input], len(records)-i
		p.route(&records[i], input)
	}
	p.endStage()
	return p.stages
}

func (b *batch) endStage() {
	if len(b.messages) > b.staged {
		b.stages, b.staged = append(b.stages, b.messages[b.staged:]), len(b.messages)
	}
	clear(b.open)
	clear(b.changed)
}

// add puts a record in a message at a place or after it, and returns that message's place.
func (p *packer) add(rec *Record, to *destination, subject string, notBefore int) int {
	switch into := p.open[subject]; {
	case !to.json:
		clear(p.open) // its key is not known here, so no later record may overtake it
		p.messages = append(p.messages, p.message(subject, rec.Data, maps.Clone(rec.Header)))
	case p.most <= 1 || !packable(rec):
		delete(p.open, subject) // so that no later record overtakes this one
		p.messages = append(p.messages, p.message(subject, rec.Data, maps.Clone(rec.Header)))
	case !p.fits(rec, into) || into.place < notBefore:
		data := make([]byte, 0, min(p.limit, (len(rec.Data)+8)*min(p.most, p.left), 64<<10))
		into = &pack{p.message(subject, append(data, rec.Data...), nats.Header{shardlog.ContentType: {shardlog.Packed}}), len(p.messages), 1}
		p.open[subject], p.messages = into, append(p.messages, into.msg)
	default:
		into.msg.Data = append(append(into.msg.Data, '\n'), rec.Data...)
		into.records++
		return into.place
	}
	return len(p.messages) - 1
}

func (p *packer) fits(rec *Record, into *pack) bool {
	return into != nil && into.records < p.most && len(into.msg.Data)+1+len(rec.Data) <= p.limit
}

// addChange never has two messages of a stage change one key in one stream. If the first
// were retried after the second, the table would keep the older record for good.
func (p *packer) addChange(rec *Record, to *destination, subjects []string, key string) {
	for _, subject := range subjects {
		entry, into := subject+" "+key, p.open[subject]
		place, again := p.changed[entry]
		if together := p.fits(rec, into) && into.place == place && packable(rec); again && !together {
			p.endStage()
		}
		p.changed[entry] = p.add(rec, to, subject, 0)
	}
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
