package natsx

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// TakesArchives reports whether the server restores a stream from a list of its messages, and not from its files.
func (c *Client) TakesArchives() bool { return c.level >= levelArchive }

// Restore makes a stream of what write writes, which is in one of the server's formats for
// backups. It is the only way to store a message at a given sequence and time. begun says
// that the stream may exist, even after an error.
func (c *Client) Restore(ctx context.Context, config jetstream.StreamConfig, write func(io.Writer) error) (begun bool, _ error) {
	// A cluster elects a leader first, and an older server reads all the files last.
	const patience, lastPatience = 15 * time.Second, time.Hour
	request, err := json.Marshal(map[string]jetstream.StreamConfig{"config": config})
	if err != nil {
		return false, err
	}
	subject, err := c.askRestore(context.WithoutCancel(ctx), c.APIPrefix()+"STREAM.RESTORE."+config.Name, request, patience)
	if err != nil {
		_, refused := errors.AsType[*jetstream.APIError](err)
		return !refused, err
	}
	err = write(chunker{int(min(128<<10, c.js.Conn().MaxPayload()/2)), func(chunk []byte) error {
		_, err := c.askRestore(ctx, subject, chunk, patience)
		return err
	}})
	if err != nil {
		// The server must have given up before its stream can be deleted.
		_, _ = c.askRestore(context.WithoutCancel(ctx), subject, nil, RequestTimeout)
		return true, err
	}
	_, err = c.askRestore(ctx, subject, nil, lastPatience)
	return true, err
}

// askRestore makes one request of a restore, and returns the subject for its data if the answer has it.
func (c *Client) askRestore(ctx context.Context, subject string, data []byte, patience time.Duration) (deliver string, _ error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	reply, err := c.js.Conn().RequestWithContext(ctx, subject, data)
	// In a cluster, the subject for the data may be named before all servers know of it.
	for start := time.Now(); errors.Is(err, nats.ErrNoResponders) && time.Since(start) < RequestTimeout; {
		time.Sleep(20 * time.Millisecond)
		reply, err = c.js.Conn().RequestWithContext(ctx, subject, data)
	}
	if err != nil {
		return "", fmt.Errorf("sending to %s: %w", subject, err)
	} else if len(reply.Data) == 0 {
		return "", nil
	}
	var answer struct {
		Error   *jetstream.APIError
		Deliver string `json:"deliver_subject"`
	}
	if err = json.Unmarshal(reply.Data, &answer); answer.Error != nil {
		return "", answer.Error
	}
	return answer.Deliver, err
}

// chunker sends what is written in pieces that are never empty.
type chunker struct {
	size int
	send func([]byte) error
}

func (c chunker) Write(data []byte) (int, error) {
	for sent := 0; sent < len(data); sent += c.size {
		if err := c.send(data[sent:min(sent+c.size, len(data))]); err != nil {
			return sent, err
		}
	}
	return len(data), nil
}
