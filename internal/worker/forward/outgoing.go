package forward

import (
	"bytes"
	"slices"
	"strings"

	"github.com/nats-io/nats.go"

	"github.com/jetjoin/jetjoin/internal/format/forwarding"
	"github.com/jetjoin/jetjoin/internal/format/row"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/store/output"
)

const keyHeader = "Join-Key"

// sourceHeader marks what a stream has copied from another, which a join of the same name
// may have sent elsewhere.
const sourceHeader = "Nats-Stream-Source"

// copiedHeaders leave out those that steered the output stream.
var copiedHeaders = []string{keyHeader, "traceparent", shardlog.ContentType}

// parcel is one message for the target: a row, or a pack of them.
type parcel struct {
	forwarding.Label
	rows   uint64
	packed bool   // in the output stream, so that its keys are unknown
	cohort string // of a pack that goes whole, if it has one
	// Each has one for each row, or is nil. With fingerprints there are places.
	places       []row.Place
	fingerprints []forwarding.Fingerprint

	msg *nats.Msg
	// unsendable is set if it has no subject.
	unsendable error
}

// parcels returns what is to be sent for a message with rows.
func (a *attempt) parcels(e *shardlog.Entry, shard int) []*parcel {
	header := nats.Header(e.Header)
	whole := &parcel{rows: output.Lines(e.Data), cohort: header.Get(forwarding.CohortHeader), msg: &nats.Msg{Header: nats.Header{}, Data: e.Data}}
	_, whole.packed = header[shardlog.ContentType]
	whole.Began, whole.Shard, whole.Seq, whole.Stamp = a.ledger.Began, shard, e.Seq, e.Stamp.UnixNano()
	whole.Order = forwarding.ParseOrder(header.Get(forwarding.OrderHeader))
	if prints := forwarding.ReadFingerprints(header.Get(forwarding.FingerprintsHeader)); prints != nil || a.Template.Bucket() != "" {
		if places := row.Read(header); uint64(len(places)) == whole.rows {
			whole.places = places
		}
		if len(prints) == len(whole.places) && e.Seq > a.ledger.PlainUpTo && slices.ContainsFunc(prints, forwarding.Fingerprint.Known) {
			whole.fingerprints = prints
		}
	}
	parcels := []*parcel{whole}
	if whole.packed && len(a.Template.Fields()) > 0 { // it is from before the subject had fields
		parcels = whole.unpack()
	} else {
		for _, name := range copiedHeaders {
			if values, has := header[name]; has {
				whole.msg.Header[name] = values
			}
		}
	}
	for _, p := range parcels {
		a.address(p)
	}
	return parcels
}

// unpack returns a parcel for each row of a pack.
func (p *parcel) unpack() (rows []*parcel) {
	for line := range bytes.Lines(p.msg.Data) {
		i := len(rows)
		one := &parcel{Label: p.Label, rows: 1, packed: true, msg: &nats.Msg{Header: nats.Header{}, Data: bytes.TrimSuffix(line, []byte("\n"))}}
		if one.Line = i + 1; p.places != nil {
			one.places = p.places[i : i+1]
		}
		if p.fingerprints != nil && p.fingerprints[i].Known() {
			one.fingerprints = p.fingerprints[i : i+1]
		}
		rows = append(rows, one)
	}
	return rows
}

// address gives a parcel its subject, and the headers by which it is known in the target.
func (a *attempt) address(p *parcel) {
	p.msg.Subject, p.unsendable = a.Template.Render(p.msg.Data)
	if p.places != nil {
		last := p.places[len(p.places)-1]
		p.Due, p.Number = last.Time.UnixNano(), last.Number
	}
	header := p.msg.Header
	if p.fingerprints != nil && !slices.Contains(p.fingerprints, forwarding.Fingerprint{}) {
		header.Set(nats.MsgIdHdr, forwarding.MessageID(a.Spec.Name, p.Began, p.fingerprints))
	} else {
		header.Set(nats.MsgIdHdr, p.Text(a.Spec.Name))
	}
	if p.fingerprints != nil || a.Template.Bucket() != "" {
		header.Set(forwarding.LabelHeader, p.Encode())
	}
	if len(p.fingerprints) > 1 {
		header.Set(forwarding.FingerprintsHeader, string(forwarding.AppendFingerprints(nil, p.fingerprints...)))
	}
}

// leaveOut takes some rows, but not all, out of a pack. It keeps its id and its count of rows.
func (p *parcel) leaveOut(rows []bool) {
	var data, prints []byte
	for i, line := range slices.Collect(bytes.Lines(p.msg.Data)) {
		if !rows[i] {
			data, prints = append(data, line...), forwarding.AppendFingerprints(prints, p.fingerprints[i])
		}
	}
	p.msg.Data = data
	p.msg.Header.Set(forwarding.FingerprintsHeader, string(prints))
}

// labelOf returns what a message in the target says of itself, if it is one of the join's.
// Of one without a label, only the ID is known.
func (c *Config) labelOf(e *shardlog.Entry) (label forwarding.Label, ours bool) {
	header := nats.Header(e.Header)
	id := header.Get(nats.MsgIdHdr)
	if header.Get(sourceHeader) != "" || !strings.HasPrefix(id, c.Spec.Name+".") {
		return label, false
	}
	if label, ours = forwarding.ParseLabel(header.Get(forwarding.LabelHeader)); ours {
		return label, label.Shard >= 0 && label.Shard < c.Spec.Shards
	}
	label.ID, ours = forwarding.ParseID(c.Spec.Name, id)
	return label, ours
}

// lane is messages that reach the target in order, because one is sent only when the
// one before is settled.
type lane struct {
	kind laneKind
	name string
}

type laneKind int

const (
	alone laneKind = iota
	ofKey
	ofBucketKey
)

// lanesOf returns the lanes that a message shows itself to be in, here or in the target.
func lanesOf(subject string, header nats.Header) []lane {
	lanes := append(make([]lane, 0, 2), lane{alone, header.Get(nats.MsgIdHdr)})
	if key, has := header[keyHeader]; has && len(key) > 0 {
		lanes[0] = lane{ofKey, key[0]}
	}
	if _, inBucket := names.BucketKey(subject); inBucket { // where the last to come stays
		lanes = append(lanes, lane{ofBucketKey, subject})
	}
	return lanes
}

// waves splits parcels into groups that go one after another, so that no lane has two
// in flight. A pack may have any key of its shard, so it waits for all before it there
// but those of its own cohort.
func waves(parcels []*parcel) (waves [][]*parcel) {
	type shardWaves struct {
		afterAll, afterPack int
		cohort              string // of the last parcel
	}
	free, shards := make(map[lane]int, len(parcels)), map[int]shardWaves{}
	for _, p := range parcels {
		shard, lanes := shards[p.Shard], lanesOf(p.msg.Subject, p.msg.Header)
		wave := shard.afterPack
		switch {
		case p.cohort != "" && p.cohort == shard.cohort:
			wave = shard.afterPack - 1
		case p.packed:
			wave = shard.afterAll
		}
		for _, l := range lanes {
			wave = max(wave, free[l])
		}
		for _, l := range lanes {
			free[l] = wave + 1
		}
		if shard.afterAll = max(shard.afterAll, wave+1); p.packed {
			shard.afterPack = wave + 1
		}
		shard.cohort = p.cohort
		if shards[p.Shard] = shard; wave == len(waves) {
			waves = append(waves, nil)
		}
		waves[wave] = append(waves[wave], p)
	}
	return waves
}
