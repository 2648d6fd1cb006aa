package jointest_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"math/rand/v2"
	"reflect"
	"runtime/debug"
	"strings"
	"testing"
	"time"

	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/pkg/feed"
	"github.com/jetjoin/jetjoin/pkg/join"
	"github.com/jetjoin/jetjoin/pkg/jointest"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

// These tests take Specs that no file gave through all the public packages.

var originals = []string{
	`{name: j, shards: 1, key: id, select: [id, "b:n"], sources: {a: {}, b: {optional: true}}}`,
	`{name: j, shards: 1, key: id, match: all, sources: {a: {time: t}, b: {time: t, after: 1m}, c: {time: t, optional: true}}}`,
	`{name: j, shards: 1, key: [id, n], match: collect, compute: {count: len(b)}, where: count >= 0,
	  sources: {a: {from: a, each: items as item}, b: {from: b, dedupe: n, where: n > 0, compute: {m: n + 1}}}}`,
	`{name: j, shards: 1, select: [id, "b:n", "c:*"], output: {subject: "rows.{id}"}, sources: {a: {from: a, time: t}},
	  tables: {b: {bucket: B, by: id, fields: n}, c: {from: c, key: id, by: "b:n", time: t, delete_when: n == 2, expire: 1h}}}`,
	`{name: j, shards: 1, key: id, sources: {a: {from: {join: first}}, b: {from: b, format: text, key: body}}}`,
}

const anyRecord = `{"id":1,"n":1,"t":"2024-01-01T00:00:00Z","items":[1,2]}`

var (
	oddNumbers = []int64{0, 1, 2, -1, 70_000, int64(time.Hour), -int64(time.Hour), int64(spec.MaxDuration), math.MaxInt64, math.MinInt64}
	oddTexts   = []string{
		"", "a", "b", "c", "id", "n", "t", "a:id", "b:*", "one", "all", "collect", "replace", "drop", "text", "protobuf",
		"$key", "$subject.1", "a b", "a.b", "*", ">", "\xff", "(", strings.Repeat("x", 300),
	}
)

// mutant returns one of the originals with a few of its values changed, whatever fields a Spec has.
func mutant(t *testing.T, seed uint64) (original, changed *join.Spec) {
	random := rand.New(rand.NewPCG(seed, 0))
	file := strings.ReplaceAll(originals[seed%uint64(len(originals))], "\t", "")
	original, changed = testkit.Spec(t, file), testkit.Spec(t, file)
	for range 1 + random.IntN(3) {
		all := valuesIn(reflect.ValueOf(changed).Elem())
		mutate(all[random.IntN(len(all))], random)
	}
	return original, changed
}

func valuesIn(v reflect.Value) []reflect.Value {
	all := []reflect.Value{v}
	if v.Kind() == reflect.Struct {
		for _, field := range v.Fields() {
			all = append(all, valuesIn(field)...)
		}
	} else if v.Kind() == reflect.Slice {
		for i := range v.Len() {
			all = append(all, valuesIn(v.Index(i))...)
		}
	}
	return all
}

func mutate(v reflect.Value, random *rand.Rand) {
	switch kind := v.Kind(); {
	case kind == reflect.String:
		v.SetString(oddTexts[random.IntN(len(oddTexts))])
	case v.CanInt():
		v.SetInt(oddNumbers[random.IntN(len(oddNumbers))])
	case kind == reflect.Bool:
		v.SetBool(!v.Bool())
	case kind == reflect.Slice && random.IntN(2) == 0:
		v.Set(v.Slice(0, random.IntN(v.Len()+1)))
	case kind == reflect.Slice && random.IntN(4) > 0:
		added := reflect.New(v.Type().Elem()).Elem()
		if v.Len() > 0 {
			added.Set(v.Index(random.IntN(v.Len())))
		}
		for _, part := range valuesIn(added) {
			if part.Kind() == reflect.String && random.IntN(3) > 0 {
				mutate(part, random)
				break
			}
		}
		v.Set(reflect.Append(v, added))
	default:
		v.SetZero()
	}
}

func TestMutatedSpecIsRefusedOrJoins(t *testing.T) {
	t.Parallel()
	const seeds = 800
	accepted := 0
	for seed := range uint64(seeds) {
		original, changed := mutant(t, seed)
		before, _ := json.Marshal(changed)
		func() {
			defer func() {
				if p := recover(); p != nil {
					t.Fatalf("seed %d: %s\npanics: %v\n%s", seed, before, p, debug.Stack())
				}
			}()
			callMethods(changed, original)
			if err := joinInCore(changed, original); err == nil {
				accepted++
			} else if _, isMistake := errors.AsType[*join.Error](err); !isMistake {
				t.Fatalf("seed %d: %s\nwas accepted, and then: %v", seed, before, err)
			}
		}()
		if after, _ := json.Marshal(changed); !bytes.Equal(before, after) {
			t.Fatalf("seed %d: %s\nbecame %s", seed, before, after)
		}
	}
	if accepted < seeds/5 || accepted > seeds*4/5 {
		t.Errorf("%d of %d were accepted, which tests one side too little", accepted, seeds)
	}
}

func callMethods(s, other *join.Spec) {
	_, _, _, _, _ = s.Timed(), s.Routed(), s.WaitingLimit(), s.SourceIndex("a"), s.SourceNames()
	_, _, _ = s.CheckChange(other), other.CheckChange(s), s.CheckChange(s)
	for source := -1; source < 5; source++ {
		s.Wait(source)
	}
}

// joinInCore takes a core through its whole life. Another one, with records, changes to its settings.
func joinInCore(s, earlier *join.Spec) error {
	emit := func(o *join.Outcome) bool {
		if o.Kind == join.Row {
			o.AppendRow(nil, 1<<20)
		}
		_, _ = o.Key(), o.Missing()
		return true
	}
	reader, err := join.NewReader(s)
	if err != nil {
		return err
	}
	now, seq := time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC), uint64(0)
	add := func(core *join.Core) {
		core.Tick(now)
		for _, input := range append(spec.InputNames(core.Spec()), "a") {
			seq++
			rec := &join.Record{Position: join.Position{Seq: seq}, Source: input, Stored: now, Data: []byte(anyRecord)}
			reader.Read(rec)
			core.Add(rec)
		}
	}
	core, err := join.New(s, reader.Read(&join.Record{Source: "a", Data: []byte(anyRecord)}).Shard, emit)
	if err != nil {
		return fmt.Errorf("only New refuses it: %v", err.Error())
	}
	add(core)
	var snapshot bytes.Buffer
	if err := core.Snapshot(&snapshot); err != nil {
		return err
	}
	if core, err = join.Restore(&snapshot, emit); err != nil {
		return fmt.Errorf("its snapshot is refused: %v", err.Error())
	}
	add(core)
	core.Tick(now.Add(time.Hour))
	core.End()

	if core, err = join.New(earlier, 0, emit); err != nil {
		return fmt.Errorf("a parsed Spec is refused: %v", err.Error())
	}
	add(core)
	if core, err := core.Reconfigure(s); err == nil {
		add(core)
		core.End()
	}
	return nil
}

// A record that is not JSON must come out as a dead letter, so the feeder, the router and a shard all work.
func TestMutatedSpecIsRefusedOrRuns(t *testing.T) {
	t.Parallel()
	for seed := range uint64(40) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			ctx := patient(t)
			_, changed := mutant(t, seed)
			fleet, err := jointest.Start(ctx, changed)
			if err != nil {
				testkit.Must(t, ctx.Err())
				return
			}
			defer fleet.Close()
			fleet.AddWorker(worker.Options{})
			first := changed.Sources[0]
			if first.Format != join.FormatJSON || fleet.Publish(ctx, first.Name, "{") != nil {
				testkit.Must(t, ctx.Err())
				return
			}
			if _, err := fleet.NextDeadLetter(ctx); ctx.Err() != nil {
				t.Errorf("%+v: %v", changed, err)
			}
		})
	}
}

func TestEveryEntryPointRefuses(t *testing.T) {
	t.Parallel()
	good := func() *join.Spec { return testkit.Spec(t, originals[0]) }
	changed := func(change func(*join.Spec)) *join.Spec {
		s := good()
		change(s)
		return s
	}
	ctx, js := patient(t), testkit.Serve(t, nil).Connect()
	for want, s := range map[string]*join.Spec{
		"the Spec is nil":               nil,
		"match is empty":                {},
		"shards is 0: use at least 1":   {Match: join.MatchOne},
		"needs at least one source":     {Shards: 1, Match: join.MatchOne},
		`match is "al": did you mean`:   changed(func(s *join.Spec) { s.Match = "al" }),
		`"a" is used twice`:             changed(func(s *join.Spec) { s.Sources[1].Name = "a" }),
		"timeout is -1s: use at least":  changed(func(s *join.Spec) { s.Timeout = -time.Second }),
		"sources.b.key is [], but":      changed(func(s *join.Spec) { s.Sources[1].Key = nil }),
		"it is not UTF-8":               changed(func(s *join.Spec) { s.Output.Subject = "\xff" }),
		"only one of a and b has from":  changed(func(s *join.Spec) { s.Sources[0].From.Subject = "a" }),
		"only one of a and b names a t": changed(func(s *join.Spec) { s.Sources[0].Time = "t" }),
	} {
		callMethods(s, good())
		errs := map[string]error{"Run": worker.Run(ctx, js, s, worker.Options{Logger: slog.New(slog.DiscardHandler)})}
		core, err := join.New(good(), 0, nil)
		testkit.Must(t, err)
		_, errs["Reconfigure"] = core.Reconfigure(s)
		_, errs["New"] = join.New(s, 0, nil)
		_, errs["NewReader"] = join.NewReader(s)
		_, errs["feed.New"] = feed.New(ctx, js, s, feed.Options{})
		_, errs["Start"] = jointest.Start(ctx, s)
		for entry, err := range errs {
			if bad, _ := errors.AsType[*join.Error](err); bad == nil || !strings.Contains(bad.Problem, want) {
				t.Errorf("%s gave %v, want %q", entry, err, want)
			}
		}
	}
}

func TestSpecThatNoFileCouldGiveRuns(t *testing.T) {
	t.Parallel()
	sources := []join.Source{{Name: "a", Key: []string{"id"}, TimeFormat: "%Y"}, {Name: "b", Key: []string{"id"}, After: time.Hour}}
	for name, s := range map[string]*join.Spec{
		"the least":    {Name: "by_hand", Shards: 1, Match: join.MatchOne, Timeout: time.Hour, Sources: sources},
		"past limits":  {Name: "j", Shards: 1, Match: join.MatchAll, Retries: 5000, MaxBytes: 500_000, Output: join.Output{Pack: 50_000}, Sources: sources},
		"as once does": {Name: "j", Shards: 1, Replicas: 1, Match: join.MatchAll, MaxWaiting: math.MaxInt64, Output: join.Output{Pack: 1000}, Sources: sources},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := run(t, s)
			f.publish("a", `{"id":1}`)
			f.publish("b", `{"id":1}`)
			f.wantRow(`{"a":{"id":1},"b":{"id":1}}`)
		})
	}
	if _, err := join.New(&join.Spec{Shards: 2000, Match: join.MatchOne, Sources: sources}, 0, nil); err != nil {
		t.Errorf("a core needs no name, but: %v", err)
	}
}

func patient(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), testkit.Patience)
	t.Cleanup(cancel)
	return ctx
}
