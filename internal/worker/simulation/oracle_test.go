package simulation_test

import (
	"fmt"
	"reflect"
	"sort"

	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/operator/cold"
	"github.com/jetjoin/jetjoin/internal/operator/match"
	"github.com/jetjoin/jetjoin/internal/operator/report"
	"github.com/jetjoin/jetjoin/internal/replay"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// mostUnacked is how many messages a shard leaves un-acked before it acks early.
const mostUnacked = 10_000

// oracle is what a core that nothing disturbs makes of a shard's log.
type oracle struct {
	at       mark.Position
	output   []string
	madeAt   []mark.Position // of each in output
	counts   mark.Counts
	messages []message // by sequence
	timeouts map[timeout][]mark.Position
}

// message says from which mark on a message may be answered.
type message struct {
	settled mark.Position
	naked   *mark.Position
	// dead is the fate of its last record. A new owner cannot know those of the
	// others, if they were settled before the snapshot.
	dead bool
}

func consult(s *shardState, number int) (*oracle, error) {
	join, changes := s.settings[0].join, s.settings[1:]
	o := &oracle{counts: mark.NewCounts(join), messages: make([]message, s.last()+1), timeouts: map[timeout][]mark.Position{}}
	core, err := match.NewAt(s.settings[0].rules, join, number, cold.None, o.note)
	decoder, play := shardlog.Decoder{Driven: join.Routed()}, func(event *shardlog.Event) {
		if event.Record != nil {
			o.counts.Source(spec.InputIndex(join, event.Record.Source)).In++
		}
		o.counts.Filter(join, event.Counts)
		if replay.Apply(core, event); event.Kind == shardlog.Arrived {
			o.counts.Source(spec.InputIndex(join, event.Record.Source)).TooLate += core.TakeTooLate()
		}
	}
	for _, e := range s.log {
		for ; err == nil && len(changes) > 0 && changes[0].seq < e.Seq; changes = changes[1:] {
			if changes[0].rules != core.Rules() {
				err = core.Raise()
			}
			if err == nil && !reflect.DeepEqual(changes[0].join, core.Spec()) {
				err = core.Reconfigure(changes[0].join)
			}
		}
		if err == nil {
			decoder.Rules = core.Rules()
			err = decoder.Decode(&e, play)
		}
		o.at = mark.Position{Seq: e.Seq}
	}
	return o, err
}

func (o *oracle) note(outcome *operator.Outcome) bool {
	o.at.Done++
	report.Tally(&o.counts, outcome)
	first := outcome.Members[0].Position
	switch outcome.Kind {
	case operator.Row:
		row, _ := outcome.AppendRow(nil, 1<<20) // every row here fits
		o.output, o.madeAt = append(o.output, string(row)), append(o.madeAt, o.at)
	case operator.Dead:
		o.output, o.madeAt = append(o.output, deadLetter(outcome.Reason, first)), append(o.madeAt, o.at)
	case operator.Timeout:
		t := timeout{first, outcome.Last}
		o.timeouts[t] = append(o.timeouts[t], o.at)
	}
	for _, member := range outcome.Members {
		switch m := &o.messages[member.Seq]; {
		case member.Settled:
			m.settled, m.dead = o.at, outcome.Kind == operator.Dead
		case outcome.Kind == operator.Timeout && !outcome.Last && m.naked == nil:
			m.naked = new(o.at)
		}
	}
	return true
}

// judge compares each shard's history with the oracle, once all has settled.
func (w *world) judge() {
	for number, s := range w.shards {
		o, err := consult(s, number)
		for _, check := range []func(*shardState) error{o.checkOutput, o.checkCounts, o.checkAnswers, o.checkCallbacks} {
			if err == nil {
				err = check(s)
			}
		}
		if err != nil {
			w.t.Errorf("shard %d: %v", number, err)
		}
	}
}

func (o *oracle) checkOutput(s *shardState) error {
	got, want := rowsFirst(s.output), rowsFirst(o.output)
	for i := range min(len(got), len(want)) {
		if got[i] != want[i] {
			return fmt.Errorf("output %d is %s, want %s", i, got[i], want[i])
		}
	}
	for _, c := range s.commits {
		if want := sort.Search(len(o.madeAt), func(i int) bool { return !c.at.Reached(o.madeAt[i]) }); c.output != want {
			return fmt.Errorf("the mark at %+v came with %d rows and dead letters in all, want %d", c.at, c.output, want)
		}
	}
	return nil
}

// rowsFirst keeps the order of rows and that of dead letters, but not the one
// between them: a dead letter may pass the rows of a pack that is not yet full.
func rowsFirst(output []string) []string {
	var rows, letters []string
	for _, line := range output {
		if line[0] == '{' {
			rows = append(rows, line)
		} else {
			letters = append(letters, line)
		}
	}
	return append(rows, letters...)
}

func (o *oracle) checkCounts(s *shardState) error {
	got := s.mark.Counts
	if got.AckedEarly = 0; !reflect.DeepEqual(got, o.counts) {
		return fmt.Errorf("the counts are %+v, want %+v", got, o.counts)
	}
	for _, source := range got.Sources {
		if source.Waiting() != 0 {
			return fmt.Errorf("nothing is held, yet %+v leaves %d waiting", source, source.Waiting())
		}
	}
	return nil
}

func (o *oracle) checkAnswers(s *shardState) error {
	for _, a := range s.answers {
		m := o.messages[a.seq]
		var due bool
		switch a.verdict {
		case natsx.Ack:
			due = a.at.Seq >= a.seq && (a.at.Reached(m.settled) || a.seq > mostUnacked)
		case natsx.Term:
			due = a.at.Seq >= a.seq && a.at.Reached(m.settled) && m.dead
		case natsx.Nak:
			due = m.naked != nil && a.at.Reached(*m.naked)
		}
		// A new owner does not know which messages still have records in its files, and may answer those early.
		if early := s.chunksPut > 0 && a.verdict != natsx.Nak && a.at.Seq >= a.seq; !due && !early {
			return fmt.Errorf("entry %d, %+v, got %s with the mark at %+v", a.seq, m, a.verdict, a.at)
		}
	}
	return nil
}

func (o *oracle) checkCallbacks(s *shardState) error {
	calls := map[timeout]int{}
	for _, c := range s.callbacks {
		due, n := o.timeouts[c.timeout], calls[c.timeout]
		if n == len(due) || !c.at.Reached(due[n]) {
			return fmt.Errorf("callback %d for %+v came with the mark at %+v, but its timeouts are at %+v", n+1, c.timeout, c.at, due)
		}
		calls[c.timeout]++
	}
	return nil
}
