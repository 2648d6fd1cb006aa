//go:build unix

package main

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// backupTime bounds a backup or a restore, whose requests an election may lose.
const backupTime = 20 * time.Second

// streamBackup is what nats stream backup makes. The client has no call for it.
type streamBackup struct {
	name   string
	Config json.RawMessage `json:"config"`
	State  json.RawMessage `json:"state"`
	chunks [][]byte
}

func (b *streamBackup) take(ctx context.Context, js jetstream.JetStream, stream string) error {
	ctx, cancel := context.WithTimeout(ctx, backupTime)
	defer cancel()
	*b = streamBackup{name: stream}
	nc := js.Conn()
	chunks, err := nc.SubscribeSync(nc.NewInbox())
	if err != nil {
		return err
	}
	defer func() { _ = chunks.Unsubscribe() }() // which fails only if the connection is closed
	reply, err := ask(ctx, nc, "$JS.API.STREAM.SNAPSHOT."+stream, fmt.Appendf(nil, `{"deliver_subject":%q,"no_consumers":true}`, chunks.Subject))
	if err == nil {
		err = json.Unmarshal(reply, b)
	}
	for err == nil {
		var chunk *nats.Msg
		if chunk, err = chunks.NextMsgWithContext(ctx); err != nil {
			break
		}
		if status := chunk.Header.Get("Status"); len(chunk.Data) == 0 && status != "" && status != "204" {
			return fmt.Errorf("the server gave up: %s", chunk.Header.Get("Description"))
		} else if len(chunk.Data) == 0 {
			return nil
		}
		if b.chunks = append(b.chunks, chunk.Data); chunk.Reply != "" {
			err = chunk.Respond(nil)
		}
	}
	return err
}

// restore needs the stream to be gone.
func (b *streamBackup) restore(ctx context.Context, js jetstream.JetStream) error {
	ctx, cancel := context.WithTimeout(ctx, backupTime)
	defer cancel()
	request, err := json.Marshal(b)
	if err != nil {
		return err
	}
	var answer struct {
		Deliver string `json:"deliver_subject"`
	}
	reply, err := ask(ctx, js.Conn(), "$JS.API.STREAM.RESTORE."+b.name, request)
	if err == nil {
		err = json.Unmarshal(reply, &answer)
	}
	if err != nil {
		return err
	}
	for _, chunk := range append(b.chunks, nil) { // an empty one ends it
		if _, err := ask(ctx, js.Conn(), answer.Deliver, chunk); err != nil {
			return err
		}
	}
	return nil
}

// ask makes a request, and returns the error that the answer may hold.
func ask(ctx context.Context, nc *nats.Conn, subject string, data []byte) ([]byte, error) {
	reply, err := nc.RequestWithContext(ctx, subject, data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", subject, err)
	}
	var answer struct{ Error *jetstream.APIError }
	if json.Unmarshal(reply.Data, &answer) == nil && answer.Error != nil {
		return nil, answer.Error
	}
	return reply.Data, nil
}
