package store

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

// Only JetStream's own restore stores a message at a given sequence and time.

// levelArchive is that of 2.15, which restores a list of messages. Before, it took a
// stream's files.
const levelArchive = 5

// TakesArchives reports whether the server restores a stream from a list of its messages.
func (r *Restoration) TakesArchives() bool { return r.level >= levelArchive }

// Load makes a stream of what write writes, which is in one of the server's formats for backups.
func (r *Restoration) Load(ctx context.Context, config jetstream.StreamConfig, write func(io.Writer) error) error {
	if err := r.load(ctx, config, write); err != nil {
		return fmt.Errorf("restoring stream %s: %w", config.Name, r.explainRestore(err, config))
	}
	return nil
}

func (r *Restoration) load(ctx context.Context, config jetstream.StreamConfig, write func(io.Writer) error) error {
	// A cluster elects a leader first, and an older server reads all the files last.
	const patience, lastPatience = 15 * time.Second, time.Hour
	request, err := json.Marshal(map[string]jetstream.StreamConfig{"config": config})
	if err != nil {
		return err
	}
	subject, err := r.ask(context.WithoutCancel(ctx), r.apiPrefix()+"STREAM.RESTORE."+config.Name, request, patience)
	if _, refused := errors.AsType[*jetstream.APIError](err); !refused {
		r.made = append(r.made, config.Name)
	}
	if err != nil {
		return err
	}
	err = write(chunker{int(min(128<<10, r.JS.Conn().MaxPayload()/2)), func(chunk []byte) error {
		_, err := r.ask(ctx, subject, chunk, patience)
		return err
	}})
	if err != nil {
		// The server must have given up before its stream can be deleted.
		_, _ = r.ask(context.WithoutCancel(ctx), subject, nil, requestTimeout)
		return err
	}
	_, err = r.ask(ctx, subject, nil, lastPatience)
	return err
}

// ask makes one request of a restore, and returns the subject for its data if the answer has it.
func (r *Restoration) ask(ctx context.Context, subject string, data []byte, patience time.Duration) (deliver string, _ error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	reply, err := r.JS.Conn().RequestWithContext(ctx, subject, data)
	// In a cluster, the subject for the data may be named before all servers know of it.
	for start := time.Now(); errors.Is(err, nats.ErrNoResponders) && time.Since(start) < requestTimeout; {
		time.Sleep(20 * time.Millisecond)
		reply, err = r.JS.Conn().RequestWithContext(ctx, subject, data)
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
