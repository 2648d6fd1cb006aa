package retry

import (
	"context"
	"slices"

	"github.com/jetjoin/jetjoin/internal/format/deadletter"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// A dead letter omits credential headers that the join file did not read at the time. The current join file
// may read such a header, and would see nil. In that case the record's headers are fetched from the shard's
// log.

// restoreHeaders gives rec its original headers from the log, if the join file reads a header that the letter
// omits. complete is false if the log no longer has the record.
func (p *pass) restoreHeaders(ctx context.Context, l *deadletter.Letter, rec *record.Record) (complete bool, err error) {
	if !p.readsAny(l.Source, l.OmittedHeaders) {
		return true, nil
	}
	original, err := p.fetch(ctx, l)
	if original != nil {
		rec.Header = original.Header
	}
	return original != nil, err
}

// restoreRowHeaders is restoreHeaders for the records of a row's letter.
func (p *pass) restoreRowHeaders(ctx context.Context, l *deadletter.Letter, records []record.Record) (complete bool, err error) {
	for i, m := range l.Row {
		own := deadletter.Letter{Source: m.Source, Shard: l.Shard, Stored: m.Stored, OmittedHeaders: m.OmittedHeaders}
		if i < len(l.Records) {
			own.Seq, own.Index = l.Records[i].Seq, l.Records[i].Index
		} else if p.readsAny(m.Source, m.OmittedHeaders) {
			return false, nil
		}
		if complete, err = p.restoreHeaders(ctx, &own, &records[i]); !complete {
			return false, err
		}
	}
	return true, nil
}

func (p *pass) readsAny(source string, headers []string) bool {
	return slices.ContainsFunc(headers, func(name string) bool { return p.reader.ReadsHeader(spec.InputIndex(p.store.Spec, source), name) })
}
