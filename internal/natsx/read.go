package natsx

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/synadia-io/orbit.go/jetstreamext"

	"github.com/jetjoin/jetjoin/internal/format/stored"
)

// Last returns the last message on a subject.
func (s Stream) Last(ctx context.Context, subject string) (stored.Entry, error) {
	return s.read(ctx, query{LastFor: subject})
}

// Next returns the first message at or after a sequence that matches a filter.
func (s Stream) Next(ctx context.Context, filter string, seq uint64) (stored.Entry, error) {
	return s.read(ctx, query{Seq: seq, NextFor: filter})
}

// Since returns the first message stored at or after a time.
func (s Stream) Since(ctx context.Context, t time.Time) (stored.Entry, error) {
	return s.SinceOn(ctx, ">", t)
}

// SinceOn returns the first message stored at or after a time that matches a filter.
func (s Stream) SinceOn(ctx context.Context, filter string, t time.Time) (stored.Entry, error) {
	info, err := s.Info(ctx)
	if err != nil {
		return stored.Entry{}, err
	}
	if s.clock() == nil && (info.State.NumDeleted == 0 || levelOf(info.Config.Metadata) >= levelMended) {
		return s.read(ctx, query{StartTime: t, NextFor: filter})
	}
	low := info.State.FirstSeq // all before it are older than t
	for high := info.State.LastSeq + 1; low < high; {
		middle := low + (high-low)/2
		switch e, err := s.Next(ctx, filter, middle); {
		case err == nil && e.Stamp.Before(t):
			low = e.Seq + 1
		case err == nil || errors.Is(err, ErrNotFound):
			high = middle
		default:
			return stored.Entry{}, err
		}
	}
	return s.Next(ctx, filter, low)
}

type query struct {
	Seq       uint64    `json:"seq,omitempty"`
	LastFor   string    `json:"last_by_subj,omitempty"`
	NextFor   string    `json:"next_by_subj,omitempty"`
	StartTime time.Time `json:"start_time,omitzero"`

	anyOf []string // for a reader, in place of NextFor
}

// get asks the stream's leader through the API. The client's own call would ask
// any replica where the stream allows it, and cannot search by time.
func (s Stream) get(ctx context.Context, q query) (stored.Entry, error) {
	ctx, cancel := context.WithTimeout(ctx, RequestTimeout)
	defer cancel()
	var answer struct {
		Error   *jetstream.APIError
		Message struct {
			Subject string
			Seq     uint64
			Hdrs    []byte
			Time    time.Time
		}
	}
	request, err := json.Marshal(q)
	if err != nil {
		return stored.Entry{}, err
	}
	reply, err := s.client.js.Conn().RequestWithContext(ctx, s.client.APIPrefix()+"STREAM.MSG.GET."+s.name, request)
	var rest, data []byte
	if err == nil {
		rest, data, err = cutData(reply.Data)
	}
	if err == nil {
		err = json.Unmarshal(rest, &answer)
	}
	if err == nil && answer.Error != nil {
		if err = answer.Error; errors.Is(err, jetstream.ErrMsgNotFound) {
			return stored.Entry{}, ErrNotFound
		}
	}
	if err != nil {
		return stored.Entry{}, fmt.Errorf("reading from stream %s: %w", s.name, s.client.Explain(err))
	}
	m := answer.Message
	e := stored.Entry{Seq: m.Seq, Stamp: s.clock().At(m.Time), Subject: m.Subject, Data: data}
	if len(m.Hdrs) > 0 {
		// A delivery, too, comes without the headers if they cannot be decoded.
		e.Header, _ = nats.DecodeHeadersMsg(m.Hdrs)
	}
	return e, nil
}

// cutData takes the message's body out of the server's answer, and decodes it. For a chunk of cold state,
// that is several times as fast as leaving it to encoding/json, and a takeover reads thousands of chunks.
func cutData(answer []byte) (rest, data []byte, err error) {
	before, encoded, found := bytes.Cut(answer, []byte(`,"data":"`))
	if !found {
		return answer, nil, nil
	}
	encoded, after, _ := bytes.Cut(encoded, []byte(`"`))
	data, err = base64.StdEncoding.AppendDecode(nil, encoded)
	return slices.Concat(before, after), data, err
}

// All returns up to 100,000 messages that match a filter and are after a sequence, without
// their headers. The stream must allow direct gets. The answer may come from a replica that is behind.
func (s Stream) All(ctx context.Context, filter string, after uint64) (all []stored.Entry, _ error) {
	const most = 100_000
	if s.client.level < levelMended {
		return s.AllFromLeader(ctx, filter, after)
	}
	messages, err := jetstreamext.GetBatch(ctx, s.client.js, s.name, most, jetstreamext.GetBatchSeq(after+1), jetstreamext.GetBatchSubject(filter))
	if err != nil {
		return nil, s.client.Explain(err)
	}
	for msg, err := range messages {
		if errors.Is(err, jetstreamext.ErrNoMessages) {
			break
		} else if err != nil {
			return nil, s.client.Explain(err)
		}
		all = append(all, stored.Entry{Seq: msg.Sequence, Stamp: msg.Time, Subject: msg.Subject, Data: msg.Data})
	}
	return all, s.client.Explain(ctx.Err()) // the answer may have been cut off
}

// AllFromLeader returns the messages that match a filter and are after a sequence, at one request a message.
func (s Stream) AllFromLeader(ctx context.Context, filter string, after uint64) (all []stored.Entry, _ error) {
	for {
		e, err := s.Next(ctx, filter, after+1)
		if errors.Is(err, ErrNotFound) {
			return all, nil
		} else if err != nil {
			return nil, err
		}
		all, after = append(all, e), e.Seq
	}
}
