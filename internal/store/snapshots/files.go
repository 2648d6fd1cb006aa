package snapshots

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/natsx"
)

// The files of a shard's cold state are stored beside the snapshots that list them. Each chunk of a file has a
// subject of its own, so that it can be fetched alone.

func (s *Shard) stream() natsx.Stream {
	return s.join.NATS.Stream(names.ObjectStream(s.join.Spec.Name))
}

// ChunkSize is the size of a new file's chunks. It allows for a chunk's being fetched as base64.
func (s *Shard) ChunkSize() int64 { return min(256<<10, s.join.NATS.MaxPayload()/2) }

// PutFile stores a file under a name never used before. It stores a chunk only if the first is still there. So a file
// that is deleted meanwhile leaves nothing, and any file can be found by its first chunk.
func (s *Shard) PutFile(ctx context.Context, file string, chunks iter.Seq2[[]byte, error]) error {
	subject := func(n int) string { return names.FileChunk(s.join.Spec.Name, s.number, file, n) }
	var condition []jetstream.PublishOpt
	n := 0
	for chunk, err := range chunks {
		if err != nil {
			return err
		}
		seq, err := s.join.NATS.Publish(ctx, &nats.Msg{Subject: subject(n), Data: chunk}, condition...)
		if err != nil {
			return fmt.Errorf("storing file %s: %w", file, err)
		}
		if n++; n == 1 {
			condition = append(condition, jetstream.WithExpectLastSequenceForSubject(seq, subject(0)))
		}
	}
	return nil
}

// GetChunk returns the nth chunk of a file, or ErrNotFound.
func (s *Shard) GetChunk(ctx context.Context, file string, n int) ([]byte, error) {
	chunk, err := s.stream().Last(ctx, names.FileChunk(s.join.Spec.Name, s.number, file, n))
	return chunk.Data, err
}

// Files returns the names of the shard's files, whole or not.
func (s *Shard) Files(ctx context.Context) ([]string, error) {
	prefix := names.Files(s.join.Spec.Name, s.number)
	info, err := s.stream().Info(ctx, jetstream.WithSubjectFilter(names.FileChunk(s.join.Spec.Name, s.number, "*", 0)))
	if err != nil {
		return nil, err
	}
	var files []string
	for subject := range info.State.Subjects {
		file, _, _ := strings.Cut(strings.TrimPrefix(subject, prefix), ".")
		files = append(files, file)
	}
	slices.Sort(files)
	return files, nil
}

// DeleteFile deletes every chunk of a file.
func (s *Shard) DeleteFile(ctx context.Context, file string) error {
	return s.stream().Purge(ctx, jetstream.WithPurgeSubject(names.Files(s.join.Spec.Name, s.number)+file+".*"))
}
