package once

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/spill"
	"github.com/jetjoin/jetjoin/internal/spill/disk"
	"github.com/jetjoin/jetjoin/internal/store/catalog"
	"github.com/jetjoin/jetjoin/internal/term"
)

// Replay is a run on the streams that a join file names, in place of files.
//
// A live join's own router reads the streams, and its bundles go straight to an operator for each
// shard. So the rows are a live join's, though nothing is stored.
type Replay struct {
	Spec *spec.Spec
	// Since, unless it is zero, replaces each source's from.start. Until is now if it is zero.
	Since, Until time.Time
	// To, unless it is empty, is the subject that rows are published to, in place of Rows.
	To string
	// Dead is nil if dead letters are only counted.
	Rows, Dead io.Writer
	Progress   io.Writer
	// Limits say how much state stays in memory, and where the rest goes.
	Limits spill.Limits
	// Route is the router's Drain, which is in a layer above this package.
	Route func(ctx context.Context, join *catalog.Join, spillDir *disk.Dir, since, until time.Time, play func(bundles [][]byte) error) error
}

// Check returns what is wrong with the settings, without asking a server.
func (r *Replay) Check() error {
	switch {
	case !r.Spec.Routed():
		return fmt.Errorf("join %s has no from, so there is no stream to replay: give each source the subject that it is read from, or join files with worker once", r.Spec.Name)
	case !r.Since.IsZero() && len(r.Spec.Sources) == 0:
		return fmt.Errorf("join %s is a view, whose rows come from all the changes of its tables: leave out --since, or give --until for the rows as they were then", r.Spec.Name)
	case r.Since.After(time.Now()):
		return fmt.Errorf("--since %s is in the future, so nothing has been stored since", moment(r.Since))
	case !r.Until.IsZero() && r.Until.Before(r.Since):
		return fmt.Errorf("--until %s is before --since %s: swap them", moment(r.Until), moment(r.Since))
	}
	return r.checkTo()
}

func moment(t time.Time) string { return t.UTC().Format(time.RFC3339) }

// Run replays the streams, and returns a summary.
func (r *Replay) Run(ctx context.Context, js jetstream.JetStream) (summary []string, _ error) {
	if _, err := spec.WithDescriptors(r.Spec, nil); err != nil {
		return nil, err
	}
	settings := *r.Spec
	settings.Output = spec.Output{Subject: r.To}
	join, err := catalog.New(ctx, js, &settings, nil)
	if err != nil {
		return nil, err
	}
	input, err := findStreams(ctx, join, r.Since, r.Until)
	if err != nil {
		return nil, err
	}
	j := &replayJob{input: input, mark: mark.Blank(&settings), tables: newTableTimes(&settings)}
	j.mark.Routed = shardlog.Cursors{}
	j.output = outputTo(r.Rows, r.Dead, &j.mark.Counts, join.MaxMessage())
	if r.To != "" {
		if j.output.publisher, err = newPublisher(ctx, join); err != nil {
			return nil, err
		}
		defer j.output.publisher.target.Close()
	}
	j.shards = &shards{onEvent: j.note}
	defer j.shards.close()
	if err := j.shards.open(ctx, &settings, spill.Shared(r.Limits), j.output); err != nil {
		return nil, err
	}

	j.progress = term.StartProgress(r.Progress, "replaying", input.length())
	if err = r.Route(ctx, join, spill.Shared(r.Limits).Dir, input.since, input.until, j.shards.play); err == nil {
		j.held, err = j.shards.end(input.until)
	}
	if err == nil && r.To != "" {
		err = j.output.publisher.flush()
	}
	j.progress.Finish()
	// Flushed after a failure too, so that the output ends with a whole line.
	if flushed := j.output.flush(); err != nil || flushed != nil {
		return nil, j.output.publisher.withCount(errors.Join(err, flushed))
	}
	return j.summary(r), nil
}

// replayJob is the state of a [Replay] that is running.
type replayJob struct {
	input    *streamInput
	shards   *shards
	output   *output
	progress *term.Progress

	mark   *mark.Mark // of all shards together
	tables *tableTimes
	held   unfinished // when the input ended
}

// note counts an event, as a shard's owner does.
func (j *replayJob) note(event *shardlog.Event) {
	join := j.input.join
	switch event.Kind {
	case shardlog.Arrived, shardlog.Refused:
		j.noteRecord(event.Record)
	case shardlog.Filtered:
		j.mark.Counts.Filter(join, event.Counts)
	case shardlog.Progressed:
		maps.Copy(j.mark.Routed, event.Cursors) // a bundle may have only those that changed
		j.progress.Reach(j.input.passed(j.mark.Routed))
	}
}

func (j *replayJob) noteRecord(rec *record.Record) {
	input := spec.InputIndex(j.input.join, rec.Source)
	j.mark.Counts.Source(input).In++
	j.tables.note(input, rec.Stored, j.shards.turn.number)
}

func (j *replayJob) summary(r *Replay) []string {
	j.mark.Tables, j.mark.View = j.shards.stats()
	for i := range j.mark.Counts.Tables {
		j.mark.Counts.Tables[i].In -= j.mark.Counts.Tables[i].Copies
	}
	result := &Result{join: j.input.join, mark: j.mark}
	lines := result.counts()
	if r.To != "" {
		lines = append(lines, fmt.Sprintf("published %s to %s", plural(j.output.publisher.stored, "row"), r.To))
	}
	if j.held != (unfinished{}) {
		held := plural(j.held.records, "record") + " still held"
		if j.held.windows > 0 {
			held = plural(j.held.windows, "window") + " still open"
		}
		lines = append(lines, fmt.Sprintf("note: the input ended at %s with %s, and the replay went on as if no more would come", moment(j.input.until), held))
	}
	for _, text := range slices.Concat(j.input.warnings(j.mark), j.tables.warnings(j.mark, j.input), result.noRows(), j.absentFields(result)) {
		lines = append(lines, "warning: "+text)
	}
	return lines
}

// absentFields warns of the fields that no record of any shard has had.
func (j *replayJob) absentFields(result *Result) (texts []string) {
	for n, s := range j.shards.all {
		result.reader = s.operator.Reader()
		if own := result.absentFields(); n == 0 {
			texts = own
		} else {
			texts = slices.DeleteFunc(texts, func(text string) bool { return !slices.Contains(own, text) })
		}
	}
	return texts
}
