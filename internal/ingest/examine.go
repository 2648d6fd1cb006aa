package ingest

import (
	"regexp"
	"time"

	"github.com/jetjoin/jetjoin/internal/engine/eventtime"
)

// examine finds the head's time, and warns of what the join will make of it.
func (f *file) examine() {
	if !f.regular { // a pipe may stay open for days
		f.reader.Now = time.Now()
	}
	found := f.reader.Read(&f.head)
	if !f.examined && f.input.IsTable() {
		f.checkKey(found.Key())
	}
	f.examined = true
	if found.Doubt != nil && !f.doubted {
		f.doubted = true
		f.report.warn("%s:%d: %s", f.name, f.line, found.Doubt.Advice(f.Source))
	}
	f.time = undated
	if !found.Time.IsZero() && (f.config.Trial || !found.Time.After(f.reader.Now.Add(eventtime.MaxAhead))) {
		f.time = found.Time.UnixNano()
	}
	if found.Reason != "" {
		f.report.doom(f.name, f.line, found.Detail)
	}
}

// typedText is how pandas and spreadsheets write whole numbers and booleans. No key
// that is a JSON number or boolean has such a text.
var typedText = regexp.MustCompile(`^(?:-?\d+\.0+|(True|TRUE|False|FALSE))$`)

// checkKey warns of a cell that will not join the value that it stands for.
func (f *file) checkKey(key []string) {
	for i, part := range key {
		if m := typedText.FindStringSubmatch(part); m != nil {
			kind := "number"
			if m[1] != "" {
				kind = "bool"
			}
			f.report.warn("%s:%d: the key %q is text, and joins only the same text: if it is a %s, set `types: {%s: %[4]s}` on source %[6]s",
				f.name, f.line, part, kind, f.config.Spec.Sources[f.source].Key[i], f.Source)
		}
	}
}
