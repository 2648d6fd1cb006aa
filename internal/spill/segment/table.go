package segment

import (
	"bytes"
	"context"
	"errors"

	"github.com/cockroachdb/pebble/v2/objstorage"
	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/cockroachdb/pebble/v2/sstable/block"

	"github.com/jetjoin/jetjoin/internal/spill/disk"
)

// This file alone reads Pebble's tables. It uses no block cache of Pebble's: the system's page
// cache does that job, and gives its memory back when a container needs it.

// table is an open sstable.
type table struct {
	file   *disk.File
	reader *sstable.Reader
}

func openTable(file *disk.File) (*table, error) {
	reader, err := sstable.NewReader(context.Background(), readable{file}, sstable.ReaderOptions{})
	if err != nil {
		return nil, classify(file, err)
	}
	return &table{file, reader}, nil
}

func (t *table) close() { _ = t.reader.Close() }

// readable is a file as Pebble reads it.
type readable struct{ file *disk.File }

// readError is a failure to get a file's bytes, as opposed to Pebble's complaint about the bytes.
type readError struct{ error }

func (r readable) ReadAt(_ context.Context, p []byte, offset int64) error {
	if _, err := r.file.ReadAt(p, offset); err != nil {
		return readError{err}
	}
	return nil
}

func (r readable) Size() int64  { return r.file.Size }
func (r readable) Close() error { return nil }

func (r readable) NewReadHandle(objstorage.ReadBeforeSize) objstorage.ReadHandle {
	return new(objstorage.MakeNoopReadHandle(r))
}

// classify blames the disk for bytes that Pebble refuses, since each chunk was checked when it was fetched.
func classify(file *disk.File, err error) error {
	if unread, ok := errors.AsType[readError](err); ok {
		return unread.error
	}
	return file.Failed(err)
}

// cursor is a place in a table. Its key is nil at the table's end, and after an error.
type cursor struct {
	key, value []byte
	err        error

	table   *table
	iter    sstable.Iterator
	buffers block.BufferPool
	// floor is a key such that the table has none from floor up to the cursor's.
	floor []byte
}

func (t *table) newCursor() (c *cursor, err error) {
	c = &cursor{table: t}
	c.buffers.Init(5)
	c.iter, err = t.reader.NewPointIter(context.Background(), sstable.IterOptions{
		FilterBlockSizeLimit: sstable.NeverUseFilterBlock, ReaderProvider: sstable.MakeTrivialReaderProvider(t.reader),
		Env: sstable.ReadEnv{Block: block.ReadEnv{BufferPool: &c.buffers}},
	})
	if err != nil {
		c.buffers.Release()
		return nil, classify(t.file, err)
	}
	return c, nil
}

func (c *cursor) close() {
	if c != nil {
		_ = c.iter.Close()
		c.buffers.Release()
	}
}

// seek goes to the first key that is not below target. It reads nothing if that is the cursor's key or the next one.
func (c *cursor) seek(target []byte) {
	if c.key != nil && bytes.Compare(c.floor, target) <= 0 {
		if bytes.HasPrefix(target, c.key) && len(target) > len(c.key) {
			c.next()
		}
		if c.key == nil || bytes.Compare(target, c.key) <= 0 {
			return
		}
	}
	c.floor = append(c.floor[:0], target...)
	if kv := c.iter.SeekGE(target, 0); kv != nil {
		c.key, c.value = kv.K.UserKey, kv.InPlaceValue()
	} else {
		c.end()
	}
}

func (c *cursor) next() {
	c.floor = append(append(c.floor[:0], c.key...), 0)
	if kv := c.iter.Next(); kv != nil {
		c.key, c.value = kv.K.UserKey, kv.InPlaceValue()
	} else {
		c.end()
	}
}

func (c *cursor) end() {
	c.key, c.value = nil, nil
	if err := c.iter.Error(); err != nil && c.err == nil {
		c.err = classify(c.table.file, err)
	}
}

func (c *cursor) isIn(section byte) bool { return c.key != nil && c.key[0] == section }
