package plan

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/operator/form"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/record/body"
	"github.com/jetjoin/jetjoin/internal/replay"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/spill"
	"github.com/jetjoin/jetjoin/internal/version"
)

// side joins the input by one file. Its first trial has the file's own waits.
type side struct {
	trials []*trial
	rows   *rows

	// It does a router's work on input that is not yet in its shards, or not yet in records.
	input    *input
	reader   *record.Reader
	decoders []*body.Decoder

	shard   int
	records uint64
}

// trial is a join by one length of the waits.
type trial struct {
	join *spec.Spec
	core form.Operator
	cold *spill.Store // nil between two shards
	// ended says that the windows are being closed for want of input, so rows are not real.
	ended bool

	rows, dead uint64
	// settled counts the records that took part, and joined those that lacked no partner.
	settled, joined uint64
}

// factorsFor returns what a file's waits are multiplied by, to show what other timeouts would give.
func factorsFor(file *spec.Spec) []float64 {
	if wait := spec.WholeWait(file); len(file.Sources) == 1 || spec.FormOf(file) != spec.FormMatch || wait == 0 || wait > spec.MaxDuration/5 {
		return []float64{1}
	}
	return []float64{1, 0.5, 2, 5}
}

func newSide(join *spec.Spec, in *input, rows *rows, factors ...float64) (_ *side, err error) {
	s := &side{rows: rows, input: in, decoders: make([]*body.Decoder, len(join.Sources))}
	if s.reader, err = record.NewReader(join); err != nil {
		return nil, err
	}
	for i := range s.decoders {
		if s.decoders[i], err = body.NewDecoder(&join.Sources[i]); err != nil {
			return nil, err
		}
	}
	for _, factor := range factors {
		s.trials = append(s.trials, &trial{join: stretched(withoutUpdates(join), factor)})
	}
	return s, nil
}

func stretched(join *spec.Spec, factor float64) *spec.Spec {
	if factor == 1 {
		return join
	}
	other := *join
	other.Sources = slices.Clone(join.Sources)
	stretch := func(d *time.Duration) { *d = time.Duration(float64(*d) * factor) }
	stretch(&other.Timeout)
	for i := range other.Sources {
		stretch(&other.Sources[i].Before)
		stretch(&other.Sources[i].After)
	}
	// Such a trial's tables stay empty, so a row that waited for them would only take up room.
	other.Tables = slices.Clone(join.Tables)
	for i := range other.Tables {
		other.Tables[i].Wait = 0
	}
	return &other
}

// begin starts on a shard. The caller must call release, even after an error.
func (s *side) begin(ctx context.Context, shard replay.Shard) (err error) {
	s.shard = shard.Number
	for i, t := range s.trials {
		t.ended, t.cold = false, shard.NewCold(ctx, version.Newest)
		t.core, err = form.New(version.Newest, t.join, s.shard, t.cold, func(o *operator.Outcome) bool {
			if t.count(o); i == 0 && o.Kind == operator.Row && !t.ended {
				s.rows.add(o, t.join)
			}
			return true
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// copyTables gives the first trial the tables of today's operator. No table has a say in who finds a partner,
// which is all that the other trials are for.
func (s *side) copyTables(today operator.Operator) error {
	return form.CopyTables(s.trials[0].core, today, time.Unix(0, math.MaxInt64))
}

// release lets go of the shard, and returns any failure of the trials' cold parts.
func (s *side) release() (err error) {
	for _, t := range s.trials {
		if t.cold != nil {
			err = cmp.Or(err, t.cold.Err())
			t.cold.Close()
		}
		t.core, t.cold = nil, nil
	}
	return err
}

func (s *side) take(a arrival) {
	if !s.input.unrouted {
		s.add(a.at, &a.record)
		return
	}
	if decoder := s.decoders[s.trials[0].join.SourceIndex(a.record.Source)]; decoder != nil {
		var undecodable error
		if a.record.Data, undecodable = decoder.Decode(a.record.Data); undecodable != nil {
			return
		}
	}
	var index uint32
	for part := range s.reader.Each(&a.record) {
		part.Index, index = index, index+1
		s.add(a.at, part)
	}
}

func (s *side) add(at time.Time, rec *record.Record) {
	if s.input.merged && s.reader.Read(rec).Shard != s.shard {
		return
	}
	s.records++
	for _, t := range s.trials {
		t.core.Tick(at)
		t.core.Add(rec)
	}
}

// end brings the shard up to a time, and notes what still waits.
func (s *side) end(at time.Time) {
	for i, t := range s.trials {
		if t.core.Tick(at); i == 0 {
			s.rows.noteWaiting(t.core)
		}
		t.ended = true
		t.core.End()
	}
}

func (t *trial) count(o *operator.Outcome) {
	switch {
	case t.ended:
	case o.Kind == operator.Row:
		t.rows++
	case o.Kind == operator.Dead || o.Kind == operator.DeadRow:
		t.dead++
	}
	if o.Kind == operator.Filtered || o.Kind == operator.Repeated {
		return
	}
	isSource := func(name string) bool { return t.join.SourceIndex(name) >= 0 }
	complete := operator.Joins(o.Kind) && !slices.ContainsFunc(o.Missing(), isSource)
	for _, m := range o.Members {
		if m.Settled {
			if t.settled++; complete {
				t.joined++
			}
		}
	}
}
