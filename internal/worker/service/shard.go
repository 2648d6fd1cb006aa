package service

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/jetjoin/jetjoin/internal/format/bucket"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/operator/query"
)

const (
	// maxQueued is how many requests may wait for one shard. They are answered together.
	maxQueued = 256
	// headerRoom is left in an answer's message for what a server adds on the way.
	headerRoom = 1024
)

// Shard is a shard that this worker owns.
type Shard struct {
	Number  int
	Origins []bucket.Origin
	// Inquire has the shard's owner call read, and returns nil once what read saw is known to be committed.
	// After an error, read may still be running.
	Inquire func(ctx context.Context, read func(operator.Operator, shardlog.Cursors, time.Time)) error
}

// passed is a request that a worker has passed on.
type passed struct {
	question query.Question
	replyTo  string
}

// Answer answers the requests for a shard until stop is called.
func (s *Service) Answer(shard Shard) (stop func(), _ error) {
	queue := make(chan passed, maxQueued)
	subscription, err := s.Conn.Subscribe(names.Query(s.Spec.Name, shard.Number), func(msg *nats.Msg) {
		question, refusal := s.parse(msg.Data)
		if refusal != nil {
			s.send(msg.Reply, refusal)
			return
		}
		select {
		case queue <- passed{question, msg.Reply}:
		default:
			s.send(msg.Reply, limited.reply(fmt.Sprintf("%d requests are waiting for shard %d", maxQueued, shard.Number)))
		}
	})
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		for ctx.Err() == nil {
			var batch []passed
			select {
			case first := <-queue:
				batch = append(batch, first)
			case <-ctx.Done():
			}
			for range len(queue) {
				batch = append(batch, <-queue)
			}
			s.answerAll(ctx, shard, batch)
		}
	}()
	return func() {
		_ = subscription.Unsubscribe() // it fails only if the connection is closed
		cancel()
		<-ended
	}, nil
}

func (s *Service) answerAll(ctx context.Context, shard Shard, batch []passed) {
	ctx, cancel := context.WithTimeout(ctx, ownerPatience)
	defer cancel()
	replies := make([]*nats.Msg, len(batch))
	err := shard.Inquire(ctx, func(op operator.Operator, routed shardlog.Cursors, now time.Time) {
		for i, request := range batch {
			replies[i] = s.answer(shard, request.question, op, routed, now)
		}
	})
	for i, request := range batch {
		if err != nil {
			s.send(request.replyTo, unavailable.reply(fmt.Sprintf("shard %d is changing owners, or is blocked", shard.Number)))
		} else {
			s.send(request.replyTo, replies[i])
		}
	}
}

func (s *Service) answer(shard Shard, question query.Question, op operator.Operator, routed shardlog.Cursors, now time.Time) *nats.Msg {
	join, began := op.Spec(), time.Now()
	if question.Shard(join.Shards) != shard.Number {
		return unavailable.reply("the key is moving to another shard")
	}
	for i, table := range join.Tables {
		input := len(join.Sources) + i
		if join.Routed() && question.Reads(join, table.Name) && routed.Loading(table.Name, shard.Origins[input].Start, shard.Origins[input].Last) {
			return unavailable.reply("table " + table.Name + " is being loaded")
		}
	}
	if !s.effort.allows(began) {
		return limited.reply(fmt.Sprintf("the owner of shard %d has spent all the time that it may on answers", shard.Number))
	}
	text, err := question.Answer(op, now, int(s.Conn.MaxPayload())-headerRoom)
	s.effort.spend(began, time.Since(began), len(text))
	if errors.Is(err, query.ErrTooLarge) {
		return tooLarge.reply(err.Error())
	} else if err != nil {
		return failed.reply("the answer cannot be written as JSON: " + err.Error())
	}
	return &nats.Msg{Data: text}
}
