package feed

import (
	"bytes"
	"maps"
	"strconv"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/entry"
	"github.com/jetjoin/jetjoin/pkg/join"
	"github.com/jetjoin/jetjoin/pkg/subjects"
)

// packer turns records into messages.
type packer struct {
	spec     *join.Spec
	reader   *join.Reader
	subjects [][]string // by source and shard
	most     int        // records in a message
	idPrefix string
	sent     uint64
}

// pack is a message that is being filled.
type pack struct {
	msg     *nats.Msg
	records int
}

func destinations(spec *join.Spec) [][]string {
	bySource := make([][]string, len(spec.Sources))
	for i, source := range spec.Sources {
		if spec.Routed() {
			bySource[i] = []string{entry.PublishSubject(source)}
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
	for i := range records {
		rec := &records[i]
		subject := p.subject(rec)
		if p.most <= 1 || !packable(rec) {
			delete(open, subject) // so that no later record overtakes this one
			messages = append(messages, p.message(subject, rec.Data, maps.Clone(rec.Header)))
			continue
		}
		into := open[subject]
		if into == nil || into.records == p.most || len(into.msg.Data)+1+len(rec.Data) > limit {
			room := make([]byte, 0, min(limit, (len(rec.Data)+8)*min(p.most, len(records)-i), 64<<10))
			into = &pack{msg: p.message(subject, room, nats.Header{entry.ContentType: {entry.Packed}})}
			open[subject], messages = into, append(messages, into.msg)
		} else {
			into.msg.Data = append(into.msg.Data, '\n')
		}
		into.msg.Data = append(into.msg.Data, rec.Data...)
		into.records++
	}
	return messages
}

// packable reports whether a record would come out of a pack as it went in.
func packable(rec *Record) bool {
	return len(rec.Header) == 0 && bytes.IndexByte(rec.Data, '\n') < 0 && len(bytes.TrimSpace(rec.Data)) > 0
}

func (p *packer) subject(rec *Record) string {
	choices := p.subjects[p.spec.SourceIndex(rec.Source)]
	if len(choices) == 1 {
		return choices[0]
	}
	return choices[p.reader.Read(&join.Record{Source: rec.Source, Header: join.AppendHeader(nil, rec.Header), Data: rec.Data}).Shard]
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
