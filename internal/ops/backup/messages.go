package backup

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/nats-io/nats-server/v2/server/archive"
	"github.com/nats-io/nats.go"

	"github.com/jetjoin/jetjoin/internal/format/shardlog"
)

// A file of messages is a NATS archive with an entry for each, and nothing else.

// entries are messages in the order of their sequences. They end after an error.
type entries = iter.Seq2[*shardlog.Entry, error]

// writeMessages returns no file if there is no message.
func writeMessages(dir *os.Root, name string, messages entries) ([]file, error) {
	var count, last uint64
	f, err := writeFile(dir, name, func(w io.Writer) error {
		out := archive.NewWriter(w)
		for e, err := range messages {
			if err == nil {
				err = writeMessage(out, e)
			}
			if err != nil {
				return err
			}
			count, last = count+1, e.Seq
		}
		return out.Close()
	})
	if err != nil {
		return nil, err
	} else if count == 0 {
		return nil, dir.Remove(name)
	}
	f.Messages, f.Last = count, last
	return []file{f}, nil
}

func writeMessage(out *archive.Writer, e *shardlog.Entry) error {
	header := encodeHeader(e.Header)
	err := out.WriteHeader(&archive.Header{Name: e.Subject, Sequence: e.Seq, Timestamp: e.Stamp.UnixNano(), HeaderSize: int64(len(header)), PayloadSize: int64(len(e.Data))})
	if err == nil {
		_, err = out.Write(header)
	}
	if err == nil {
		_, err = out.Write(e.Data)
	}
	return err
}

func encodeHeader(header map[string][]string) []byte {
	if len(header) == 0 {
		return nil
	}
	encoded := []byte("NATS/1.0\r\n")
	for _, name := range slices.Sorted(maps.Keys(header)) {
		for _, value := range header[name] {
			encoded = fmt.Appendf(encoded, "%s: %s\r\n", name, value)
		}
	}
	return append(encoded, "\r\n"...)
}

// readMessage returns io.EOF after the last message.
func readMessage(in *archive.Reader) (*shardlog.Entry, error) {
	h, err := in.Next()
	if err != nil {
		return nil, err
	}
	const largest = 64 << 20 // that any server takes
	if h.HeaderSize+h.PayloadSize > largest {
		return nil, archive.ErrInvalidArchive
	}
	whole := make([]byte, h.HeaderSize+h.PayloadSize)
	if _, err := io.ReadFull(in, whole); err != nil {
		return nil, err
	}
	e := &shardlog.Entry{Seq: h.Sequence, Stamp: time.Unix(0, h.Timestamp), Subject: h.Name, Data: whole[h.HeaderSize:]}
	if h.HeaderSize > 0 {
		e.Header, err = nats.DecodeHeadersMsg(whole[:h.HeaderSize])
	}
	return e, err
}

// scan yields a stream's messages from one sequence to another, both included.
func (s stream) scan(dir *os.Root, from, to uint64) entries {
	from = max(from, s.First)
	done := errors.New("done")
	return func(yield func(*shardlog.Entry, error) bool) {
		for _, f := range s.Files {
			if f.Last < from {
				continue
			}
			err := f.read(dir, func(r io.Reader) error {
				for in := archive.NewReader(r); ; {
					if e, err := readMessage(in); err != nil {
						return err
					} else if e.Seq > to || e.Seq >= from && !yield(e, nil) {
						return done
					}
				}
			})
			if errors.Is(err, done) {
				return
			} else if !errors.Is(err, io.EOF) {
				yield(nil, fmt.Errorf("reading %s: %w", f.Name, err))
				return
			}
		}
	}
}
