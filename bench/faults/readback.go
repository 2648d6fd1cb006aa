//go:build unix

package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/klauspost/compress/s2"

	"github.com/jetjoin/jetjoin/bench/faults/check"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/pkg/subjects"
)

// fed is what the checker reads of a record.
type fed struct{ K, ID int }

// readInput returns the records with how often each is stored and, unless they
// are timed, when: an outage can store partners further apart than the wait.
func (r *rig) readInput(ctx context.Context, streams []string, sent []check.Record, timed bool) ([]check.Record, error) {
	records := slices.Clone(sent)
	var clock time.Duration // a new leader's stamps may step back, and time does not
	note := func(e *shardlog.Entry) error {
		if shardlog.Passed.Of(e) || shardlog.Retry.Of(e) { // what growing has put in a log
			return nil
		}
		clock = max(clock, time.Duration(e.Stamp.UnixNano()))
		body, err := plainBody(e)
		if err != nil {
			return err
		}
		for line := range bytes.Lines(body) {
			var rec fed
			if json.Unmarshal(line, &rec) != nil || rec.ID >= len(records) {
				return fmt.Errorf("%q was never sent", line)
			}
			if records[rec.ID].Copies++; !timed {
				records[rec.ID].Time = clock
			}
		}
		return nil
	}
	for _, e := range r.erased {
		if err := note(e); err != nil {
			return nil, err
		}
	}
	for _, stream := range streams {
		clock = 0
		if err := r.each(ctx, stream, note); err != nil {
			return nil, err
		}
	}
	return records, nil
}

// plainBody returns what a producer has published, which the feeder may have compressed.
func plainBody(e *shardlog.Entry) ([]byte, error) {
	if e.Header[shardlog.CompressionHeader] == nil {
		return e.Data, nil
	}
	return s2.Decode(nil, e.Data)
}

func (r *rig) inputStreams() (streams []string) {
	for i, origin := range r.store.Origins {
		fed := i < len(r.store.Spec.Sources) && r.store.Spec.Sources[i].From.Join == ""
		if fed && !slices.Contains(streams, origin.Stream) {
			streams = append(streams, origin.Stream)
		}
	}
	if spec := r.store.Spec; !spec.Routed() {
		for shard := range spec.Shards {
			streams = append(streams, subjects.InStream(spec.Name, shard))
		}
	}
	return streams
}

func (r *rig) readOutput(ctx context.Context) (output []check.Outcome, _ error) {
	spec := r.store.Spec
	err := r.each(ctx, subjects.OutStream(spec.Name), func(e *shardlog.Entry) error {
		switch kind := strings.Split(e.Subject, ".")[2]; kind {
		case "dead":
			var letter struct {
				Reason string
				Record fed
			}
			err := json.Unmarshal(e.Data, &letter)
			output = append(output, check.Outcome{Key: letter.Record.K, IDs: []int{letter.Record.ID}, Reason: letter.Reason})
			return err
		case "out":
			for line := range bytes.Lines(e.Data) {
				row, err := decodeRow(line, len(spec.Sources)+len(spec.Tables))
				if err != nil {
					return err
				}
				output = append(output, row)
			}
		}
		return nil
	})
	return output, err
}

func decodeRow(line []byte, inputs int) (check.Outcome, error) {
	var fields struct {
		K       int
		A, B, C ids
	}
	err := json.Unmarshal(line, &fields)
	row := check.Outcome{Key: fields.K}
	for _, source := range []ids{fields.A, fields.B, fields.C}[:inputs] {
		row.IDs, row.Partial = append(row.IDs, source...), row.Partial || len(source) == 0
	}
	return row, err
}

// ids is a row's field: null, one ID or an array of them.
type ids []int

func (list *ids) UnmarshalJSON(text []byte) error {
	if text[0] != '[' && string(text) != "null" {
		text = slices.Concat([]byte("["), text, []byte("]"))
	}
	return json.Unmarshal(text, (*[]int)(list))
}

// each visits a stream's messages in order, each once even if reading fails
// on the way.
func (r *rig) each(ctx context.Context, stream string, visit func(*shardlog.Entry) error) error {
	next := uint64(1)
	return retry(ctx, "reading "+stream, func(ctx context.Context) error {
		info, err := r.store.NATS.Stream(stream).Info(ctx)
		if err != nil {
			return err
		}
		for e, err := range r.store.NATS.Scan(ctx, natsx.Span{Stream: stream, Filter: ">", From: next, To: info.State.LastSeq}) {
			if err != nil {
				return err
			}
			if err := visit(e); err != nil {
				return final{fmt.Errorf("message %d: %w", e.Seq, err)}
			}
			next = e.Seq + 1
		}
		return nil
	})
}
