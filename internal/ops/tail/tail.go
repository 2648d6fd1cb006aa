// Package tail prints a join's stored rows or dead letters as JSON Lines.
package tail

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"

	"github.com/jetjoin/jetjoin/internal/format/row"
	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/store"
	"github.com/jetjoin/jetjoin/internal/term"
)

// Options say what to print.
type Options struct {
	Dead   bool // dead letters in place of rows
	Follow bool // go on until the context ends
}

// Print prints a join's rows or dead letters, starting with the oldest that is stored. A view's
// removals are among its rows.
func Print(ctx context.Context, w io.Writer, s *store.Store, options Options) error {
	span := natsx.Span{Stream: names.OutStream(s.Spec.Name), Filter: names.Rows(s.Spec.Name), From: 1, To: natsx.Forever}
	if options.Dead {
		span.Filter = names.DeadLetters(s.Spec.Name)
	}
	out := bufio.NewWriter(w)
	if !options.Follow {
		info, err := s.NATS.Stream(span.Stream).Info(ctx)
		if err != nil {
			return err
		}
		span.To = info.State.LastSeq
	}
	for e, err := range s.NATS.Scan(ctx, span) {
		if err == nil {
			err = WriteLines(out, row.Text(e.Header, e.Data))
		}
		if err == nil && options.Follow {
			err = out.Flush()
		}
		if ctx.Err() != nil {
			break
		} else if err != nil {
			return errors.Join(err, out.Flush())
		}
	}
	return out.Flush()
}

// WriteLines writes a message of the output stream, packed or not.
func WriteLines(out *bufio.Writer, message []byte) error {
	if _, err := out.Write(term.JSON(bytes.TrimSuffix(message, []byte("\n")))); err != nil {
		return err
	}
	return out.WriteByte('\n')
}
