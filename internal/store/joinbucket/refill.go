package joinbucket

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/jetjoin/jetjoin/internal/format/bucket"
	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/version"
)

// WantAllRows asks this view, on behalf of a reader, to give all its rows again. It returns the sequence of the output
// stream by which the view has done so, or zero if the view has yet to answer. Calling it again asks no second time.
func (b *Bucket) WantAllRows(ctx context.Context, reader string) (upTo uint64, _ error) {
	e, err := b.Key(ctx, names.ReaderKey(reader))
	if err != nil && !errors.Is(err, natsx.ErrNotFound) {
		return 0, err
	}
	var stored bucket.Reader
	if json.Unmarshal(e.Data, &stored) == nil && (stored.WantsAll || stored.AllUpTo > 0) {
		return stored.AllUpTo, nil
	}
	data, err := json.Marshal(bucket.Reader{Version: version.Newest, WantsAll: true})
	if err == nil {
		_, err = b.PutKey(ctx, names.ReaderKey(reader), data)
	}
	return 0, err
}

// Wants are unanswered calls of [Bucket.WantAllRows]: the revision of each reader's key.
type Wants map[string]uint64

// Wants returns the requests that are yet to be answered.
func (b *Bucket) Wants(ctx context.Context) (Wants, error) {
	keys, err := b.keysFromLeader(ctx, names.ReaderKey(">"))
	wants := Wants{}
	for key, e := range keys {
		var stored bucket.Reader
		if json.Unmarshal(e.Data, &stored) == nil && stored.WantsAll {
			wants[key] = e.Seq
		}
	}
	return wants, err
}

// Answer tells readers that all rows have been given, since they asked, by a sequence of the output
// stream. It leaves alone a key that has changed meanwhile.
func (b *Bucket) Answer(ctx context.Context, wants Wants, upTo uint64) error {
	data, err := json.Marshal(bucket.Reader{Version: version.Newest, AllUpTo: upTo})
	if err != nil {
		return err
	}
	for key, revision := range wants {
		if err := b.SwapKey(ctx, key, revision, data); err != nil && !errors.Is(err, natsx.ErrConflict) {
			return err
		}
	}
	return nil
}
