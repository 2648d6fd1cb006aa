package forward

import (
	"bytes"

	"github.com/nats-io/nats.go"

	"github.com/jetjoin/jetjoin/internal/format/forwarding"
	"github.com/jetjoin/jetjoin/internal/format/names"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/store"
)

const keyHeader = "Join-Key"

// copiedHeaders leave out those that steered the output stream.
var copiedHeaders = []string{keyHeader, "traceparent", shardlog.ContentType}

// parcel is one message for the target: a row, or a pack of them.
type parcel struct {
	id     forwarding.ID
	shard  int
	rows   uint64
	packed bool   // in the output stream, so that its keys are unknown
	cohort string // of a pack that goes whole, if it has one
	msg    *nats.Msg
	// unsendable is set if it has no subject.
	unsendable error
}

// parcels returns what is to be sent for a message with rows.
func (c *Config) parcels(e *shardlog.Entry, shard int) (parcels []*parcel) {
	_, packed := e.Header[shardlog.ContentType]
	add := func(line int, data []byte, header nats.Header) {
		p := &parcel{shard: shard, rows: store.Lines(data), packed: packed, msg: &nats.Msg{Header: header, Data: data}}
		p.id = forwarding.ID{Place: forwarding.Place{Seq: e.Seq, Line: line}, Stamp: e.Stamp.UnixNano()}
		header[nats.MsgIdHdr] = []string{p.id.Text(c.Spec.Name)}
		p.msg.Subject, p.unsendable = c.Template.Render(data)
		parcels = append(parcels, p)
	}
	if packed && len(c.Template.Fields()) > 0 { // it is from before the subject had fields
		for row := range bytes.Lines(e.Data) {
			add(len(parcels)+1, bytes.TrimSuffix(row, []byte("\n")), nats.Header{})
		}
		return parcels
	}
	header := nats.Header{}
	for _, name := range copiedHeaders {
		if values, has := e.Header[name]; has {
			header[name] = values
		}
	}
	add(0, e.Data, header)
	parcels[0].cohort = nats.Header(e.Header).Get(forwarding.CohortHeader)
	return parcels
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
		shard, lanes := shards[p.shard], lanesOf(p.msg.Subject, p.msg.Header)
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
		if shards[p.shard] = shard; wave == len(waves) {
			waves = append(waves, nil)
		}
		waves[wave] = append(waves[wave], p)
	}
	return waves
}
