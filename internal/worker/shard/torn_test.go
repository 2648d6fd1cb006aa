package shard_test

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/format/row"
	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/store/output"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/internal/worker/commit"
	"github.com/jetjoin/jetjoin/internal/worker/shard"
)

// markless is an output stream that stores no mark once the log is being read, so all output is torn.
type markless struct{ *output.Stream }

func (m markless) Commit(ctx context.Context, messages []*nats.Msg, claims []output.Claim) (uint64, error) {
	claim := claims[0]
	if claim.Mark.LastBegun() == 0 {
		return m.Stream.Commit(ctx, messages, claims)
	}
	for _, msg := range messages {
		if err := m.Append(ctx, msg, claim.Shard, claim.Previous); err != nil {
			return 0, err
		}
	}
	return claim.Previous, nil
}

// own runs an owner of the first shard until crash is called.
func own(t *testing.T, fx *testkit.Fixture, out commit.Output, maxMessage int) (crash func()) {
	logger := slog.New(slog.NewTextHandler(fx.Log, nil))
	committer := commit.New(commit.Config{Output: out, Join: fx.Spec.Name, MaxBytes: 1 << 20, Logger: logger})
	config := shard.Config{Shard: shard.In(fx.Store, 0), Committer: committer, MaxMessage: maxMessage, Logger: logger}
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { committer.Run(ctx) })
	running.Go(func() { _ = shard.Own(ctx, nil, config) })
	crash = func() { cancel(); running.Wait() }
	t.Cleanup(crash)
	return crash
}

func TestTornOutputStandsWhenTheSizeLimitChanges(t *testing.T) {
	t.Parallel()
	type limit struct {
		output     string
		maxMessage int
	}
	alone, packed, ordered, raised := limit{"", 4000}, limit{"pack: 7", 4000}, limit{"subject: '$KV.B.{n}'", 4000}, limit{"", 8000}
	for _, limits := range [][2]limit{{alone, packed}, {packed, alone}, {alone, ordered}, {ordered, alone}, {alone, raised}} {
		t.Run(fmt.Sprint(limits), func(t *testing.T) {
			t.Parallel()
			const file = "{name: j, shards: 1, key: id, timeout: 1h, retries: 0, sources: {a: {}, b: {}}, select: [n, pad], output: {%s}}"
			fx, made := testkit.New(t, fmt.Sprintf(file, limits[0].output)), 0
			// Each pair gives a row or a dead letter, and the record without a key gives a dead letter.
			publish := func(size int) {
				key := fmt.Sprintf(`"id":"%0200d"`, made)
				fx.Publish("a", fmt.Sprintf(`{%s,"n":%d,"pad":%q}`, key, made, strings.Repeat("x", size)))
				fx.Publish("b", "{"+key+"}", "{}")
				made += 2
			}
			for size := 3000; size <= 4000; size += 50 {
				publish(size)
			}
			publish(0)
			crash := own(t, fx, markless{fx.Store.Output}, limits[0].maxMessage)
			testkit.Eventually(t, "all output is stored", func() bool { return len(fx.Rows())+len(fx.Dead()) == made })
			crash()
			rows, letters := len(fx.Rows()), len(fx.Dead())

			// The first of these owners stores only marks that count the torn output.
			fx.Create(fmt.Sprintf(file, limits[1].output))
			crash = own(t, fx, markless{fx.Store.Output}, limits[1].maxMessage)
			testkit.Eventually(t, "the shard is taken again", func() bool { return strings.Count(fx.Log.String(), "shard taken") == 2 })
			crash()
			own(t, fx, fx.Store.Output, limits[1].maxMessage)
			publish(0)
			fx.AwaitSettled(uint64(made / 2 * 3))

			m, _, err := fx.Store.Output.Mark(t.Context(), 0)
			testkit.Must(t, err)
			got := []int{len(fx.Rows()), len(fx.Dead()), int(m.Counts.StoredRows()), int(m.Counts.StoredLetters()), int(m.Torn.Count())}
			if want := []int{rows + 1, letters + 1, rows + 1, letters + 1, 0}; !slices.Equal(got, want) {
				t.Errorf("rows and dead letters stored, those counted, and those left torn: got %v, want %v", got, want)
			}
			last := fx.Output(names.Rows("j"))
			if places := row.Read(last[len(last)-1].Header); places[0].Number != uint64(rows+1) {
				t.Errorf("the last row has the number %d, want %d", places[0].Number, rows+1)
			}
		})
	}
}

// firstOnly is an output stream that stores the first message that it is given, and nothing after it.
type firstOnly struct{ *output.Stream }

func (f firstOnly) Commit(ctx context.Context, messages []*nats.Msg, claims []output.Claim) (uint64, error) {
	if len(messages) == 0 {
		return f.Stream.Commit(ctx, nil, claims)
	}
	if err := f.Append(ctx, messages[0], claims[0].Shard, claims[0].Previous); err != nil {
		return 0, err
	}
	<-ctx.Done()
	return 0, ctx.Err()
}

// tearAfterFirst has an owner decide a row of 5,000 bytes and then a dead letter, and store only its first message.
func tearAfterFirst(t *testing.T, pack, maxMessage int) *testkit.Fixture {
	t.Helper()
	fx := testkit.New(t, fmt.Sprintf("{name: j, shards: 1, key: id, timeout: 1h, retries: 0, sources: {a: {}, b: {}}, select: [pad], output: {pack: %d}}", pack))
	fx.Publish("a", fmt.Sprintf(`{"id":1,"pad":%q}`, strings.Repeat("x", 5000)))
	fx.Publish("b", `[{"id":1},{}]`)
	crash := own(t, fx, firstOnly{fx.Store.Output}, maxMessage)
	testkit.Eventually(t, "one message is stored", func() bool { return len(fx.Rows())+len(fx.Dead()) == 1 })
	crash()
	return fx
}

// wantOutput checks the number of rows, and the reasons of the dead letters.
func wantOutput(t *testing.T, fx *testkit.Fixture, want string) {
	t.Helper()
	fx.AwaitSettled(3)
	words := []string{fmt.Sprint(len(fx.Rows()))}
	for _, l := range fx.Dead() {
		words = append(words, string(l.Reason))
	}
	if got := strings.Join(words, " "); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestDeadLetterIsNotStoredAheadOfARowThatMayBecomeOne(t *testing.T) {
	t.Parallel()
	fx := tearAfterFirst(t, 7, 20_000)
	own(t, fx, fx.Store.Output, 4000)
	wantOutput(t, fx, "1 no_key")
}

// outOfTurn is an output stream whose torn dead letter counts as a stray, as after a server's restart.
type outOfTurn struct {
	*output.Stream
	letter []byte
}

func (o outOfTurn) CountTorn(ctx context.Context, shard int, torn *mark.Torn) error {
	err := o.Stream.CountTorn(ctx, shard, torn)
	if torn.Letters.Count > 0 {
		torn.Letters.Count, torn.Strays = 0, []uint64{mark.Sum(o.letter)}
	}
	return err
}

func TestStrayLetterOfALargeRowIsNotRepeated(t *testing.T) {
	t.Parallel()
	fx := tearAfterFirst(t, 1, 4000)
	own(t, fx, outOfTurn{fx.Store.Output, fx.Output(names.DeadLettersIn("j", 0))[0].Data}, 4000)
	wantOutput(t, fx, "0 too_large no_key")
}
