package output

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/store/catalog"
)

// Trimmer deletes the rows and dead letters that are older than output.max_age and that nothing
// needs any more. It needs no lease and no free storage, and any number of trimmers may run at once.
//
// It purges the stream from its start. That would delete the mark of a shard that has long been
// quiet, so it first stores such marks again at the end of the stream. A purge by subject would
// spare the marks, but the server then reads the whole stream and takes no writes meanwhile. So that
// is done only if a mark cannot be moved.
type Trimmer struct {
	output *Stream
	join   *catalog.Join
	stream natsx.Stream
}

// Trimmer returns the trimmer of the join's output stream.
func (s *Stream) Trimmer() Trimmer {
	return Trimmer{s, s.join, s.stream}
}

// longestTrimPause bounds how long workers take to follow a changed output.max_age.
const longestTrimPause = 15 * time.Second

// TrimIfDue trims the output stream if its oldest message is some way past output.max_age. Once one worker has
// trimmed, the others therefore find nothing to do. It returns how long to wait before the next call, even if
// it also returns an error.
func (t Trimmer) TrimIfDue(ctx context.Context) (pause time.Duration, _ error) {
	out, err := t.stream.Info(ctx)
	if err != nil {
		return time.Second, err
	}
	// A worker of an earlier release puts max_age back when it starts.
	err = t.output.dropMaxAge(ctx, out.Config)
	r := t.retentionOf(out)
	if r.Age == 0 {
		return longestTrimPause, err
	}
	if r.Now.Sub(r.Oldest)-r.Age > min(r.Age/10, time.Minute) {
		err = errors.Join(err, t.trim(ctx, out))
	}
	return min(max(r.Age/4, time.Millisecond), longestTrimPause), err
}

// Retention has the output stream's age limits, and the age of its oldest message.
type Retention struct {
	// Age is the output.max_age that is applied, and ServerAge the stream's own max_age. Zero means none.
	Age, ServerAge time.Duration
	// First is the sequence of the oldest message. Oldest is its time, or Now if there is none.
	First       uint64
	Oldest, Now time.Time
}

// Retention fetches the output stream's age limits and oldest message from the stream's leader.
func (t Trimmer) Retention(ctx context.Context) (Retention, error) {
	out, err := t.stream.Info(ctx)
	if err != nil {
		return Retention{}, err
	}
	return t.retentionOf(out), nil
}

func (t Trimmer) retentionOf(out *jetstream.StreamInfo) Retention {
	r := Retention{AgeLimit(&out.Config), out.Config.MaxAge, out.State.FirstSeq, out.State.FirstTime, out.TimeStamp}
	if out.State.Msgs == 0 {
		r.Oldest = r.Now
	}
	if t.stream.HasTestClock() {
		r.Age = 0 // a test that jumps a month ahead still wants its rows
	}
	return r
}

// Trim trims at once.
func (t Trimmer) Trim(ctx context.Context) error {
	out, err := t.stream.Info(ctx)
	if err != nil || AgeLimit(&out.Config) == 0 {
		return err
	}
	return t.trim(ctx, out)
}

func (t Trimmer) trim(ctx context.Context, out *jetstream.StreamInfo) error {
	kept, err := t.output.firstKept(ctx, out, AgeLimit(&out.Config))
	if err != nil || kept <= out.State.FirstSeq {
		return err
	}
	marks, kept, err := t.marksBefore(ctx, kept)
	if err != nil {
		return err
	}
	// Purge up to the oldest mark first, since that may free the room that is needed to move the marks.
	if done, err := t.purgeUpToMarks(ctx, kept); done || err != nil {
		return err
	}
	for _, m := range marks {
		err := t.move(ctx, m)
		if errors.Is(err, natsx.ErrFull) {
			break
		} else if err != nil && !errors.Is(err, natsx.ErrConflict) { // after a conflict, another has moved it
			return err
		}
	}
	if done, err := t.purgeUpToMarks(ctx, kept); done || err != nil {
		return err
	}
	if oldest, _, err := t.output.Oldest(ctx, out); err != nil || oldest >= kept {
		return err
	}
	return t.output.purge(ctx, kept)
}

// marksBefore returns the marks below the sequence kept that can be moved to the stream's end, and a new value
// for kept. The value is lower if that is needed to keep a torn batch which no mark counts yet. If such a
// batch were deleted, its rows would be made a second time.
func (t Trimmer) marksBefore(ctx context.Context, kept uint64) ([]Marked, uint64, error) {
	marks, torn := make([]Marked, t.join.Topology().Count()), make([]uint64, t.join.Topology().Count())
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(16)
	for shard := range marks {
		group.Go(func() (err error) {
			marks[shard], torn[shard], err = t.lookAt(ctx, shard, kept)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, 0, err
	}
	kept = min(kept, slices.Min(torn))
	return slices.DeleteFunc(marks, func(m Marked) bool { return m.Mark == nil || m.Seq >= kept || torn[m.Shard] != natsx.Forever }), kept, nil
}

// lookAt returns a shard's mark, if the mark can be read. It also returns the sequence at which the shard's
// first torn batch starts: a batch with rows or dead letters that the mark does not count. torn is Forever if
// there can be no such batch below the sequence kept.
func (t Trimmer) lookAt(ctx context.Context, shard int, kept uint64) (_ Marked, torn uint64, _ error) {
	m, seq, err := t.output.Mark(ctx, shard)
	if errors.Is(err, natsx.ErrNotFound) {
		return Marked{}, natsx.Forever, nil
	} else if seq == 0 {
		return Marked{}, 0, err
	}
	rows, letters := seq, seq
	if m != nil {
		counted := m.Torn.At(seq)
		rows, letters = counted.Rows.After, counted.Letters.After
	}
	name, torn := t.join.Spec.Name, natsx.Forever
	for filter, after := range map[string]uint64{names.Out(name, shard): rows, names.DeadLettersIn(name, shard): letters} {
		for after < kept {
			e, err := t.stream.Next(ctx, filter, after+1)
			if errors.Is(err, natsx.ErrNotFound) {
				break
			} else if err != nil {
				return Marked{}, 0, err
			}
			if st := stretchOf(&e); st.batch != "" {
				torn = min(torn, uint64(max(st.start, 1)))
				break
			} else if t.output.isAppended(&e) {
				torn = min(torn, e.Seq)
				break
			}
			after = e.Seq // no owner wrote it
		}
	}
	return Marked{seq, shard, m}, torn, nil
}

// move stores a mark again at the end of the stream. The next commit of the shard's owner then fails
// once. The owner finds that the mark is still its own, and goes on.
func (t Trimmer) move(ctx context.Context, m Marked) error {
	m.Mark.Torn = m.Mark.Torn.At(m.Seq) // a batch may have been torn since the look
	_, err := t.output.Commit(ctx, nil, []Claim{{Shard: m.Shard, Previous: m.Seq, Mark: m.Mark}})
	return err
}

// purgeUpToMarks deletes all messages below the sequence kept, but stops at the oldest mark. done says that no
// mark stopped it. A mark is only ever stored again at a higher sequence, so no mark can enter the purged
// range meanwhile.
func (t Trimmer) purgeUpToMarks(ctx context.Context, kept uint64) (done bool, _ error) {
	oldest, err := t.stream.Next(ctx, names.Marks(t.join.Spec.Name), 1)
	if errors.Is(err, natsx.ErrNotFound) {
		oldest.Seq = natsx.Forever
	} else if err != nil {
		return false, err
	}
	if end := min(kept, oldest.Seq); end > 1 {
		return end == kept, t.stream.Purge(ctx, jetstream.WithPurgeSequence(end))
	}
	return kept <= 1, nil
}
