package growth_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/ops/plan"
	"github.com/jetjoin/jetjoin/internal/ops/remove"
	"github.com/jetjoin/jetjoin/internal/ops/retry"
	"github.com/jetjoin/jetjoin/internal/ops/status"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/store/provision"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

func TestPlanApplyAndStatusSayWhatHappens(t *testing.T) {
	t.Parallel()
	fx := testkit.New(t, fed)
	planned := func(shards int) string {
		p, err := plan.Make(t.Context(), fx.JS, spec.WithShards(fx.Spec, shards), plan.Options{})
		testkit.Must(t, err)
		return strings.Join(p.Lines(), "\n")
	}
	refused := func(shards int, why string) {
		t.Helper()
		_, err := applyShards(t, fx, shards, true)
		says(t, fmt.Sprint(err), "nothing was changed", why)
		says(t, planned(shards), "refused: ", why)
	}
	refused(4, "run the workers")
	w := fx.Work(worker.Options{})
	awaitStart(fx)
	w.Stop()
	fx.Publish("a", records(0, 5, "")...)
	refused(1, "cannot be lowered")
	refused(5, "write shards: 4 or shards: 6")
	says(t, planned(8), "shards: 2 -> 8", "only worker apply --yes", "creates 6 streams", "backlog of 5 messages")
	asked, err := applyShards(t, fx, 8, false)
	testkit.Must(t, err)
	if says(t, asked, "shards: 2 -> 8", "nothing was changed: add --yes"); len(fx.Status().Shards) != 2 {
		t.Error("the join has grown without --yes")
	}

	begin(t, fx, 8)
	says(t, fx.Status().Text(), "growing 0%: from 2 to 8 shards, of which 0 have their keys")
	says(t, planned(2), "no difference", "the join has grown to 8")
	refused(16, "still growing")
	w = fx.Work(worker.Options{})
	awaitGrowth(t, fx, 8)
	if r := fx.Status(); r.Growth.Ready != 8 || r.Waiting != 5 || r.Health != status.OK {
		t.Errorf("the status is\n%s", r.Text())
	}

	w.Stop()
	p, err := remove.Find(t.Context(), fx.JS, fx.Spec)
	if testkit.Must(t, err); len(p.Streams) != 8+3 {
		t.Errorf("worker delete would delete %v", p.Streams)
	}
}

func TestLogsThatAnOperatorMadeAreUsed(t *testing.T) {
	t.Parallel()
	fx, _ := started(t, fed)
	for _, config := range provision.ConfigsOfAll([]*spec.Spec{spec.WithShards(fx.Spec, 4)})[3+2:] {
		_, err := fx.JS.CreateStream(t.Context(), config)
		testkit.Must(t, err)
	}
	_, err := fx.JS.Publish(t.Context(), names.In("j", 3, "a"), []byte("{}"))
	testkit.Must(t, err)
	_, err = applyShards(t, fx, 4, true)
	says(t, fmt.Sprint(err), "JOIN_j_IN_3 has been written to")

	testkit.Must(t, fx.JS.DeleteStream(t.Context(), "JOIN_j_IN_3"))
	fx.Publish("a", records(0, 20, "")...)
	grow(t, fx, 4)
	publishBy(t, fx, 4, "b", records(0, 20, "")...)
	awaitRows(t, fx, records(0, 20, ""))
}

func TestRetryFeedsEachLetterOnce(t *testing.T) {
	bothWays(t, func(t *testing.T, file string) {
		fx, w := started(t, strings.Replace(file, "timeout: 1h", "timeout: 50ms", 1))
		fx.Publish("a", records(0, 10, "")...)
		fx.AwaitSettled(10)
		w.Stop()
		fx.Create(file)
		run := func() error {
			latest, err := fx.Store.Latest(t.Context())
			testkit.Must(t, err)
			_, err = retry.Run(t.Context(), latest, retry.Options{})
			return err
		}
		testkit.Must(t, run())
		stale := fx.Store
		begin(t, fx, 4)
		says(t, fmt.Sprint(run()), "is growing from 2 to 4")

		fx.Work(worker.Options{})
		awaitGrowth(t, fx, 4)
		testkit.Must(t, run())
		if _, err := retry.Run(t.Context(), stale, retry.Options{}); !errors.Is(err, names.ErrGrown) {
			t.Errorf("a retry from before the growth ends with %v", err)
		}
		fx.Publish("b", records(0, 10, "")...)
		r := fx.AwaitSettled(30)
		if sameLines(t, "rows", fx.Rows(), records(0, 10, "")); r.Sources[0].In != 20 {
			t.Errorf("a has had %d records, want 10 and their 10 retries", r.Sources[0].In)
		}
	})
}

func TestBackupsFromBeforeDuringAndAfter(t *testing.T) {
	bothWays(t, func(t *testing.T, file string) {
		fx, w := started(t, file)
		fx.Publish("a", records(0, 30, "")...)
		fx.Publish("b", records(0, 10, "")...)
		fx.AwaitIn(40)
		backups := map[string]string{"before": takeBackup(t, fx)}
		w.Stop()
		begin(t, fx, 4)
		backups["begun"] = takeBackup(t, fx)

		w = fx.Create(strings.Replace(file, "shards: 2", "shards: 4", 1)).Work(worker.Options{Shards: []int{0, 1, 2}})
		fx.Await("shard 1 waits for its child", func(r *status.Report) bool { return r.Growth.Ready == 2 && r.Shards[1].Mark.Dividing == 4 })
		backups["half done"] = takeBackup(t, fx)
		w.Stop()

		fx.Work(worker.Options{})
		awaitGrowth(t, fx, 4)
		publishBy(t, fx, 2, "a", records(30, 40, "")...)
		fx.AwaitIn(50)
		backups["after"] = takeBackup(t, fx)

		for when, dir := range backups {
			t.Run(when, func(t *testing.T) {
				t.Parallel()
				fx := testkit.Serve(t, nil)
				restore(t, dir, fx.JS)
				fx.Create(file).Work(worker.Options{})
				last := map[bool]int{false: 30, true: 40}[when == "after"]
				publishBy(t, fx, 2, "b", records(10, last, "")...)
				awaitRows(t, fx, records(0, last, ""))
				if when != "before" {
					awaitGrowth(t, fx, 4)
				} else if _, err := fx.Store.NATS.Stream(names.InStream("j", 2)).Info(t.Context()); !errors.Is(err, natsx.ErrNoStream) || len(fx.Status().Shards) != 2 {
					t.Errorf("the join has more than its two shards (error: %v)", err)
				}
			})
		}
	})
}

func TestRestoreFromBeforeRepeatsNoForwardedRow(t *testing.T) {
	t.Parallel()
	fx := testkit.Serve(t, nil)
	const file = "name: j\nkey: id\nshards: 2\nselect: [id]\nsources: {a: {from: {subject: in.a, stream: IN, create: true}}}\noutput: {subject: rows, create: true}"
	w := fx.Create(file).Work(worker.Options{})
	awaitStart(fx)
	fx.Publish("a", records(0, 1, "")...)
	linesIn(t, fx, names.TargetStream("j"), 1)
	dir := takeBackup(t, fx)
	grow(t, fx, 8)
	var moved []string
	for id, rec := range records(0, 40, "") {
		if id > 0 && names.Shard(8, fmt.Sprint(id)) >= 2 {
			moved = append(moved, rec)
		}
	}
	fx.Publish("a", moved...)
	linesIn(t, fx, names.TargetStream("j"), 1+len(moved))
	w.Stop()

	testkit.LoseJoin(t, fx, "j")
	restore(t, dir, fx.JS)
	fx.Create(file).Work(worker.Options{})
	fx.Publish("a", records(40, 41, "")...)
	want := append(append(records(0, 1, ""), moved...), records(40, 41, "")...)
	fx.Await("the rows are sent", func(r *status.Report) bool { return r.Forwarder.Sent >= uint64(len(want)) })
	sameLines(t, "rows in the target", linesIn(t, fx, names.TargetStream("j"), len(want)), want)
}
