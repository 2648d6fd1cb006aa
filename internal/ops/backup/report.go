package backup

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/jetjoin/jetjoin/internal/format/forwarding"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/spec"
)

func (b *Backup) messages() (n uint64) {
	for _, f := range b.manifest.files() {
		n += f.Messages
	}
	for _, s := range b.manifest.Snapshots {
		for _, f := range s.Cold {
			n += uint64(f.chunks())
		}
	}
	return n
}

// Lines says what a backup holds, and what it does not.
func (b *Backup) Lines() []string {
	m, size := b.manifest, int64(0)
	for _, f := range m.files() {
		size += f.Size
	}
	lines := []string{
		fmt.Sprintf("join %s as of %s: %s, %s and %s, in %s", m.Join, m.Taken.Format(time.RFC3339), english.Plural(int(b.rows), "row", ""),
			english.Plural(int(b.letters), "dead letter", ""), english.Plural(int(b.waiting), "waiting record", ""), humanize.Bytes(uint64(size))),
		fmt.Sprintf("stream %s is whole up to sequence %d: a restored join gives later sequences to other rows", m.Output.Config.Name, m.Whole),
	}
	for _, p := range m.byStream() {
		if p.Next > 0 && !slices.ContainsFunc(m.Inputs, func(s stream) bool { return s.Config.Name == p.Stream }) {
			lines = append(lines, fmt.Sprintf("stream %s is not in the backup: a restored join reads it from sequence %d on", p.Stream, p.Next))
		}
	}
	for _, input := range spec.Inputs(b.join) {
		if input.From.Join != "" {
			lines = append(lines, fmt.Sprintf("join %s, whose rows are read as %s, is not in the backup", input.From.Join, input.Name))
		}
	}
	for _, route := range forwarding.Routes {
		again := "publishes there again the " + route.Noun() + "s that it makes again"
		if b.join.Routed() {
			again = "publishes there only those of the " + route.Noun() + "s that it makes again which that stream lacks"
		}
		if subject := route.Subject(b.join); subject != "" {
			lines = append(lines, fmt.Sprintf("the stream that holds %s is not in the backup: a restored join %s", subject, again))
		}
	}
	return lines
}

// byStream puts together the places of the sources that share a stream.
func (m *manifest) byStream() (places []place) {
	for _, p := range m.Places {
		i := slices.IndexFunc(places, func(q place) bool { return q.Stream == p.Stream })
		if i < 0 {
			places = append(places, p)
		} else if places[i].Next = min(places[i].Next, p.Next); places[i].Furthest.Before(p.Furthest) {
			places[i].Furthest = p.Furthest
		}
	}
	return places
}

// checkOutside returns a warning for each stream that the restored router will read and that is missing, has
// gone back, or has lost messages that the join had not read.
func (r *restorer) checkOutside(ctx context.Context) (warnings []string, _ error) {
	for _, p := range r.manifest.byStream() {
		info, err := r.to.NATS.Stream(p.Stream).Info(ctx)
		switch {
		case errors.Is(err, natsx.ErrNoStream):
			warnings = append(warnings, fmt.Sprintf("stream %s is not on this server: restore it too, before you start a worker", p.Stream))
		case err != nil:
			return nil, err
		case p.Furthest.Outlived(info.State.FirstSeq, info.State.LastSeq, info.State.FirstTime):
			warnings = append(warnings, fmt.Sprintf("the join had read stream %s up to sequence %d, but the one on this server has been made anew or ends earlier: "+
				"the join will read on from the first newer message, and lacks what the stream has lost unread, so restore a later backup of it first if you have one", p.Stream, p.Furthest.Seq-1))
		case p.Next > 0 && info.State.FirstSeq > p.Next && info.Config.MaxMsgsPerSubject <= 0: // a bucket loses old values all the time
			warnings = append(warnings, fmt.Sprintf("stream %s no longer has sequences %d to %d, which the join had not read: their records are lost", p.Stream, p.Next, info.State.FirstSeq-1))
		}
	}
	return warnings, nil
}
