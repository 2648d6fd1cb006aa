package spill

import (
	"context"
	"math/bits"
	"slices"

	"github.com/jetjoin/jetjoin/internal/spill/segment"
)

// Each file adds to the cost of a lookup, and each merge to the bytes that go to the object store. So files
// are merged seldom and many at a time: a byte is written about once for each factor of 16 in the state's size.
const (
	mergeWidth = 16
	// A merged file has no more than this, which bounds the time, disk and memory of a merge.
	largestBytes, largestEntries = 2 << 30, 4 << 20
	// mostSmallFiles is how many files that could be merged a space may have before its shard waits for the merge.
	mostSmallFiles = 6 * mergeWidth
)

// merge is a [segment.Merge] that runs in the background.
type merge struct {
	*segment.Merge
	inputs []*file
	cancel context.CancelFunc
	done   chan error
}

// tidy takes up a finished merge, closes the files that have no entry left, and starts the next merge.
func (sp *space) tidy() {
	if sp.reading > 0 || sp.store.err != nil {
		return
	}
	if sp.merge != nil && (len(sp.merge.done) > 0 || len(sp.smallFiles()) > mostSmallFiles) {
		sp.finishMerge()
	}
	sp.closeFiles(func(f *file) bool { return f.Len() == 0 && (sp.merge == nil || !slices.Contains(sp.merge.inputs, f)) })
	if sp.merge == nil {
		if inputs := sp.worthMerging(); inputs != nil {
			sp.startMerge(inputs)
		}
	}
}

func (sp *space) closeFiles(unwanted func(*file) bool) {
	sp.asked = sp.asked[:0]
	sp.files = slices.DeleteFunc(sp.files, func(f *file) bool {
		closing := unwanted(f)
		if closing {
			sp.count -= f.Len()
			f.Close()
		}
		return closing
	})
}

func (sp *space) mergeable() []*file {
	return slices.DeleteFunc(slices.Clone(sp.files), func(f *file) bool { return sp.store.noRewrites && f.name != "" })
}

func (sp *space) smallFiles() []*file {
	return slices.DeleteFunc(sp.mergeable(), func(f *file) bool { return f.LiveBytes() > largestBytes/4 || f.Len() > largestEntries/4 })
}

// worthMerging returns files of about one size, if there are enough of them. Failing that, it returns the file with
// most removed entries if those outweigh the rest. Records mostly leave in order, and their files then go whole.
func (sp *space) worthMerging() []*file {
	type tier struct {
		files   []*file
		bytes   int64
		entries int
	}
	var tiers [16]tier
	for _, f := range sp.smallFiles() {
		t := &tiers[bits.Len64(uint64(f.LiveBytes()))/4]
		if t.bytes+f.LiveBytes() > largestBytes || t.entries+f.Len() > largestEntries {
			return t.files
		}
		if t.files, t.bytes, t.entries = append(t.files, f), t.bytes+f.LiveBytes(), t.entries+f.Len(); len(t.files) == mergeWidth {
			return t.files
		}
	}

	var live, removed int64
	var sparsest *file
	for _, f := range sp.mergeable() {
		live, removed = live+f.LiveBytes(), removed+f.Bytes-f.LiveBytes()
		if sparsest == nil || f.Bytes-2*f.LiveBytes() > sparsest.Bytes-2*sparsest.LiveBytes() {
			sparsest = f
		}
	}
	if removed > live+int64(sp.store.batchLimit()) {
		return []*file{sparsest}
	}
	return nil
}

func (sp *space) startMerge(inputs []*file) {
	var segments []*segment.Segment
	for _, f := range inputs {
		segments = append(segments, f.Segment)
	}
	s := sp.store
	ctx, cancel := context.WithCancel(s.ctx)
	m := &merge{segment.NewMerge(segments), inputs, cancel, make(chan error, 1)}
	sp.merge = m
	s.background.Go(func() {
		select {
		case s.resources.merging <- struct{}{}:
			m.done <- m.Run(ctx, s.place)
			<-s.resources.merging
		case <-ctx.Done():
			m.done <- ctx.Err()
		}
	})
}

// finishMerge waits for the merge, and puts its result in place of its inputs.
func (sp *space) finishMerge() {
	m := sp.merge
	err := <-m.done
	m.cancel()
	if sp.merge = nil; err != nil {
		sp.store.Fail(err)
		return
	}
	merged := &file{Segment: m.Result(), merged: true}
	sp.closeFiles(func(f *file) bool { return slices.Contains(m.inputs, f) })
	sp.insert(merged)
	sp.check(merged)
}

func (sp *space) abandonMerge() {
	if m := sp.merge; m != nil {
		if m.cancel(); <-m.done == nil {
			m.Result().Close()
		}
		sp.merge = nil
	}
}
