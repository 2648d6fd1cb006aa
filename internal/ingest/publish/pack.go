package publish

import (
	"bytes"
	"crypto/rand"
	"hash/maphash"
	"maps"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/parse/jsonscan"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// firstRoom is the most bytes that are allocated in advance for a pack, which is a message of
// several records.
const firstRoom = 64 << 10

// Batch is the messages of some records, in the order of their first records.
type Batch struct {
	// Stages must each be stored before the next is sent.
	Stages  [][]*nats.Msg
	Records int
}

// Packer turns records into batches. It is not safe for concurrent use.
type Packer struct {
	join         *spec.Spec
	reader       *record.Reader
	destinations []destination // by input
	most         int           // records in a message
	maxMessage   func() int
	idPrefix     string
	sent         uint64
	seed         maphash.Seed
	unread       record.Record // scratch for the reader
	held         Record        // scratch for a record that the setting hold has made smaller

	// topology is nil unless the records go straight to the shards' logs.
	topology     *topologyWatch
	fileShards   int    // the number of shards that a Record's Found goes by
	shardsHeader string // empty unless the join has grown

	// The batch that is being made.
	batch    Batch
	limit    int // bytes in a message
	expected int // records still to come, at most
	last     *destination
	messages []*nats.Msg
	// messages[:staged] are already in a stage, and messages[:closed] take no more records.
	staged, closed int
	packs          []pack // the newest pack of each subject
	sightings      sightings
	changed        map[change]int // for each key changed in this stage, the index of its last message
}

// pack is a message that is being filled.
type pack struct {
	msg     *nats.Msg
	place   int // among the messages
	records int
}

// NewPacker returns a Packer that puts up to most records in a message. The Packer calls maxMessage
// at the start of each batch to learn how many bytes a message may have, since the connection may
// have moved to another server.
func NewPacker(join *spec.Spec, most int, maxMessage func() int) (*Packer, error) {
	reader, err := record.NewReader(join)
	if err != nil {
		return nil, err
	}
	p := &Packer{
		join: join, fileShards: join.Shards, reader: reader, most: most, maxMessage: maxMessage, idPrefix: shardlog.FeederID + rand.Text()[:14], seed: maphash.MakeSeed(),
		changed: map[change]int{},
	}
	var subjects int
	p.destinations, subjects = destinations(join)
	p.packs = make([]pack, subjects)
	return p, nil
}

// Add copies a record into the batch. more is how many further records the batch may get, which is
// used to size the packs' buffers.
func (p *Packer) Add(rec *Record, more int) {
	if p.last == nil {
		p.followTopology()
	}
	if rec.Found != nil && p.join.Shards != p.fileShards {
		rec = &Record{Source: rec.Source, Data: rec.Data, Header: rec.Header}
	}
	input := spec.InputIndex(p.join, rec.Source)
	to := &p.destinations[input]
	switch last := p.last; {
	case last == nil:
		p.limit, p.reader.Now = p.maxMessage(), time.Now()
	case to.subjects[0].number == last.subjects[0].number:
	case spec.FormOf(p.join) == spec.FormView: // its rows end the same in whichever order its tables change
	case to.changes || last.changes:
		p.endStage()
	case to.inTurn || last.inTurn:
		p.closed = len(p.messages)
	}
	p.last, p.expected = to, more
	p.batch.Records++
	if to.holds {
		p.held = *rec
		p.held.Data, rec = p.reader.HeldBody(input, rec.Data), &p.held
	}
	p.route(rec, input)
}

// Take returns the batch, and begins the next.
func (p *Packer) Take() (batch Batch) {
	p.endStage()
	batch, p.batch = p.batch, Batch{}
	p.last, p.messages, p.staged, p.closed = nil, nil, 0, 0
	clear(p.packs)
	p.sightings.reset()
	return batch
}

func (p *Packer) endStage() {
	if len(p.messages) > p.staged {
		p.batch.Stages = append(p.batch.Stages, p.messages[p.staged:])
	}
	if p.staged, p.closed = len(p.messages), len(p.messages); len(p.changed) > 0 {
		p.changed = map[change]int{}
	}
}

// add puts a record in a message whose index is at least notBefore, and returns that message's
// index.
func (p *Packer) add(rec *Record, to *destination, s subject, notBefore int) int {
	switch into := &p.packs[s.number]; {
	case !to.json:
		p.closed = len(p.messages) // its key is not known here, so no later record may overtake it
		p.addMessage(s, bytes.Clone(rec.Data), maps.Clone(rec.Header))
	case p.most <= 1 || !packable(rec):
		*into = pack{} // so that no later record overtakes this one
		p.addMessage(s, bytes.Clone(rec.Data), maps.Clone(rec.Header))
	case !p.fits(rec, into) || into.place < notBefore:
		each := len(rec.Data) + 8
		data := make([]byte, 0, min(p.limit, each*(1+min(p.most-1, p.expected, firstRoom/each)), firstRoom))
		msg := p.addMessage(s, append(data, rec.Data...), nats.Header{shardlog.ContentType: {shardlog.Packed}})
		*into = pack{msg, len(p.messages) - 1, 1}
	default:
		into.msg.Data = append(append(into.msg.Data, '\n'), rec.Data...)
		into.records++
		return into.place
	}
	return len(p.messages) - 1
}

func (p *Packer) fits(rec *Record, into *pack) bool {
	return into.msg != nil && into.place >= p.closed && into.records < p.most && len(into.msg.Data)+1+len(rec.Data) <= p.limit
}

// packable reports whether a record would come out of a pack as it went in.
func packable(rec *Record) bool {
	data := jsonscan.TrimSpace(rec.Data)
	if len(rec.Header) > 0 || len(data) == 0 || bytes.IndexByte(rec.Data, '\n') >= 0 {
		return false
	}
	// An array, a byte-order mark or half an object would be read differently if it were one line
	// among several.
	return data[0] != '[' && (data[0] == '{') == (data[len(data)-1] == '}')
}

// addMessage adds a message to the batch, with an id by which the server can recognize a retry.
func (p *Packer) addMessage(s subject, data []byte, header nats.Header) *nats.Msg {
	if header == nil {
		header = nats.Header{}
	}
	if header.Get(jetstream.MsgIDHeader) == "" {
		p.sent++
		header.Set(jetstream.MsgIDHeader, p.idPrefix+strconv.FormatUint(p.sent, 36))
	}
	if p.shardsHeader != "" && p.last.changes {
		header.Set(shardlog.ShardsHeader, p.shardsHeader)
	}
	msg := &nats.Msg{Subject: s.name, Header: header, Data: data}
	p.messages = append(p.messages, msg)
	return msg
}
