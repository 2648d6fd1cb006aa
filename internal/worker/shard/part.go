package shard

import (
	"bytes"
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/nats-io/nats.go"

	"github.com/jetjoin/jetjoin/internal/format/deadletter"
	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/format/row"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/operator/report"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/version"
)

// maxTraceparent keeps an overlong traceparent from making a row too large. A real one has 55 bytes.
const maxTraceparent = 512

// maxPerRowHeaders keeps the headers of a pack under the server's limit of 64 kB.
const maxPerRowHeaders = 60_000

func packHeader(places string) nats.Header {
	return nats.Header{shardlog.ContentType: {shardlog.Packed}, row.Header: {places}}
}

// singlyOverhead is what the headers of a pack that is forwarded singly add, apart from the notes in them.
const singlyOverhead = len(row.SinglyHeader+"true"+row.KeysHeader+row.TracesHeader) + 3*len(": \r\n")

// A part is sealed at one of these limits, or when it has as many messages as a batch allows.
const maxPartBytes, maxPartAnswers = 1 << 20, 2000

// part is outcomes that are stored together.
type part struct {
	messages []*nats.Msg
	bytes    int
	duties   duties
}

// duties are the acks, callbacks and logging that must wait until their part is stored.
type duties struct {
	answers  []answer
	timeouts []Timeout
	sample   *deadletter.Letter // the part's first dead letter, to log
}

// partBuilder turns outcomes into the messages of the next part.
type partBuilder struct {
	join       string
	shard      int
	packSize   int // rows in a message
	maxMessage int
	rowSubject string
	packRoom   int // for the rows of a pack, with their places and notes after the first
	singlyRoom int // the same for a pack that is forwarded singly
	timed      bool
	singly     bool // see [spec.ForwardsSingly]

	// rows and letters count the rows, with removals, and the dead letters that the shard has put in messages.
	rows, letters uint64
	// An earlier owner has stored the rows up to the number storedRows, and the dead letters of rows that
	// were too large at the turns in storedOversize.
	storedRows     uint64
	storedOversize []uint64

	part         part
	text         []byte // scratch for one row
	pack         []byte // rows that are not yet a message
	packed       int
	places       row.Places // of the rows in pack
	earliest     int64      // of the first row in pack
	keys, traces row.Notes  // of the rows in pack, if it is forwarded singly
	notes        forwarderNotes
	ofLetter     letterNotes
}

func newPartBuilder(join *spec.Spec, shard, maxMessage int) partBuilder {
	b := partBuilder{join: join.Name, shard: shard, packSize: join.Output.Pack, maxMessage: maxMessage, rowSubject: names.Out(join.Name, shard), timed: join.Timed()}
	b.notes, b.ofLetter = newForwarderNotes(join), letterNotes{join}
	header := packHeader("")
	b.setEarliest(header, math.MinInt64) // the longest value
	b.notes.take(header)
	b.packRoom = b.rowRoom(header) - row.FirstSize - b.notes.sizeAlone() - len("\n")
	if b.singly = spec.ForwardsSingly(join); b.singly {
		b.packSize, b.singlyRoom = spec.RowsForwardedSingly, min(b.packRoom-singlyOverhead, maxPerRowHeaders)
	}
	return b
}

// inherit has the builder keep to what torn commits have stored beyond a mark of the given version.
func (b *partBuilder) inherit(v version.Number, torn mark.Torn) {
	if b.storedOversize = torn.Oversize; !mayHideOversize(v, torn) {
		b.storedRows = b.rows + torn.Rows.Count
	}
}

// made returns how many rows and dead letters the shard has made so far, under any owner.
func (b *partBuilder) made() uint64 { return b.rows + b.letters }

// full reports whether the part must be sealed now. It leaves room for the messages that one more outcome and
// the sealing itself may add.
func (b *partBuilder) full(maxMessages int) bool {
	return len(b.part.messages)+3 > maxMessages || b.part.bytes+len(b.pack) >= min(maxPartBytes, b.maxMessage/2)
}

// take returns the part, and begins the next.
func (b *partBuilder) take() (p part) {
	b.closePack()
	p, b.part = b.part, part{}
	return p
}

func (b *partBuilder) add(msg *nats.Msg) {
	b.part.messages = append(b.part.messages, msg)
	b.part.bytes += len(msg.Data)
}

// addRow adds a row to the part, unless the row is too large for a message. It returns the size limit for the
// row, and whether the row was added.
//
// The limit depends on the output's settings and on the server, and so may differ from an earlier owner's. If that
// owner has stored the row or its dead letter, its choice stands, because the committer leaves those out by count.
func (b *partBuilder) addRow(outcome *operator.Outcome) (limit int, fits bool) {
	if slices.Contains(b.storedOversize, b.made()) {
		return b.rowLimit(outcome), false
	}
	if limit, fits = b.addIfFits(outcome); !fits && b.rows < b.storedRows {
		b.closePack()
		b.text, fits = outcome.AppendRow(b.text[:0], math.MaxInt)
		b.addAlone(outcome, b.rowHeader(outcome), bytes.Clone(b.text))
	}
	return limit, fits
}

// rowLimit returns the limit that addIfFits gives for a row that is too large. The row's dead letter names it, and
// a letter that is stored out of turn is known by its text.
func (b *partBuilder) rowLimit(outcome *operator.Outcome) int {
	if !b.singly && b.packSize > 1 {
		return b.packRoom
	}
	b.closePack()
	return b.roomAlone(b.rowHeader(outcome))
}

// roomAlone returns the size limit of a row that is not packed, and has these headers.
func (b *partBuilder) roomAlone(header nats.Header) int {
	return b.rowRoom(header) - b.notes.sizeAlone()
}

func (b *partBuilder) addIfFits(outcome *operator.Outcome) (limit int, fits bool) {
	switch {
	case b.singly:
		if b.packSingly(outcome) {
			return b.singlyRoom, true
		}
		b.closePack()
	case b.packSize > 1:
		return b.packWhole(outcome)
	}
	header := b.rowHeader(outcome)
	limit = b.roomAlone(header)
	if b.text, fits = outcome.AppendRow(b.text[:0], limit); fits {
		b.addAlone(outcome, header, bytes.Clone(b.text))
	}
	return limit, fits
}

// addOversize adds the dead letter of a row of more than limit bytes. A view's earlier row for the key is
// outdated all the same, so it is removed. The letter goes first, or a torn commit could leave a removal that
// passes for the row.
func (b *partBuilder) addOversize(outcome *operator.Outcome, limit int) error {
	err := b.addLetterWith(nats.Header{mark.OversizeHeader: {strconv.FormatUint(b.made(), 10)}}, outcome, report.LargeRowLetter(outcome, b.shard, limit))
	if outcome.Replaces {
		b.addRemoval(outcome)
	}
	return err
}

// addRemoval adds the removal of the outcome's key. A removal is a message of its own, so it ends a pack.
func (b *partBuilder) addRemoval(outcome *operator.Outcome) {
	b.closePack()
	header := b.rowHeader(outcome)
	header[names.RemovedHeader] = []string{"true"}
	b.addAlone(outcome, header, nil)
}

// addAlone adds a message with one row, or with a removal.
func (b *partBuilder) addAlone(outcome *operator.Outcome, header nats.Header, text []byte) {
	b.rows++
	b.notes.add(outcome, text)
	b.notes.take(header)
	b.add(&nats.Msg{Subject: b.rowSubject, Header: header, Data: text})
}

func (b *partBuilder) packWhole(outcome *operator.Outcome) (limit int, fits bool) {
	if b.text, fits = outcome.AppendRow(b.text[:0], b.packRoom); !fits {
		return b.packRoom, false
	}
	perRow := b.places.Size() + row.FurtherSize + b.notes.size() + b.notes.sizeAlone()
	if len(b.pack)+len(b.text)+perRow > b.packRoom || perRow > maxPerRowHeaders {
		b.closePack()
	}
	b.packText(outcome)
	return b.packRoom, true
}

// packSingly adds a row to a pack that is forwarded singly, and reports whether it could. A row that is too
// large for such a pack may still fit in a message of its own.
func (b *partBuilder) packSingly(outcome *operator.Outcome) (fits bool) {
	key, trace := names.KeyText(outcome.Key()), traceOf(outcome)
	room := b.singlyRoom - len(key) - len(trace) - 2*len(row.NoteSeparator) - row.FurtherSize - b.notes.sizeAlone()
	if room <= 0 || bytes.Contains(trace, []byte(row.NoteSeparator)) {
		return false
	}
	if b.text, fits = outcome.AppendRow(b.text[:0], room); !fits {
		return false
	}
	if len(b.pack)+b.places.Size()+b.keys.Size()+b.traces.Size()+b.notes.size()+len(b.text) > room {
		b.closePack()
	}
	b.keys.Add([]byte(key))
	b.traces.Add(trace)
	b.packText(outcome)
	return true
}

// packText adds the row in b.text to the pack, which has room for it.
func (b *partBuilder) packText(outcome *operator.Outcome) {
	if b.rows++; b.packed == 0 {
		b.earliest = outcome.Earliest()
	}
	b.places.Add(row.Place{Number: b.rows, Time: outcome.Time()})
	b.notes.add(outcome, b.text)
	b.pack = append(append(b.pack, b.text...), '\n')
	if b.packed++; b.packed == b.packSize {
		b.closePack()
	}
}

func (b *partBuilder) closePack() {
	if b.packed == 0 {
		return
	}
	header, data := packHeader(b.places.Take()), bytes.Clone(b.pack)
	switch {
	case b.singly && b.packed == 1: // a plain message is smaller
		delete(header, shardlog.ContentType)
		data = data[:len(data)-len("\n")]
		b.keys.Take(header, names.KeyHeader)
		b.traces.Take(header, row.TraceHeader)
	case b.singly:
		header.Set(row.SinglyHeader, "true")
		b.keys.Take(header, row.KeysHeader)
		b.traces.Take(header, row.TracesHeader)
	}
	b.setEarliest(header, b.earliest)
	b.notes.take(header)
	b.add(&nats.Msg{Subject: b.rowSubject, Header: header, Data: data})
	b.pack, b.packed = b.pack[:0], 0
}

func (b *partBuilder) setEarliest(header nats.Header, earliest int64) {
	if b.timed {
		header[row.EarliestHeader] = []string{strconv.FormatInt(earliest, 10)}
	}
}

// room is how much data fits in a message beside these headers.
func (b *partBuilder) room(header nats.Header) int {
	return b.maxMessage - natsx.BatchOverhead - (&nats.Msg{Header: header}).Size()
}

// rowRoom returns how many bytes of rows fit in a message with these headers, leaving room for the headers
// that the forwarder adds.
func (b *partBuilder) rowRoom(header nats.Header) int { return b.room(header) - b.notes.reserve() }

// rowHeader returns the headers of the next row, if it is not packed, but for the forwarder's notes.
func (b *partBuilder) rowHeader(outcome *operator.Outcome) nats.Header {
	b.places.Add(row.Place{Number: b.rows + 1, Time: outcome.Time()})
	header := nats.Header{row.Header: {b.places.Take()}}
	b.setEarliest(header, outcome.Earliest())
	if key := outcome.Key(); key != nil {
		header[names.KeyHeader] = []string{names.KeyText(key)}
	}
	if trace := traceOf(outcome); len(trace) > 0 {
		header[row.TraceHeader] = []string{string(trace)}
	}
	return header
}

// traceOf returns the traceparent of the row's record that arrived first, or nil.
func traceOf(outcome *operator.Outcome) []byte {
	if len(outcome.Members) == 0 {
		return nil
	}
	first := slices.MinFunc(outcome.Members, func(a, b operator.Member) int {
		return cmp.Or(cmp.Compare(a.Seq, b.Seq), cmp.Compare(a.Index, b.Index))
	})
	if trace := outcome.Record(slices.Index(outcome.Members, first)).Header.Get(row.TraceHeader); len(trace) <= maxTraceparent {
		return trace
	}
	return nil
}

func (b *partBuilder) addLetter(outcome *operator.Outcome, l *deadletter.Letter) error {
	return b.addLetterWith(nil, outcome, l)
}

// addLetterWith adds a dead letter that has some headers besides those for the forwarder.
//
// It ends a pack. If a torn commit left the letter without the rows before it, and the next owner found one of
// those rows too large, then that row's letter would be left out in place of this one.
func (b *partBuilder) addLetterWith(extra nats.Header, outcome *operator.Outcome, l *deadletter.Letter) error {
	b.closePack()
	b.letters++
	header, reserve := b.ofLetter.header(outcome, l, b.letters)
	if header == nil {
		header = extra
	} else {
		maps.Copy(header, extra)
	}
	data, err := l.Encode(b.room(header) - reserve)
	if err != nil {
		return err
	}
	b.add(&nats.Msg{Subject: l.Destination(b.join), Header: header, Data: data})
	if b.part.duties.sample == nil {
		b.part.duties.sample = &deadletter.Letter{Reason: l.Reason, Source: l.Source, Seq: l.Seq}
	}
	return nil
}

// addTimeout copies a timeout for the callback.
func (b *partBuilder) addTimeout(outcome *operator.Outcome) {
	t := Timeout{Shard: b.shard, Key: outcome.Key(), Missing: outcome.Missing(), Last: outcome.Last}
	for i := range outcome.Members {
		rec := outcome.Record(i)
		rec.Header, rec.Data = slices.Clone(rec.Header), bytes.Clone(rec.Data)
		t.Records = append(t.Records, rec)
		b.part.bytes += len(rec.Header) + len(rec.Data) + 256
	}
	b.part.duties.timeouts = append(b.part.duties.timeouts, t)
}
