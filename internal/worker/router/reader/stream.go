package reader

import (
	"context"

	"github.com/jetjoin/jetjoin/internal/format/shardlog"
)

// Stream reads a source from a user's stream. A message that is deleted before it is read is a loss.
type Stream struct{ messageReader }

// Message implements [Kind].
func (s *Stream) Message() *shardlog.Entry { return s.Head }

// Take implements [Kind].
func (s *Stream) Take(context.Context) error {
	s.passHead()
	return nil
}

func (s *Stream) fill(ctx context.Context) error  { return s.offerIncoming(ctx, s) }
func (s *Stream) probe(ctx context.Context) error { return s.probeStream(ctx, s) }

func (s *Stream) offer(ctx context.Context, e *shardlog.Entry) error {
	if unread, err := s.isUnread(e); !unread {
		return err
	}
	if e.Seq > s.Cursor.Seq {
		if err := s.passGap(ctx, e.Seq, s.countDeleted); err != nil {
			return err
		}
	}
	s.setHead(e)
	return nil
}

func (s *Stream) skipEnd(ctx context.Context, last uint64) error {
	return s.passGap(ctx, last+1, s.countDeleted)
}
