package provision

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/store/output"
)

// The settings of a join file that are those of its streams.
const (
	SettingReplicas = "replicas"
	SettingMaxBytes = "max_bytes"
	SettingMaxAge   = "output.max_age"
)

// settingStreamAge is the server's own limit, which the output stream must not have.
const settingStreamAge = "the output stream's own max_age"

// Change is a setting in which some of a join's streams differ from its file.
type Change struct {
	Setting, From, To string
	Streams           []string
	// Deletes says that it deletes rows or dead letters, at once or soon.
	Deletes bool
	// Refused says why it cannot be made, if it cannot.
	Refused string
}

// notice is how long a new output.max_age must go without deleting any row, for the change to count as
// harmless. Without this margin, a typing mistake such as 7m for 7d would be accepted on a young stream, and
// delete its rows soon after.
const notice = 30 * time.Minute

// planUpdate returns the step that brings an existing stream as close to the config want as the access allows.
// It changes nothing itself.
func (s *Streams) planUpdate(ctx context.Context, access Access, info *jetstream.StreamInfo, want jetstream.StreamConfig) (step, error) {
	have := info.Config
	st := step{have: &have, want: have}
	streams := []string{have.Name}
	if want.Replicas != have.Replicas {
		st.want.Replicas = want.Replicas
		st.differences = append(st.differences, Change{Setting: SettingReplicas, From: strconv.Itoa(have.Replicas), To: strconv.Itoa(want.Replicas), Streams: streams})
	}
	if want.MaxBytes != have.MaxBytes {
		change := Change{Setting: SettingMaxBytes, From: limitText(have.MaxBytes), To: limitText(want.MaxBytes), Streams: streams}
		switch {
		case !output.Overflows(info, want.MaxBytes):
			st.want.MaxBytes = want.MaxBytes
		case have.Name == names.OutStream(s.join.Spec.Name):
			spares, err := s.output.ShrinksWithoutLoss(ctx, info)
			if err != nil {
				return step{}, err
			}
			if change.Deletes = spares; !spares {
				change.Refused = fmt.Sprintf("stream %s holds %s, with rows that output.subject or a reading join has yet to get: raise max_bytes, or let those catch up first",
					have.Name, size(int64(info.State.Bytes)))
			}
		default:
			change.Refused = fmt.Sprintf("stream %s holds %s, which the join may still need: raise max_bytes, or lower keep first", have.Name, size(int64(info.State.Bytes)))
		}
		st.differences = append(st.differences, change)
	}
	if have.Name != names.OutStream(s.join.Spec.Name) {
		return st, nil
	}
	if have.MaxAge > 0 {
		st.want = output.WithAgeLimit(st.want, output.AgeLimit(&have))
		st.differences = append(st.differences, Change{Setting: settingStreamAge, From: output.AgeText(have.MaxAge), To: output.AgeText(0), Streams: streams})
	}
	if from, to := output.AgeLimit(&have), output.AgeLimit(&want); from != to {
		deletes, err := s.expiresSoon(ctx, info, to)
		if err != nil {
			return step{}, err
		}
		if !deletes || access == shorten {
			st.want = output.WithAgeLimit(st.want, to)
		}
		st.differences = append(st.differences, Change{Setting: SettingMaxAge, From: output.AgeText(from), To: output.AgeText(to), Streams: streams, Deletes: deletes})
	}
	return st, nil
}

// expiresSoon reports whether a shorter age would delete a row or a dead letter within
// the notice, even one that is yet to be made.
func (s *Streams) expiresSoon(ctx context.Context, out *jetstream.StreamInfo, age time.Duration) (bool, error) {
	was := output.AgeLimit(&out.Config)
	longer, neverRun := age == 0 || was > 0 && age > was, out.State.LastSeq == 0
	if longer || neverRun {
		return false, nil
	}
	_, oldest, err := s.output.Oldest(ctx, out)
	return out.TimeStamp.Sub(oldest)+notice > age, err
}

func limitText(bytes int64) string {
	if bytes <= 0 {
		return "none"
	}
	return size(bytes)
}

// changes puts together the streams that differ from the file in the same way.
func (p *plan) changes() (all []Change) {
	for _, st := range p.steps {
		for _, c := range st.differences {
			alike := slices.IndexFunc(all, func(d Change) bool {
				return c.Setting == d.Setting && c.From == d.From && c.To == d.To && c.Deletes == d.Deletes && (c.Refused == "") == (d.Refused == "")
			})
			if alike < 0 {
				all = append(all, c)
			} else {
				all[alike].Streams = slices.Concat(all[alike].Streams, c.Streams)
			}
		}
	}
	return all
}

func (s *Streams) logChanges(logger *slog.Logger) {
	for _, c := range s.changes {
		logger := logger.With("setting", c.Setting, "from", c.From, "to", c.To, "streams", len(c.Streams))
		switch {
		case c.Refused != "":
			logger.Warn("a setting of this file is not applied to the streams", "cause", c.Refused)
		case c.Deletes:
			logger.Warn("a setting of this file would delete rows or dead letters, and is not applied", "remedy", "correct the file, or run worker apply -c FILE --yes")
		default:
			logger.Info("the streams have been changed to a setting of this file")
		}
	}
}

// Changes returns how the join's streams differ from its file, and changes nothing.
func (s *Streams) Changes(ctx context.Context) ([]Change, error) {
	p, err := s.plan(ctx, Update, s.ownConfigs(s.join.Origins))
	if err != nil {
		return nil, err
	}
	return p.changes(), nil
}

// ApplyChanges makes the changes that delete nothing and, if told to, those that do.
func (s *Streams) ApplyChanges(ctx context.Context, deleting bool) error {
	access := Update
	if deleting {
		if err := s.output.Shrink(ctx); err != nil {
			return err
		}
		access = shorten
	}
	p, err := s.plan(ctx, access, s.ownConfigs(s.join.Origins))
	if err != nil {
		return err
	}
	if deleting && slices.ContainsFunc(p.changes(), func(c Change) bool { return c.Deletes && c.Setting == SettingMaxBytes }) {
		return fmt.Errorf("stream %s has unread rows, or fills faster than its oldest rows are deleted: raise max_bytes, let its readers catch up, or stop the workers first", names.OutStream(s.join.Spec.Name))
	}
	if err := s.apply(ctx, p); err != nil || !deleting {
		return err
	}
	return s.output.Trimmer().Trim(ctx)
}

// CountDeletedOutput counts the messages of rows and dead letters that a change would delete at once.
func (s *Streams) CountDeletedOutput(ctx context.Context, change Change) (uint64, error) {
	return s.output.CountOverLimit(ctx, change.Setting == SettingMaxAge)
}

// CountDeletedInput counts the messages of the logs, and of the streams that from.create
// made, that are older than keep.
func (s *Streams) CountDeletedInput(ctx context.Context) (n uint64, _ error) {
	for _, stream := range s.InputStreams() {
		info, err := s.join.NATS.Stream(stream).Info(ctx)
		if err != nil {
			return 0, err
		}
		kept, err := output.KeptByAge(ctx, s.join.NATS, info, s.join.Spec.Keep)
		if err != nil {
			return 0, err
		}
		n += kept - min(natsx.BoundsOf(info).First, kept)
	}
	return n, nil
}
