package shard

import (
	"bytes"
	"cmp"
	"context"
	"net/url"
	"slices"
	"strings"

	"github.com/nats-io/nats.go"

	"github.com/jetjoin/jetjoin/internal/engine/state"
	"github.com/jetjoin/jetjoin/internal/format/deadletter"
	"github.com/jetjoin/jetjoin/internal/format/names"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/store"
)

// Headers of a row.
const (
	keyHeader   = "Join-Key"
	traceHeader = "traceparent"
	// A real one has 55 bytes. A longer one must not make a row too large.
	maxTraceparent = 512
)

var packHeader = nats.Header{shardlog.ContentType: {shardlog.Packed}}

// decide takes an outcome from the core. It waits if commits are behind, which
// is what bounds the memory of an entry with a million outcomes.
func (o *owner) decide(ctx context.Context, outcome *state.Outcome) (err error) {
	dead := outcome.Kind == state.Dead
	if !o.live {
		o.resolve(outcome.Members, dead)
		return nil
	}
	o.mark.Counts.Tally(outcome)
	switch outcome.Kind {
	case state.Row:
		if limit, fits := o.addRow(outcome); !fits {
			dead = true
			o.mark.Counts.Source(outcome.Members[0].Source).OversizeRows++
			err = o.addLetter(deadletter.ForRow(outcome, o.Number, limit))
		}
	case state.Dead:
		err = o.addLetter(deadletter.ForRecord(outcome, o.Number))
	case state.Timeout:
		o.addTimeout(outcome)
	}
	if err != nil {
		return err
	}
	o.resolve(outcome.Members, dead)
	return o.sealIfFull(ctx)
}

// addRow returns how large the row could be, and whether it fitted.
func (o *owner) addRow(outcome *state.Outcome) (limit int, fits bool) {
	if o.Spec.Output.Pack > 1 {
		return o.packRow(outcome)
	}
	header := rowHeader(outcome)
	limit = o.room(header)
	if o.text, fits = outcome.AppendRow(o.text[:0], limit); fits {
		o.add(&nats.Msg{Subject: o.rowSubject(), Header: header, Data: bytes.Clone(o.text)})
	}
	return limit, fits
}

func (o *owner) packRow(outcome *state.Outcome) (limit int, fits bool) {
	if o.packRoom == 0 {
		o.packRoom = o.room(packHeader) - len("\n")
	}
	if o.text, fits = outcome.AppendRow(o.text[:0], o.packRoom); !fits {
		return o.packRoom, false
	}
	if len(o.pack)+len(o.text) > o.packRoom {
		o.closePack()
	}
	o.pack = append(append(o.pack, o.text...), '\n')
	if o.packed++; o.packed == o.Spec.Output.Pack {
		o.closePack()
	}
	return o.packRoom, true
}

func (o *owner) closePack() {
	if o.packed > 0 {
		o.add(&nats.Msg{Subject: o.rowSubject(), Header: packHeader, Data: bytes.Clone(o.pack)})
		o.pack, o.packed = o.pack[:0], 0
	}
}

func (o *owner) rowSubject() string {
	if o.outSubject == "" {
		o.outSubject = names.Out(o.Spec.Name, o.Number)
	}
	return o.outSubject
}

// room is how much data fits in a message beside these headers.
func (o *owner) room(header nats.Header) int {
	return o.MaxMessage - store.BatchOverhead - (&nats.Msg{Header: header}).Size()
}

func rowHeader(row *state.Outcome) nats.Header {
	header := nats.Header{}
	if key := row.Key(); key != nil {
		for i, part := range key {
			key[i] = strings.ReplaceAll(url.QueryEscape(part), "+", "%20")
		}
		header[keyHeader] = []string{strings.Join(key, ",")}
	}
	first := slices.MinFunc(row.Members, func(a, b state.Member) int {
		return cmp.Or(cmp.Compare(a.Seq, b.Seq), cmp.Compare(a.Index, b.Index))
	})
	trace := row.Record(slices.Index(row.Members, first)).Header.Get(traceHeader)
	if len(trace) > 0 && len(trace) <= maxTraceparent {
		header[traceHeader] = []string{string(trace)}
	}
	return header
}

func (o *owner) addLetter(l *deadletter.Letter) error {
	data, err := l.Encode(o.room(nil))
	if err != nil {
		return err
	}
	o.add(&nats.Msg{Subject: l.Destination(o.Spec.Name), Data: data})
	if o.sample == nil && !o.Once {
		o.sample = &deadletter.Letter{Reason: l.Reason, Source: l.Source, Seq: l.Seq, Detail: l.Detail}
	}
	return nil
}

func (o *owner) addTimeout(outcome *state.Outcome) {
	if !outcome.Last {
		o.nak(outcome.Members, o.mark.Commit+1)
	}
	if o.OnTimeout == nil {
		return
	}
	t := Timeout{Shard: o.Number, Key: outcome.Key(), Missing: outcome.Missing(), Last: outcome.Last}
	for i := range outcome.Members {
		rec := outcome.Record(i)
		rec.Header, rec.Data = slices.Clone(rec.Header), bytes.Clone(rec.Data)
		t.Records = append(t.Records, rec)
		o.bytes += len(rec.Header) + len(rec.Data) + 256
	}
	o.timeouts = append(o.timeouts, t)
}
