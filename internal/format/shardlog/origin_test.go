package shardlog_test

import (
	"context"
	"slices"
	"testing"

	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/record"
)

// oneBundle is a log that keeps only its last bundle.
type oneBundle []byte

func (*oneBundle) LastBundle(context.Context, shardlog.Kind) (shardlog.Label, uint64, error) {
	return shardlog.Label{}, 0, nil
}

func (b *oneBundle) AppendBundle(_ context.Context, _ shardlog.Kind, _ uint64, bundle []byte) (uint64, error) {
	*b = slices.Clone(bundle)
	return 1, nil
}

func TestRecordsKeepTheirOrigins(t *testing.T) {
	t.Parallel()
	// The records are the same in all else, so that each is a sequel if it can be.
	want := []record.Origin{{}, {}, {Seq: 7}, {Seq: 7, Index: 300}, {Seq: 7, Index: 301}, {Seq: 8, Index: 302}, {Seq: 8, Sum: 1 << 63}, {}}
	var log oneBundle
	w, err := shardlog.OpenBundleWriter(t.Context(), &log, shardlog.Router, 1<<20, 1)
	if err != nil {
		t.Fatal(err)
	}
	for _, origin := range want {
		w.Add(&shardlog.Item{Record: record.Record{Source: "a", Data: []byte("{}"), Origin: origin}})
	}
	if err := w.Send(t.Context(), shardlog.Label{}); err != nil {
		t.Fatal(err)
	}
	var got []record.Origin
	err = new(shardlog.Decoder).Decode(&shardlog.Entry{Subject: shardlog.Router.Subject("j", 0), Data: log}, func(e *shardlog.Event) {
		if e.Kind == shardlog.Arrived && string(e.Record.Data) == "{}" {
			got = append(got, e.Record.Origin)
		}
	})
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v and %v, want %v", got, err, want)
	}
}
