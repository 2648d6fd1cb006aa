package simulation_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/store/source"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/internal/worker/router/reader"
)

const chainedSource = "rows"

// firstJoin is a process's [router.Joins].
type firstJoin struct{ p *process }

func (j firstJoin) Subscribe(context.Context, string) (reader.Join, error) {
	join := reader.Join{Spec: j.p.first.specs[0]}
	for _, shard := range j.p.first.shards {
		join.Shards = append(join.Shards, &firstRows{p: j.p, shard: shard})
	}
	return join, nil
}

func (firstJoin) ReportRead(context.Context, string, int, uint64) error { return nil } // the world keeps every row

func (firstJoin) WantAllRows(context.Context, string, int) (uint64, error) {
	return 0, errors.ErrUnsupported
}

// firstRows is a process's [reader.RowSource].
type firstRows struct {
	reader.Source // of which a reader of rows needs no more than is below
	p             *process
	shard         *shardState
}

// ask is a request to the first join's world.
func ask[Reply any](r *firstRows, serve func() (Reply, error)) (none Reply, _ error) {
	reply, err := request(r.p, func() (*Reply, error) {
		r.p.first.mu.Lock()
		defer r.p.first.mu.Unlock()
		reply, err := serve()
		return &reply, err
	})
	if err != nil {
		return none, err
	}
	return *reply, nil
}

func (r *firstRows) Extent(context.Context) (source.Extent, error) {
	return ask(r, func() (source.Extent, error) {
		return source.Extent{Bounds: natsx.Bounds{First: 1, Last: r.p.first.outSeq, Now: time.Now()}}, nil
	})
}

func (r *firstRows) Mark(context.Context) (*mark.Mark, error) {
	return ask(r, func() (*mark.Mark, error) {
		if r.shard.markSeq == 0 {
			return nil, natsx.ErrNotFound
		}
		return r.shard.mark.Clone(), nil
	})
}

func (r *firstRows) find(matches func(shardlog.Entry) bool) (shardlog.Entry, error) {
	return ask(r, func() (shardlog.Entry, error) {
		if i := slices.IndexFunc(r.shard.rows, matches); i >= 0 {
			return r.shard.rows[i], nil
		}
		return shardlog.Entry{}, natsx.ErrNotFound
	})
}

func (r *firstRows) Next(_ context.Context, seq uint64) (shardlog.Entry, error) {
	return r.find(func(e shardlog.Entry) bool { return e.Seq >= seq })
}

func (r *firstRows) After(_ context.Context, t time.Time) (shardlog.Entry, error) {
	return r.find(func(e shardlog.Entry) bool { return e.Stamp.After(t) })
}

func (r *firstRows) Trim(context.Context, uint64, time.Time) error { return nil }

func (r *firstRows) Scan(ctx context.Context, from, to uint64) iter.Seq2[*shardlog.Entry, error] {
	return func(yield func(*shardlog.Entry, error) bool) {
		for {
			e, err := r.Next(ctx, from)
			if errors.Is(err, natsx.ErrNotFound) || e.Seq > to || !yield(&e, err) || err != nil {
				return
			}
			from = e.Seq + 1
		}
	}
}

func (r *firstRows) Follow(ctx context.Context, from uint64) iter.Seq2[*shardlog.Entry, error] {
	return func(yield func(*shardlog.Entry, error) bool) {
		for ctx.Err() == nil {
			if e, err := r.Next(ctx, from); err != nil {
				time.Sleep(200 * time.Millisecond)
			} else if from = e.Seq + 1; !yield(&e, nil) {
				return
			}
		}
		yield(nil, ctx.Err())
	}
}

// Each record of a is dated an hour after the last, and has partners in b and c, dated a minute after it.
const (
	firstOfChain  = "sources: {a: {time: t}, b: {time: t}}\nmatch: collect\ntimeout: 2m\nidle: 1m\nselect: ['a:id as id', 'a:t as t']\n"
	secondOfChain = "name: sim\nshards: 2\nkey: id\nmatch: collect\ntimeout: 2m\nidle: 1m\nselect: [id, 'rows:id as partners']\n" +
		"sources: {c: {from: own.c, time: t}, rows: {from: {join: first}, time: t, optional: true}}"
)

// TestChainInAStorm has the workers of both joins crash, freeze and lose messages, while
// days of input come in seconds. No row of the second join may lack its partner.
func TestChainInAStorm(t *testing.T) {
	firstSeed := pickSeed(t)
	for seed := firstSeed; seed < firstSeed+*seeds/4; seed++ {
		simulate(t, strconv.FormatUint(seed, 10), seed, func(second *story) {
			first := newStory(second.t, seed+1)
			first.specs, first.read = parseSpecs(second.t, fmt.Sprintf("%soutput: {pack: %d}", firstOfChain, 1+seed%2*6)), true
			second.specs, second.first = []*spec.Spec{testkit.Spec(second.t, secondOfChain)}, first

			const records = 60
			var want []string
			for id := range records {
				for _, s := range []*story{first, second} {
					if id%10 == 0 {
						s.hire(0, fate{crashAt: s.random.IntN(1500), freezeAt: s.random.IntN(1500), mishaps: 0.005, tears: 0.05})
					}
				}
				at := time.Now().Add(time.Duration(id-records) * time.Hour).Truncate(time.Hour)
				record := func(at time.Time) string {
					return fmt.Sprintf(`{"k":%d,"id":%[1]d,"t":%q}`, id, at.Format(time.RFC3339))
				}
				first.publish(shardOf(id), "a", record(at))
				first.publish(shardOf(id), "b", record(at.Add(time.Minute)))
				second.publish(0, "c", record(at.Add(time.Minute)))
				want = append(want, fmt.Sprintf(`{"id":%d,"partners":[%[1]d]}`, id))
				time.Sleep(second.upTo(300 * time.Millisecond))
			}
			for _, s := range []*story{first, second} {
				for _, p := range s.processes {
					p.crash()
				}
				s.hire(0, fate{})
			}
			first.awaitSettled()
			second.awaitSettled()
			first.finish()

			second.alsoJudge = func() {
				got := slices.Concat(second.shards[0].output, second.shards[1].output)
				if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
					second.t.Errorf("the second join gave %q", got)
				}
			}
		})
	}
}
