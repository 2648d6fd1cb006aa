package forward

import (
	"context"
	"iter"
	"slices"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/jetjoin/jetjoin/internal/format/forwarding"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
)

// sentRows is an index of the fingerprints of the rows in a part of the target. They may not all fit in
// memory, so the index is divided into pages, and a page that is not in memory is read from the target again
// when needed. A shard's rows are sent and remade in time order, so one such read serves many rows.
type sentRows struct {
	config *Config
	began  int64
	// pageSize is the rows after which a page ends, and mostHeld how many pages are held.
	pageSize, mostHeld int

	pages []*page
	held  []*page // the one that was read last is last
}

// page is a run of messages in one stream.
type page struct {
	after forwarding.Target
	since time.Time // when the first was stored
	last  uint64
	due   map[int]span // by shard

	fingerprints []forwarding.Fingerprint // in order, and nil unless the page is held
}

// span is the log times from one to another, both included.
type span struct{ from, to int64 }

// indexSentRows builds the index from the part of the target that may hold the first copies of remade rows.
func indexSentRows(ctx context.Context, config *Config, began int64, remake *forwarding.Remake) (*sentRows, error) {
	rows := &sentRows{config: config, began: began, pageSize: 1 << 16, mostHeld: 32} // 32 MB
	return rows, rows.index(ctx, remake)
}

func (s *sentRows) index(ctx context.Context, remake *forwarding.Remake) error {
	for _, target := range remake.Targets {
		var open *page
		reached := map[int]int64{} // by shard, the time of its last message
		for m, err := range s.messages(ctx, target, remake.Since) {
			if err != nil {
				return err
			}
			if open == nil {
				open = &page{after: target, since: m.Stamp, due: map[int]span{}}
				open.after.Seq = m.Seq - 1
			}
			// The first row of a pack is no earlier than the shard's message before.
			open.add(m, min(reached[m.label.Shard], m.label.Due))
			if reached[m.label.Shard] = m.label.Due; len(open.fingerprints) >= s.pageSize {
				s.close(open)
				open = nil
			}
		}
		if open != nil {
			s.close(open)
		}
	}
	return nil
}

func (p *page) add(m sentMessage, from int64) {
	due, has := p.due[m.label.Shard]
	if !has {
		due = span{from, m.label.Due}
	}
	p.due[m.label.Shard] = span{min(due.from, from), max(due.to, m.label.Due)}
	p.last, p.fingerprints = m.Seq, append(p.fingerprints, m.fingerprints...)
}

// close adds a finished page to the index. Only the earliest pages stay in memory, because they are needed
// first.
func (s *sentRows) close(p *page) {
	if s.pages = append(s.pages, p); len(s.held) < s.mostHeld {
		s.hold(p)
	} else {
		p.fingerprints = nil
	}
}

func (s *sentRows) hold(p *page) {
	slices.SortFunc(p.fingerprints, forwarding.Fingerprint.Compare)
	if s.held = append(s.held, p); len(s.held) > s.mostHeld {
		s.held[0].fingerprints, s.held = nil, s.held[1:]
	}
}

// has reports whether the target has a row with the given fingerprint. The row's shard and due time (a log
// time) narrow down which pages must be read.
func (s *sentRows) has(ctx context.Context, row forwarding.Fingerprint, shard int, due int64) (bool, error) {
	inPage := func(p *page) bool {
		_, found := slices.BinarySearchFunc(p.fingerprints, row, forwarding.Fingerprint.Compare)
		return found
	}
	if !row.Known() {
		return false, nil
	} else if slices.ContainsFunc(s.held, inPage) {
		return true, nil
	}
	drift := s.config.drift()
	for _, p := range s.pages {
		if p.fingerprints != nil || !s.mayHave(p, shard, span{due - drift, due + drift}) {
			continue
		}
		if err := s.read(ctx, p); err != nil || inPage(p) {
			return err == nil, err
		}
	}
	return false, nil
}

// mayHave reports whether a page has rows that were due in a span, and that a shard may make again.
func (s *sentRows) mayHave(p *page, shard int, due span) bool {
	for maker, made := range p.due {
		if due.to >= made.from && due.from <= made.to && (maker == shard || s.config.keysHaveMoved(maker)) {
			return true
		}
	}
	return false
}

func (s *sentRows) read(ctx context.Context, p *page) error {
	fingerprints := make([]forwarding.Fingerprint, 0, s.pageSize)
	for m, err := range s.messages(ctx, p.after, p.since) {
		if err != nil {
			return err
		}
		if m.Seq > p.last {
			break
		}
		fingerprints = append(fingerprints, m.fingerprints...)
	}
	p.fingerprints = fingerprints
	s.hold(p)
	return nil
}

// sentMessage is a message in the target that this join sent with fingerprints.
type sentMessage struct {
	*shardlog.Entry
	label        forwarding.Label
	fingerprints []forwarding.Fingerprint
}

func (s *sentRows) messages(ctx context.Context, after forwarding.Target, since time.Time) iter.Seq2[sentMessage, error] {
	return func(yield func(sentMessage, error) bool) {
		for e, err := range s.config.Target.Stored(ctx, after, since) {
			if err != nil {
				yield(sentMessage{}, err)
				return
			}
			label, ours := s.config.labelOf(e)
			if !ours || label.Began != s.began || !s.config.Lane.Has(label.Shard) {
				continue
			}
			header := nats.Header(e.Header)
			fingerprints := forwarding.SentFingerprints(header.Get(forwarding.FingerprintsHeader), header.Get(nats.MsgIdHdr))
			if fingerprints != nil && !yield(sentMessage{e, label, fingerprints}, nil) {
				return
			}
		}
	}
}
