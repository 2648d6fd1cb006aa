//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/bench/faults/check"
)

// table is the user's side of a table: a bucket, or a stream of changes.
type table struct {
	name string
	keys int
	// history is the bucket's, or zero for a stream.
	history uint8
	// changes counts those of each key.
	changes map[int]int
}

// origin is its part of the join file.
func (t *table) origin() string {
	if t.history > 0 {
		return "bucket: " + t.name
	}
	return fmt.Sprintf("from: changes.%s, key: key, delete_when: gone", t.name)
}

func (t *table) create(ctx context.Context, js jetstream.JetStream, replicas int) error {
	t.changes = map[int]int{}
	if t.history == 0 {
		_, err := createStream(ctx, js, jetstream.StreamConfig{Name: strings.ToUpper(t.name), Subjects: []string{"changes." + t.name}, Replicas: replicas})
		return err
	}
	return insist(ctx, "creating bucket "+t.name, func(ctx context.Context) error {
		_, err := js.CreateKeyValue(ctx, jetstream.KeyValueConfig{Bucket: t.name, History: t.history, Replicas: replicas})
		return err
	})
}

// message returns nil for a change that would push another out of a bucket's history.
func (t *table) message(c check.Change) *nats.Msg {
	if t.changes[c.Key]++; t.history > 1 && t.changes[c.Key] > int(t.history) {
		return nil
	}
	msg := nats.NewMsg("changes." + t.name)
	msg.Header.Set(jetstream.MsgIDHeader, fmt.Sprint(c.Key, c.Version))
	msg.Data = fmt.Appendf(nil, `{"key":%d,"id":%d,"gone":%t}`, c.Key, c.Version, c.Deletes)
	if t.history > 0 {
		if msg.Subject = fmt.Sprintf("$KV.%s.%d", t.name, c.Key); c.Deletes {
			msg.Header.Set("KV-Operation", "DEL")
			msg.Data = nil
		}
	}
	return msg
}

// publish returns once all the messages are stored. They need ids, since it sends them again.
func publish(ctx context.Context, js jetstream.JetStream, messages []*nats.Msg) error {
	if len(messages) == 0 {
		return nil
	}
	async, err := jetstream.New(js.Conn(), jetstream.WithPublishAsyncMaxPending(1<<20))
	if err != nil {
		return err
	}
	defer async.CleanupPublisher()
	return insist(ctx, "changing a table", func(ctx context.Context) (err error) {
		var replies []jetstream.PubAckFuture
		for _, msg := range messages {
			reply, err := async.PublishMsgAsync(&nats.Msg{Subject: msg.Subject, Header: msg.Header, Data: msg.Data})
			if err != nil {
				return err
			}
			replies = append(replies, reply)
		}
		messages = nil
		for _, reply := range replies {
			select {
			case <-reply.Ok():
				continue
			case err = <-reply.Err():
			case <-ctx.Done():
				err = errors.New("no reply came")
			}
			messages = append(messages, reply.Msg())
		}
		return err
	})
}
