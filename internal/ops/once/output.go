package once

import (
	"bufio"
	"errors"
	"io"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/jetjoin/jetjoin/internal/format/deadletter"
	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/format/row"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/ingest"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/operator/report"
	"github.com/jetjoin/jetjoin/internal/ops/tail"
)

// packOverhead is what a row takes in a pack besides itself, with the pack's headers.
var packOverhead = row.FirstSize + len("\n") +
	(&nats.Msg{Header: nats.Header{shardlog.ContentType: {shardlog.Packed}, row.Header: {""}}}).Size()

// output counts outcomes, and writes their rows and dead letters in the order of deciding.
type output struct {
	counts     *mark.Counts
	rows, dead *bufio.Writer // dead may be nil
	kept       *ingest.Rows
	publisher  *publisher // takes the rows in place of rows, unless it is nil
	timed      bool
	maxLetter  int
	shard      int    // of the next outcome
	text       []byte // scratch for one row
}

func newOutput(config Config, counts *mark.Counts) *output {
	o := outputTo(config.Rows, config.Dead, counts, maxMessage)
	o.kept, o.timed = config.Kept, config.Spec.Timed() || config.Input.ByArrival()
	return o
}

func outputTo(rows, dead io.Writer, counts *mark.Counts, messageLimit int) *output {
	const buffer = 64 << 10
	o := &output{counts: counts, rows: bufio.NewWriterSize(rows, buffer), maxLetter: messageLimit - natsx.BatchOverhead}
	if dead == rows {
		o.dead = o.rows // so that their lines stay whole
	} else if dead != nil {
		o.dead = bufio.NewWriterSize(dead, buffer)
	}
	return o
}

func (o *output) add(outcome *operator.Outcome) error {
	switch report.Tally(o.counts, outcome); {
	case outcome.Kind == operator.Row:
		return o.addRow(outcome)
	case o.dead == nil:
	case outcome.Kind == operator.Dead:
		return o.addLetter(report.RecordLetter(outcome, o.shard))
	case outcome.Kind == operator.DeadRow:
		return o.addLetter(report.RowLetter(outcome, o.shard))
	}
	return nil
}

func (o *output) maxRow() int { return o.maxLetter - packOverhead }

func (o *output) addRow(outcome *operator.Outcome) error {
	var fits bool
	maxRow := o.maxRow()
	switch o.text, fits = outcome.AppendRow(o.text[:0], maxRow); {
	case !fits:
		if report.TallyOversize(o.counts, outcome); o.dead == nil {
			return nil
		}
		return o.addLetter(report.LargeRowLetter(outcome, o.shard, maxRow))
	case o.publisher != nil:
		return o.publisher.add(outcome, o.text)
	case o.kept == nil:
		return tail.WriteLines(o.rows, o.text)
	case o.timed:
		return o.kept.Add(o.text, outcome.Time())
	}
	return o.kept.Add(o.text, time.Time{}) // without time, the log has none to give it
}

func (o *output) addLetter(l *deadletter.Letter) error {
	text, err := l.Encode(o.maxLetter)
	if err != nil {
		return err
	}
	return tail.WriteLines(o.dead, text)
}

func (o *output) flush() error {
	if o.dead == nil {
		return o.rows.Flush()
	}
	return errors.Join(o.rows.Flush(), o.dead.Flush())
}
