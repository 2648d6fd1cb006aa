package window_test

import (
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/operator/cold"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/spill/spilltest"
)

const modelFile = `
sources:
  a: {time: at}
  b: {time: at, optional: true}
key: k
window: %s
lateness: %s
keep: 3650d
compute:
  n: len(a)
  net: sum(a, .v) - sum(filter(b, .v > 0), .v)
  low: min(a, .v)
  first: first(a).id
  last: last(b)?.id
  tags: distinct(a, .tag)
  big: any(b, .v > 5)
  ids: map(b, .id)
select: [k, $window.start as start, $window.end as end, n, net, low, first, last, tags, big, ids, a:id as own]
`

// kind is a setting window, with the plainest way to list the windows that a time is in.
type kind struct {
	setting string
	around  string        // the records' times start here
	step    time.Duration // and are multiples of this
	windows func(t time.Time) [][2]time.Time
}

func sliding(size, every time.Duration) func(time.Time) [][2]time.Time {
	return func(t time.Time) (windows [][2]time.Time) {
		for start := time.Unix(0, t.UnixNano()/int64(every)*int64(every)); start.Add(size).After(t); start = start.Add(-every) {
			windows = append(windows, [2]time.Time{start, start.Add(size)})
		}
		return windows
	}
}

// calendar lists the windows of some months and days that start at a midnight of which starts is true.
func calendar(zone string, months, days int, starts func(time.Time) bool) func(time.Time) [][2]time.Time {
	location, _ := time.LoadLocation(zone)
	return func(t time.Time) (windows [][2]time.Time) {
		y, m, d := t.In(location).Date()
		for start := time.Date(y, m, d, 0, 0, 0, 0, location); start.AddDate(0, months, days).After(t); start = start.AddDate(0, 0, -1) {
			if starts(start) {
				windows = append(windows, [2]time.Time{start, start.AddDate(0, months, days)})
			}
		}
		return windows
	}
}

func daily(time.Time) bool { return true }

var kinds = []kind{
	{"1m", "2024-03-04T10:00:00Z", 10 * time.Second, sliding(time.Minute, time.Minute)},
	{"{size: 1m, every: 20s}", "2024-03-04T10:00:00Z", 10 * time.Second, sliding(time.Minute, 20*time.Second)},
	{"{size: 50s, every: 20s}", "2024-03-04T10:00:00Z", 5 * time.Second, sliding(50*time.Second, 20*time.Second)},
	{"{size: 1m, updates: 5s}", "2024-03-04T10:00:00Z", 10 * time.Second, sliding(time.Minute, time.Minute)},
	{"{size: 50s, every: 20s, updates: 5s}", "2024-03-04T10:00:00Z", 5 * time.Second, sliding(50*time.Second, 20*time.Second)},
	{"{size: 1h, zone: Europe/Paris}", "2024-10-26T22:00:00Z", 10 * time.Minute, sliding(time.Hour, time.Hour)},
	{"{size: 1d, zone: America/New_York}", "2024-03-09T00:00:00Z", time.Hour, calendar("America/New_York", 0, 1, daily)},
	{"{size: 2d, every: 1d, zone: Europe/Paris}", "2024-10-25T12:00:00Z", time.Hour, calendar("Europe/Paris", 0, 2, daily)},
	{"{size: 1w, zone: Australia/Sydney}", "2024-03-25T01:00:00Z", 6 * time.Hour, calendar("Australia/Sydney", 0, 7, func(t time.Time) bool { return t.Weekday() == time.Monday })},
	{"{size: 2mo, every: 1mo, zone: Europe/Paris}", "2024-01-01T22:00:00Z", 72 * time.Hour, calendar("Europe/Paris", 2, 0, func(t time.Time) bool { return t.Day() == 1 })},
	{"{gap: 30s}", "2024-03-04T10:00:00Z", 10 * time.Second, nil},
}

type event struct {
	source, key, tag string
	at               time.Time
	id, cents        int
}

// naiveWindow holds all its records.
type naiveWindow struct {
	key        string
	start, end time.Time
	events     []event
	heldUntil  time.Time
	closed     bool
}

// model groups records with no slices, no timers and no running values. It is told the clock.
type model struct {
	kind
	join    *spec.Spec
	windows []*naiveWindow
}

// add returns whether the record is late.
func (m *model) add(e event, log, clock time.Time) (late bool) {
	if m.kind.windows == nil {
		return m.addToSession(e, log, clock)
	}
	for _, span := range m.kind.windows(e.at) {
		w := m.find(e.key, span[0])
		if w == nil {
			w = &naiveWindow{key: e.key, start: span[0], end: span[1]}
			if m.windows = append(m.windows, w); !w.end.After(clock) {
				w.heldUntil = m.endOfHold(log)
			}
		}
		if w.closed {
			late = true
		} else {
			w.events = append(w.events, e)
		}
	}
	return late
}

func (m *model) endOfHold(log time.Time) time.Time {
	return log.Add(spec.Longest(m.join.Window) + m.join.Idle)
}

func (m *model) find(key string, start time.Time) *naiveWindow {
	if i := slices.IndexFunc(m.windows, func(w *naiveWindow) bool { return w.key == key && w.start.Equal(start) }); i >= 0 {
		return m.windows[i]
	}
	return nil
}

func (m *model) addToSession(e event, log, clock time.Time) (late bool) {
	merged := &naiveWindow{key: e.key, start: e.at, end: e.at.Add(m.join.Window.Gap), events: []event{e}}
	near := func(w *naiveWindow) bool {
		return w.key == e.key && slices.ContainsFunc(w.events, func(f event) bool { return f.at.Sub(e.at).Abs() < m.join.Window.Gap })
	}
	for _, w := range m.windows {
		if !near(w) {
			continue
		}
		if w.closed {
			return true
		}
		merged.events = append(merged.events, w.events...)
		merged.start = slices.MinFunc([]time.Time{merged.start, w.start}, time.Time.Compare)
		merged.end = slices.MaxFunc([]time.Time{merged.end, w.end}, time.Time.Compare)
		merged.heldUntil = slices.MaxFunc([]time.Time{merged.heldUntil, w.heldUntil}, time.Time.Compare)
	}
	if merged.end.After(clock) {
		merged.heldUntil = time.Time{}
	} else if merged.heldUntil.IsZero() {
		merged.heldUntil = m.endOfHold(log)
	}
	m.windows = append(slices.DeleteFunc(m.windows, near), merged)
	return false
}

// close returns the outcomes of the windows that are due.
func (m *model) close(log, clock time.Time) (outcomes []string) {
	for _, w := range m.windows {
		if !w.closed && !w.end.After(clock) && !w.heldUntil.After(log) {
			w.closed, outcomes = true, append(outcomes, w.outcome())
		}
	}
	return outcomes
}

func (m *model) open() (n int) {
	for _, w := range m.windows {
		if !w.closed {
			n++
		}
	}
	return n
}

func (w *naiveWindow) outcome() string {
	slices.SortFunc(w.events, func(e, f event) int { return cmp.Or(e.at.Compare(f.at), e.id-f.id) })
	row := struct {
		K     string    `json:"k"`
		Start time.Time `json:"start"`
		End   time.Time `json:"end"`
		N     int       `json:"n"`
		Net   float64   `json:"net"`
		Low   float64   `json:"low"`
		First int       `json:"first"`
		Last  *int      `json:"last"`
		Tags  []string  `json:"tags"`
		Big   bool      `json:"big"`
		IDs   []int     `json:"ids"`
		Own   []int     `json:"own"`
	}{K: w.key, Start: w.start.UTC(), End: w.end.UTC(), Low: 1e9, IDs: []int{}}
	net := 0
	for _, e := range w.events {
		if e.source == "b" {
			net, row.Last, row.Big, row.IDs = net-max(e.cents, 0), &e.id, row.Big || e.cents > 500, append(row.IDs, e.id)
			continue
		}
		net, row.Low, row.Own = net+e.cents, min(row.Low, float64(e.cents)/100), append(row.Own, e.id)
		if !slices.Contains(row.Tags, e.tag) {
			row.Tags = append(row.Tags, e.tag)
		}
	}
	if len(row.Own) == 0 {
		return "dead row timeout: the window closed with no record from a"
	}
	row.N, row.First, row.Net = len(row.Own), row.Own[0], float64(net)/100
	text, _ := json.Marshal(row)
	return string(text)
}

// play runs one random history against the model, and returns every outcome with its time. The history depends on
// the seed alone. Where it takes a snapshot, changes the settings or has a further tick depends on upsets.
func play(t *testing.T, k kind, seed uint64, store cold.Store, upsets *rand.Rand) (transcript []string) {
	random := rand.New(rand.NewPCG(seed, 0))
	file := fmt.Sprintf(modelFile, k.setting, k.step*time.Duration(random.IntN(4)))
	s := start(t, store, file)
	m, updates := &model{kind: k, join: s.Spec()}, s.Spec().Window.Updates > 0
	latest, promised := map[*naiveWindow]string{}, int64(-1<<63)
	s.watch = func(o *operator.Outcome) {
		transcript = append(transcript, fmt.Sprint(o.Kind, o.Key(), o.Window, o.Time(), o.Earliest()))
		if o.Kind != operator.Row && o.Kind != operator.DeadRow {
			return
		}
		w := m.find(o.Key()[0], time.Unix(0, o.Window.Start))
		if w == nil {
			t.Fatalf("seed %d: there is no window %v", seed, o.Window)
		}
		if row, _ := o.AppendRow(nil, 1<<20); updates && o.Kind == operator.Row && string(row) != w.outcome() {
			t.Fatalf("seed %d: got the update\n%s\nwant\n%s", seed, row, w.outcome())
		}
		if latest[w] = w.outcome(); k.windows != nil && w.heldUntil.IsZero() && !updates && o.Window.Start < max(promised, o.Earliest()) {
			t.Fatalf("seed %d: the window %v starts before the frontier", seed, o.Window)
		}
	}
	compare := func(clock time.Time, late func() bool) {
		got := s.take()
		if updates { // no window closes for good
			late()
			return
		}
		want := m.close(s.now, clock)
		if late() {
			want = append(want, "dead late")
		}
		for i := range got {
			if got[i][:len("dead late")] == "dead late" {
				got[i] = "dead late"
			}
		}
		if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
			t.Fatalf("seed %d, record %d: got\n%q\nwant\n%q", seed, s.seq, got, want)
		}
		stats := s.Stats()
		if promised = stats.Frontier.Earliest; stats.Windows.Open != m.open() {
			t.Fatalf("seed %d, record %d: %d windows are open, want %d", seed, s.seq, stats.Windows.Open, m.open())
		}
	}
	no := func() bool { return false }

	at, _ := time.Parse(time.RFC3339, k.around)
	for id := range 50 {
		pause := time.Duration(random.IntN(3)) * time.Second
		if random.IntN(12) == 0 {
			pause = k.step * time.Duration(random.IntN(14))
		}
		if upsets.IntN(3) == 0 {
			s.Tick(s.now.Add(pause / 3))
		}
		s.wait(pause)
		compare(s.Summary().Clock, no)

		at = at.Add(k.step * time.Duration(random.IntN(4)))
		e := event{"aab"[random.IntN(3):][:1], "xyz"[random.IntN(3):][:1], "pqr"[random.IntN(3):][:1], at, id, random.IntN(1200) - 200}
		if random.IntN(3) == 0 {
			e.at = at.Add(-k.step * time.Duration(random.IntN(1<<random.IntN(7))))
		}
		s.add(e.source, fmt.Sprintf(`{"k":%q,"at":%q,"id":%d,"tag":%q,"v":%.2f}`, e.key, e.at.Format(time.RFC3339), e.id, e.tag, float64(e.cents)/100))
		compare(s.Summary().Clock, func() bool { return m.add(e, s.now, s.Summary().Clock) })

		switch upsets.IntN(25) {
		case 0:
			s.restart()
		case 1:
			must(t, s.Reconfigure(parse(t, file)))
		case 2:
			s.OpenWindows([]string{e.key})
		}
	}
	s.End()
	s.now = today.AddDate(100, 0, 0)
	compare(s.now, no)
	for _, w := range m.windows {
		if latest[w] != w.outcome() {
			t.Fatalf("seed %d: a window's last outcome is\n%s\nwant\n%s", seed, latest[w], w.outcome())
		}
	}
	must(t, s.store.Err())
	return transcript
}

func TestWindowsAgreeWithANaiveGrouping(t *testing.T) {
	t.Parallel()
	for _, k := range kinds {
		t.Run(k.setting, func(t *testing.T) {
			t.Parallel()
			for seed := range uint64(*histories) {
				want := play(t, k, seed, cold.None, rand.New(rand.NewPCG(seed, 1)))
				store := cold.None
				switch seed % 8 {
				case 0:
					store = spilltest.Tiny(t)
				case 1, 2:
					store = spilltest.Random(t, seed)
				}
				if got := play(t, k, seed, store, rand.New(rand.NewPCG(seed, 2))); !slices.Equal(got, want) {
					t.Fatalf("seed %d: snapshots, ticks or spills have changed the outcomes from\n%q\nto\n%q", seed, want, got)
				}
			}
		})
	}
}

var histories = flag.Int("histories", 8, "how many random histories each kind of window gets")
