package rival

import (
	"bytes"
	"context"
	"fmt"
	"strconv"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/synadia-io/orbit.go/jetstreamext"

	rowformat "github.com/jetjoin/jetjoin/internal/format/row"
	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/natsx"
)

// batchRows leaves room for the mark.
const batchRows = natsx.MaxBatch - 1

// output stores for a relay what jetjoin must for a shard: rows with their headers,
// in atomic batches that end in a checked mark.
type output struct {
	js       jetstream.JetStream
	row      *nats.Msg // used again for each
	blank    []byte
	shard    int
	mark     string
	previous uint64
}

func (j Job) output(shard int) *output {
	blank := bytes.Repeat([]byte{' '}, j.Workload.RowBytes())
	return &output{js: j.JS, blank: blank, shard: shard, mark: names.Mark(j.Join, shard), row: &nats.Msg{
		Subject: names.Out(j.Join, shard), Data: bytes.Clone(blank), Header: nats.Header{
			// These two are as long as real ones, which only a join would find.
			"Join-Key": {"123456789"}, rowformat.Header: {"12345 1700000000000000000"},
			jetstreamext.BatchIDHeader: {""}, jetstreamext.BatchSeqHeader: {""},
		},
	}}
}

// commit stores each record as a row, padded to the size of one.
func (o *output) commit(ctx context.Context, records [][]byte) error {
	id, place := o.row.Header[jetstreamext.BatchIDHeader], o.row.Header[jetstreamext.BatchSeqHeader]
	id[0] = fmt.Sprintf("%d-%d", o.shard, o.previous)
	for i, record := range records {
		copy(o.row.Data[copy(o.row.Data, record):], o.blank)
		place[0] = strconv.Itoa(i + 1)
		if err := o.js.Conn().PublishMsg(o.row); err != nil {
			return err
		}
	}
	ack, err := o.js.PublishMsg(ctx, &nats.Msg{Subject: o.mark, Data: []byte("{}"), Header: nats.Header{
		jetstreamext.BatchIDHeader:     id,
		jetstreamext.BatchSeqHeader:    {strconv.Itoa(len(records) + 1)},
		jetstreamext.BatchCommitHeader: {"1"},
		jetstream.MsgRollup:            {jetstream.MsgRollupSubject},
		jetstream.MsgTTLHeader:         {"never"},
	}}, jetstream.WithExpectLastSequencePerSubject(o.previous))
	if err != nil {
		return fmt.Errorf("committing: %w", err)
	}
	o.previous = ack.Sequence
	return nil
}
