package ingest

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/record"
)

// Rows keeps the rows of a join, each with its time, for the joins that read them.
type Rows struct {
	join string
	dir  scratchDir
	file *os.File
	out  *bufio.Writer
	size int64
	text []byte
}

// NewRows returns an empty store for the rows of the Merger's join. The rows go to a temporary file.
// On Unix the file is unlinked at once, so it cannot be left behind.
func (m *Merger) NewRows() (*Rows, error) {
	r := &Rows{join: m.config.Spec.Name, dir: scratchDir(m.config.SpillDir)}
	file, err := os.CreateTemp(r.dir.path(), "jetjoin-rows-")
	if err != nil {
		return nil, r.explain(err)
	}
	_ = os.Remove(file.Name()) // if this fails, Close removes the file
	r.file, r.out = file, bufio.NewWriterSize(file, 64<<10)
	return r, nil
}

func (r *Rows) explain(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot keep the rows of join %s in the temporary directory %s: %w: set %s to one with room for them", r.join, r.dir.path(), err, r.dir.setting())
}

// Add takes the next row. Its time is zero if it has none.
func (r *Rows) Add(row []byte, due time.Time) error {
	r.text = appendRecord(append(r.text[:0], 0, 0, 0, 0), &record.Record{Stored: due, Data: row}, "")
	binary.BigEndian.PutUint32(r.text, uint32(len(r.text)-4))
	n, err := r.out.Write(r.text)
	r.size += int64(n)
	return r.explain(err)
}

// Close frees the temporary file.
func (r *Rows) Close() {
	r.file.Close()
	_ = os.Remove(r.file.Name()) // which is gone already, on Unix
}

// reader returns the function that reads the next row into f's head. The row's number serves as its
// line number.
func (r *Rows) reader(content io.Reader, f *file) func() error {
	in, subject := bufio.NewReaderSize(content, 64<<10), names.Out(r.join, 0)
	var size [4]byte
	var data []byte
	return func() error {
		if _, err := io.ReadFull(in, size[:]); err != nil {
			return err
		}
		n := int(binary.BigEndian.Uint32(size[:]))
		data = slices.Grow(data[:0], n)[:n]
		if _, err := io.ReadFull(in, data); err != nil {
			return err
		}
		f.head, f.line = readRecord(data, f.Source, subject), f.line+1
		return nil
	}
}

// AddRows has a source or a table read the rows of another join, which must be
// complete. Call it before Sort and Next.
func (m *Merger) AddRows(source string, rows *Rows) error {
	if err := rows.out.Flush(); err != nil {
		return rows.explain(err)
	}
	f := m.add(File{Source: source})
	f.name, f.rows, f.regular, f.unread = "the rows of "+rows.join, rows, true, rows.size
	if err := f.start(f.fromStart()); err != nil || !f.hasHead {
		return err
	}
	for _, field := range f.reader.MessageFields(f.source) {
		if field.Header != "" {
			m.report.warn("%s reads %s, and here the rows of join %s have no headers: select the value in that join, and read it from the row", f.title(), field.Name, rows.join)
		} else if field.Name == "$time" && f.head.Stored.IsZero() {
			m.report.warn("%s reads $time, and here the rows of join %s have none: set `time` on that join's sources, or give their records a $time", f.title(), rows.join)
		}
	}
	return nil
}
