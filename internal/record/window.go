package record

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jetjoin/jetjoin/internal/parse/jsonscan"
	"github.com/jetjoin/jetjoin/internal/record/expr"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// WindowPlan is what a join with windows keeps of its records, and how its rows read that.
//
// All that a window keeps is the running values of its folds. Where a row needs records or
// fields one by one, a fold lists them.
type WindowPlan struct {
	// Folds starts with each source's count of records, in the order of the sources.
	Folds []*Fold

	plan     *plan
	bySource [][]*Fold
	setting  string // whose folds are being compiled
	read     []*Fold
	// readsStart says that some setting reads $window.start.
	readsStart bool

	// The row that is being made.
	values            []expr.Running
	start, end, final jsonscan.Place
	key               []jsonscan.Place
	columns           []*Fold // those that select makes arrays of
	span              [2]int64
	record            []byte // scratch
}

// Fold is one thing that a window keeps of one source.
type Fold struct {
	*expr.Fold
	Place  int // in [WindowPlan.Folds]
	Source int
	// Identity is the same for folds whose running values mean the same, whatever the other settings are.
	Identity string
	// Setting is the first setting that needs the fold, by its dotted path. It is empty for a count that none does.
	Setting string

	// A fold that lists a field for select takes it from pick, and leaves the array in array.
	pick  *Pick
	array jsonscan.Place
	// sparse says that the array gives way to the column's next pick if no record has the field.
	sparse bool
}

// WindowRow is a key and a window, with the running value of each of the plan's folds.
type WindowRow struct {
	Key []byte
	// Bare has a bit for each part of the key that was a number or a boolean, and not text.
	Bare       uint64
	Start, End int64
	Final      bool
	Values     []expr.Running
}

// Window returns the plan of a join with windows, or else nil.
func (r *Reader) Window() *WindowPlan { return r.windowPlan() }

func (p *plan) windowPlan() *WindowPlan {
	if p.row.window == nil && spec.FormOf(p.join) == spec.FormWindow {
		w := &WindowPlan{plan: p, bySource: make([][]*Fold, len(p.join.Sources)), key: make([]jsonscan.Place, len(p.join.Sources[0].Key))}
		for i, source := range p.join.Sources {
			w.fold(i, expr.CountFold(source.Name))
		}
		p.row.window, w.read = w, nil
	}
	return p.row.window
}

// fold returns the plan's fold that means the same as f, which it adds if need be.
func (w *WindowPlan) fold(source int, f *expr.Fold) *Fold {
	settings := &w.plan.join.Sources[source]
	computed := spec.ComputedFor(settings, f.String())
	if f.ReadsWhole() {
		computed, w.plan.held[source].computedAsked = settings.Compute, true
	}
	identity := fmt.Sprintf("%s %s %q", settings.Name, f, computed)
	switch {
	case len(w.bySource[source]) == 0 || f.String() == w.Folds[source].String():
		identity = settings.Name
	case strings.Contains(identity, "time("):
		identity += settings.TimeFormat + " " + settings.TimeZone
	}
	place := slices.IndexFunc(w.Folds, func(known *Fold) bool { return known.Identity == identity })
	if place < 0 {
		place = len(w.Folds)
		w.Folds = append(w.Folds, &Fold{Fold: f, Place: place, Source: source, Identity: identity, Setting: w.setting})
		w.bySource[source] = append(w.bySource[source], w.Folds[place])
	}
	w.read = append(w.read, w.Folds[place])
	return w.Folds[place]
}

// bind completes the binding of a source in the join's own expressions.
func (w *WindowPlan) bind(source int, b *expr.Binding) {
	var records *Fold
	b.Fields = recordScope{w.plan.held[source]}
	b.Running = func(f *expr.Fold) func() *expr.Running {
		place := w.fold(source, f).Place
		return func() *expr.Running { return &w.values[place] }
	}
	b.OnRecords = func() { records = w.fold(source, expr.ListFold(w.plan.join.Sources[source].Name)) }
	b.Get = rowScope{w.plan}.oncePerRow(func() expr.Value {
		list, _ := records.Result(&w.values[records.Place]) // a list makes nothing, so it cannot fail
		return list
	})
}

// guard keeps the join's expressions from using a running value that has missed records, as one has that was
// added to the join file while its window was open. reads has the folds of each computed field, and then of where.
func (w *WindowPlan) guard(reads []rowReads) {
	row := &w.plan.row
	for i := range reads {
		for _, c := range reads[i].computed {
			reads[i].folds = append(reads[i].folds, reads[slices.Index(row.computed, c)].folds...)
		}
		slices.SortFunc(reads[i].folds, func(a, b *Fold) int { return a.Place - b.Place })
		reads[i].folds = slices.Compact(reads[i].folds)
		lacks := func() bool {
			return slices.ContainsFunc(reads[i].folds, func(f *Fold) bool { return !w.values[f.Place].Known() })
		}
		if i < len(row.computed) {
			row.computed[i].Unless(lacks)
		} else if row.where != nil {
			row.where.FailIf(lacks, "it reads a value that was added to the join file after this window had begun")
		}
	}
}

// begin notes the setting that is about to be compiled. It does nothing for a nil plan, and neither does takeRead.
func (w *WindowPlan) begin(setting string) {
	if w != nil {
		w.setting, w.read = setting, nil
	}
}

// takeRead returns the folds that the setting has been found to read.
func (w *WindowPlan) takeRead() []*Fold {
	if w == nil {
		return nil
	}
	return w.read
}

// placeColumn returns a column whose value is not of any input.
func placeColumn(name string, at *jsonscan.Place) Column {
	return Column{name: name, Picks: []Pick{{field: field{origin: fromRow}, places: places{at}}}}
}

// ownColumn returns the column of a field that starts with $window.
func (w *WindowPlan) ownColumn(text string) (Column, error) {
	at := map[string]*jsonscan.Place{"$window.start": &w.start, "$window.end": &w.end, "$window.final": &w.final}[text]
	if at == nil {
		return Column{}, fmt.Errorf("%q is none of $window.start, $window.end and $window.final", spec.Shorten(text))
	}
	w.readsStart = w.readsStart || at == &w.start
	return placeColumn(text, at), nil
}

// ShowsEarlyTimes reports whether a row can have a time from before its window's last record.
func (w *WindowPlan) ShowsEarlyTimes() bool {
	return w.readsStart || slices.ContainsFunc(w.Folds, func(f *Fold) bool { return f.PicksEarlier(len(w.bySource) == 1) })
}

// keyColumn returns the column of a field of the key, which has one value in a row. input is -1 for a field
// that is written without its source.
func (w *WindowPlan) keyColumn(input int, f field) (_ Column, isKey bool) {
	part := -1
	if input < 0 {
		part = w.plan.keyPart(f)
	} else if input < len(w.bySource) {
		part = slices.IndexFunc(w.plan.inputs[input].key, func(l lookup) bool { return l.equal(f) })
	}
	if part < 0 {
		return Column{}, false
	}
	return placeColumn(f.name, &w.key[part]), true
}

// listed has the window keep each field that a column takes from a source's records.
func (w *WindowPlan) listed(picks []Pick) []Pick {
	if w == nil {
		return picks
	}
	for i, pick := range picks {
		if pick.OfRow() || pick.Source >= len(w.bySource) {
			continue
		}
		text := w.plan.join.Sources[pick.Source].Name
		list := expr.ListFold(text)
		if !pick.Whole() {
			list = expr.FieldListFold(text + ":" + pick.name)
		}
		f := w.fold(pick.Source, list)
		if !slices.Contains(w.columns, f) {
			w.columns = append(w.columns, f)
		}
		if f.sparse = f.sparse || len(picks) > 1; !pick.Whole() {
			f.pick = &pick
		}
		picks[i] = placeColumn("", &f.array).Picks[0]
	}
	return picks
}

// defaultColumns gives the row of a join without select the key, the start and the end.
func (w *WindowPlan) defaultColumns() *spec.Error {
	p := w.plan
	for part, l := range p.inputs[0].key {
		name := l.name
		if len(p.joinKey) > 0 {
			name = p.joinKey[part].name
		}
		p.addColumn(placeColumn(name, &w.key[part]))
	}
	w.readsStart = true
	p.addColumn(placeColumn("start", &w.start))
	p.addColumn(placeColumn("end", &w.end))
	seen := p.row.computed.names()
	for _, c := range p.columns {
		if slices.Contains(seen, c.name) {
			return spec.Mistake("window", fmt.Sprintf("without select, a row has the key, start, end and the computed fields, so it would have %q twice: "+
				`rename one of them, or add select, as in "$window.start as from"`, spec.Shorten(c.name)))
		}
		seen = append(seen, c.name)
	}
	return nil
}

// Take has each fold of a source take the record that the reader has just read, and returns those folds.
// An error's text is the detail of the record's dead letter.
func (w *WindowPlan) Take(rec *Record, found *Reading) ([]*Fold, error) {
	var whole []byte
	folds := w.bySource[found.Source]
	for _, f := range folds[1:] { // the first only counts
		var given expr.Value
		switch {
		case f.pick != nil:
			given = f.pick.value(rec)
		case f.ReadsWhole():
			if whole == nil {
				whole = w.withComputed(found)
			}
			given = expr.JSON(whole)
		}
		if err := f.Take(given); err != nil {
			return nil, f.Refusal(err)
		}
	}
	return folds, nil
}

// Refusal turns a fold's error into the detail of a dead letter.
func (f *Fold) Refusal(err error) error {
	return fmt.Errorf("%s cannot be evaluated: in %s, %w", f.Setting, spec.Shorten(f.String()), err)
}

func (p *Pick) value(rec *Record) expr.Value {
	switch {
	case p.InBody():
		return expr.JSON(p.Found())
	case p.InEvent():
		return expr.JSON(p.EventValue(rec))
	}
	if text, found := p.Metadata(rec); found {
		return expr.Text(text)
	}
	return expr.Value{}
}

func (w *WindowPlan) withComputed(found *Reading) []byte {
	computed := w.plan.held[found.Source].computed
	if len(computed) == 0 {
		return found.Data
	}
	w.record = append(w.record[:0], found.Data[:len(found.Data)-1]...)
	for _, c := range computed {
		w.record = appendMembers(w.record, c.member)
	}
	w.record = append(w.record, '}')
	return w.record
}

// BareParts returns the [WindowRow.Bare] of the key that the reader has just read.
func (w *WindowPlan) BareParts(rec *Record, found *Reading) (bare uint64) {
	for part, l := range w.plan.inputs[found.Source].key {
		value := l.found()
		if l.origin == fromEvent {
			value = eventValue(&l.field, rec)
		}
		if len(value) > 0 && value[0] != '"' && (l.computed == nil || len(l.computed.keyText) == 0) {
			bare |= 1 << part
		}
	}
	return bare
}

// Show makes a window the one that the join's expressions, lookups and columns read.
func (w *WindowPlan) Show(row *WindowRow) {
	w.values = row.Values
	if span := [2]int64{row.Start, row.End}; span != w.span { // most rows share their window with the last
		w.span, w.start.Value, w.end.Value = span, appendInstant(w.start.Value[:0], row.Start), appendInstant(w.end.Value[:0], row.End)
	}
	w.final.Value = strconv.AppendBool(w.final.Value[:0], row.Final)
	rest := row.Key
	for i := range w.key {
		var part []byte
		if part, rest, _ = bytes.Cut(rest, []byte(partSeparator)); row.Bare&(1<<i) != 0 {
			w.key[i].Value = append(w.key[i].Value[:0], part...)
		} else {
			w.key[i].Value = expr.Text(part).AppendJSON(w.key[i].Value[:0])
		}
	}
	for _, f := range w.columns {
		list, _ := f.Result(&row.Values[f.Place])
		if f.array.Value = list.AppendJSON(f.array.Value[:0]); f.sparse && hasOnlyNulls(f.array.Value) {
			f.array.Value = nil
		}
	}
}

func hasOnlyNulls(array []byte) bool {
	return len(bytes.Trim(array, "[],nul")) == 0 && !bytes.Contains(array[1:], []byte("["))
}

func appendInstant(dst []byte, t int64) []byte {
	return append(time.Unix(0, t).UTC().AppendFormat(append(dst, '"'), time.RFC3339Nano), '"')
}

var errNoWindow = errors.New(`$window is a field only in a join with windows: add a setting such as "window: 1h"`)

// windowColumn returns the column of a field that starts with $window.
func (p *plan) windowColumn(text string) (Column, error) {
	if w := p.windowPlan(); w != nil {
		return w.ownColumn(text)
	}
	return Column{}, errNoWindow
}

// windowName binds a name that only a join with windows has: $window, or a field of the key.
func (s rowScope) windowName(path []string) (_ expr.Binding, known bool, err error) {
	var c Column
	if w := s.windowPlan(); path[0] == "$window" {
		known = true
		c, err = s.windowColumn(strings.Join(path, "."))
	} else if w != nil {
		c, known = w.keyColumn(-1, bodyField(path...))
	}
	if !known || err != nil {
		return expr.Binding{}, known, err
	}
	return s.bind(c.Picks), true, nil
}
