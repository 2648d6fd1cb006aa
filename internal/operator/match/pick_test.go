package match_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// asOfRecord is a record of a random history. Its place in the history is its sequence.
type asOfRecord struct {
	seq, source, key int
	time             time.Time
	late             bool
}

func (r asOfRecord) String() string {
	return fmt.Sprintf("%d:%c key %d at %s late %t;", r.seq, 'a'+r.source, r.key, r.time.Sub(epoch), r.late)
}

// asOf is the naive as-of join. It returns the partners of an anchor among all the records of a source.
func asOf(join *spec.Spec, a asOfRecord, source int, history []asOfRecord) (partners []asOfRecord) {
	s := join.Sources[source]
	for _, r := range history {
		if d := r.time.Sub(a.time); r.source == source && r.key == a.key && -s.Before <= d && d <= s.After {
			partners = append(partners, r)
		}
	}
	slices.SortStableFunc(partners, func(p, q asOfRecord) int { return p.time.Compare(q.time) })
	switch {
	case s.Pick == "" || partners == nil:
		return partners
	case s.Pick == spec.PickFirst:
		return partners[:1]
	case s.Pick == spec.PickLast:
		return partners[len(partners)-1:]
	}
	return []asOfRecord{slices.MinFunc(partners, func(p, q asOfRecord) int {
		return cmp.Or(cmp.Compare(p.time.Sub(a.time).Abs(), q.time.Sub(a.time).Abs()), p.time.Compare(q.time), q.seq-p.seq)
	})}
}

// asOfRows returns the sequences in each row of an anchor.
func asOfRows(join *spec.Spec, a asOfRecord, history []asOfRecord) [][]int {
	rows := [][]int{{a.seq}}
	for source := 1; source < len(join.Sources); source++ {
		partners := asOf(join, a, source, history)
		if partners == nil && !join.Sources[source].Optional {
			return nil
		}
		var longer [][]int
		for _, row := range rows {
			for _, p := range partners {
				if join.Match == spec.MatchAll {
					longer = append(longer, append(slices.Clone(row), p.seq))
				} else {
					row = append(row, p.seq)
				}
			}
			if join.Match == spec.MatchCollect || partners == nil {
				longer = append(longer, row)
			}
		}
		rows = longer
	}
	return rows
}

func drawPickFile(t *rapid.T, timed bool) string {
	file, timeField := "name: j\nshards: 1\nkey: k\nmatch: "+rapid.SampledFrom([]string{"all", "collect"}).Draw(t, "match")+"\n", ""
	if timed {
		file += fmt.Sprintf("lateness: %ds\nidle: %ds\n", rapid.IntRange(0, 8).Draw(t, "lateness"), rapid.SampledFrom([]int{3, 60}).Draw(t, "idle"))
		timeField = "time: t, "
	}
	file += "sources:\n  a: {" + timeField + "}\n"
	picks := []string{"pick: first", "pick: last", "pick: nearest"}
	for _, name := range []string{"b", "c"}[:rapid.IntRange(1, 2).Draw(t, "partners")] {
		bound := rapid.SampledFrom([]int{0, 1, 4, 15})
		file += fmt.Sprintf("  %s: {%sbefore: %ds, after: %ds, optional: %t, %s}\n", name, timeField,
			bound.Draw(t, "before"), bound.Draw(t, "after"), rapid.Bool().Draw(t, "optional"), rapid.SampledFrom(picks).Draw(t, "pick"))
		picks = append(picks, "")
	}
	return file
}

// An anchor's rows are those of the naive join over all that had arrived when its fate was decided, whether
// or not the operator still held it. Only a late anchor may be a dead letter instead.
func TestPickDecidesAsANaiveAsOfJoin(t *testing.T) {
	t.Parallel()
	for _, timed := range []bool{false, true} {
		t.Run(fmt.Sprint("timed=", timed), rapid.MakeCheck(func(t *rapid.T) { checkPick(t, timed) }))
	}
}

func checkPick(t *rapid.T, timed bool) {
	var (
		file     = drawPickFile(t, timed)
		join     = parse(t, file)
		history  []asOfRecord
		arrived  int // how many of history the operator has been given
		frontier int64
		rows     = map[int][][]int{}
		fates    = map[int]operator.Kind{}
		reasons  = map[int]record.Reason{}
		known    = map[int]int{} // by anchor: how many records had arrived by its fate
	)
	t.Log(file)
	emit := func(o *operator.Outcome) bool {
		var row []int
		for _, m := range o.Members {
			seq := int(m.Seq)
			if row = append(row, seq); m.Settled {
				if fates[seq] != 0 {
					t.Fatalf("%s\nrecord %d is settled twice", file, seq)
				}
				fates[seq], reasons[seq], known[seq] = o.Kind, o.Reason, arrived
			}
		}
		if o.Kind == operator.Row {
			rows[row[0]] = append(rows[row[0]], row)
			for _, seq := range row {
				if r := history[seq-1]; r.time.UnixNano() < frontier && !slices.ContainsFunc(history, func(r asOfRecord) bool { return r.late }) {
					t.Fatalf("%s\nrecord %d of a row is dated before the frontier", file, seq)
				}
			}
		}
		return true
	}
	core, now, disorder := newCore(t, file, emit), epoch, rapid.SampledFrom([]int{0, 3, 25}).Draw(t, "disorder")
	for seq := range rapid.IntRange(10, 60).Draw(t, "records") {
		now = now.Add(time.Duration(rapid.IntRange(0, 3).Draw(t, "gap")) * time.Second)
		core.Tick(now)
		r := asOfRecord{seq: seq + 1, source: rapid.IntRange(0, len(join.Sources)-1).Draw(t, "source"), key: rapid.IntRange(0, 1).Draw(t, "key"), time: now}
		if timed {
			r.time = now.Add(-time.Duration(rapid.IntRange(0, disorder).Draw(t, "delay")) * time.Second)
		}
		r.late = r.time.Before(core.Summary().Clock)
		history = append(history, r)
		arrived++
		core.Add(&record.Record{
			Position: record.Position{Seq: uint64(r.seq)}, Source: join.Sources[r.source].Name, Stored: now,
			Data: fmt.Appendf(nil, `{"k":%d,"t":%d}`, r.key, r.time.Unix()),
		})
		switch rapid.IntRange(0, 9).Draw(t, "then") {
		case 0:
			core = restore(t, snapshot(t, core), emit)
		case 1:
			reconfigure(t, core, file)
		}
		frontier = max(frontier, core.Stats().Frontier.Earliest)
	}
	core.End()

	anyLate := slices.ContainsFunc(history, func(r asOfRecord) bool { return r.late })
	for _, r := range history {
		switch {
		case fates[r.seq] == 0:
			t.Fatalf("%s\nrecord %d has no fate", file, r.seq)
		case r.source == 0:
			checkAnchor(t, join, r, history[:known[r.seq]], rows[r.seq], reasons[r.seq])
		case !anyLate && join.Sources[r.source].Pick != "" && fates[r.seq] != operator.Row:
			if lost := hasLost(join, r, history); lost != (fates[r.seq] == operator.Drop) {
				t.Fatalf("%s\n%v\nrecord %d has lost: %t, but its fate is of kind %d", file, history, r.seq, lost, fates[r.seq])
			}
		}
	}
}

func checkAnchor(t *rapid.T, join *spec.Spec, a asOfRecord, history []asOfRecord, got [][]int, reason record.Reason) {
	want := asOfRows(join, a, history)
	switch {
	case a.late && got == nil && reason != "":
	case a.late && join.Match == spec.MatchAll && len(join.Sources) > 2 && join.Sources[2].Pick == "":
		// As without pick, a late anchor lacks the combinations with partners that have expired.
		for _, row := range got {
			if !slices.ContainsFunc(want, func(w []int) bool { return slices.Equal(w, row) }) {
				t.Fatalf("%v\nanchor %d has the row %v, which is not among %v", history, a.seq, row, want)
			}
		}
	case !slices.EqualFunc(got, want, slices.Equal):
		t.Fatalf("%v\nanchor %d has the rows %v, want %v", history, a.seq, got, want)
	}
}

// hasLost reports whether a record wins for no anchor, and either loses for one or is replaced within its wait.
func hasLost(join *spec.Spec, r asOfRecord, history []asOfRecord) (lost bool) {
	s := join.Sources[r.source]
	for _, other := range history {
		switch d := other.time.Sub(r.time); {
		case other.key != r.key:
		case other.source == 0 && -s.After <= d && d <= s.Before:
			if asOf(join, other, r.source, history)[0] == r {
				return false
			}
			lost = true
		case other.source == r.source && s.Pick != spec.PickFirst && cmp.Or(int(d), other.seq-r.seq) > 0 && d <= s.Before:
			lost = true
		}
	}
	return lost
}

func TestMatchAllKeepsItsLastPick(t *testing.T) {
	t.Parallel()
	const file = "name: j\nkey: k\nmatch: all\nsources: {a: , b: {%s}}"
	err := newCore(t, fmt.Sprintf(file, "pick: last"), nil).Reconfigure(parse(t, fmt.Sprintf(file, "")))
	if err == nil || !strings.Contains(err.Error(), "sources.b.pick: last, but this file says none") {
		t.Fatalf("got %v", err)
	}
}

// heldForAWeek returns the most bytes that a join holds while each key gets 1,000 clicks over a week.
func heldForAWeek(t rapid.TB, keys int, match, pick string) (most int64) {
	const clicks = 1000
	core := newCore(t, "name: j\nshards: 1\nkey: k\nmatch: "+match+"\nsources: {purchases: {time: t}, clicks: {time: t, before: 7d, after: 0s, "+pick+"}}",
		func(*operator.Outcome) bool { return true })
	for n := range keys * clicks {
		now := epoch.Add(7 * spec.Day / time.Duration(keys*clicks) * time.Duration(n))
		core.Tick(now)
		core.Add(&record.Record{
			Position: record.Position{Seq: uint64(n + 1)}, Source: "clicks", Stored: now,
			Data: fmt.Appendf(nil, `{"k":%d,"t":%d,"ad":"spring-sale"}`, n%keys, now.UnixMilli()),
		})
		most = max(most, core.Summary().Bytes)
	}
	return most
}

func TestPickLastHoldsOnlyWhatCanWin(t *testing.T) {
	t.Parallel()
	if picked, collected := heldForAWeek(t, 5, "all", "pick: last"), heldForAWeek(t, 5, "collect", ""); picked*100 > collected {
		t.Fatalf("pick: last holds %d bytes, and collect %d", picked, collected)
	}
}

// BenchmarkPickLast reports what pick: last holds of a week's clicks, beside what collect holds.
func BenchmarkPickLast(b *testing.B) {
	for b.Loop() {
		b.ReportMetric(float64(heldForAWeek(b, 200, "all", "pick: last")), "pick-B")
		b.ReportMetric(float64(heldForAWeek(b, 200, "collect", "")), "collect-B")
	}
	b.ReportMetric(0, "ns/op")
}
