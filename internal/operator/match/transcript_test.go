package match_test

import (
	"cmp"
	"fmt"
	"iter"
	"math"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/operator/cold"
	"github.com/jetjoin/jetjoin/internal/operator/match"
	"github.com/jetjoin/jetjoin/internal/operator/report"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/version"
)

// TestTranscripts plays testdata/*.txt, whose lines are:
//
//	== title             starts a case
//	rules 1              it holds by that version alone, with a + from that version on, or with a - up to it
//	| timeout: 10s       a line of its join file; the name is "test", and shards default to 1
//	3s a {"id":1}        a record of source a, stored 3s after epoch; sequences count from 1
//	3s a x.y H:v {…}     the same, with a subject and a header
//	3s a! {"id":1}       the same, fed again by worker retry
//	3s row! a {…}; b {…} the records of a row's dead letter, fed again
//	9s tick              the log reaches a time
//	end                  the input ends
//	restart              snapshot and restore
//	reconfigure          with the join file on the lines above
//	raise                to the newest rules
//	held                 lists the records held
//	tables               describes each table
//	=> row {"id":1}      an outcome of the line above: see describe. ": detail" may be left off
//
// A change that a table takes is not listed as an outcome. «ab×3» stands for ababab.
// Every case is also played with a restart after each line.
func TestTranscripts(t *testing.T) {
	for _, rules := range allRules {
		for name, script := range transcripts(t, rules) {
			t.Run(fmt.Sprint(rules, "/", name), func(t *testing.T) {
				(&transcript{t: t, rules: rules}).play(script)
				(&transcript{t: t, rules: rules, restless: true}).play(script)
			})
		}
	}
}

var (
	allRules  = []version.Number{version.First, version.Second, version.Third}
	onlyRules = regexp.MustCompile(`(?m)^rules (\d)([+-]?)\r?\n`)
)

// transcripts yields the name and lines of each case that holds by some rules.
func transcripts(t *testing.T, rules version.Number) iter.Seq2[string, string] {
	files, err := filepath.Glob("testdata/*.txt")
	if err != nil || len(files) == 0 {
		t.Fatalf("no transcripts: %v", err)
	}
	return func(yield func(name, script string) bool) {
		for _, file := range files {
			for _, script := range strings.Split("\n"+expandRepeats(string(readFile(t, file))), "\n== ")[1:] {
				title, script, _ := strings.Cut(script, "\n")
				if only := onlyRules.FindStringSubmatch(script); only != nil && !covers(only[1], only[2], fmt.Sprint(rules)) {
					continue
				}
				if !yield(filepath.Base(file)+"/"+title, onlyRules.ReplaceAllString(script, "")) {
					return
				}
			}
		}
	}
}

func covers(number, sign, rules string) bool {
	return number == rules || sign == "+" && number < rules || sign == "-" && number > rules
}

var repeat = regexp.MustCompile(`(?s)«(.+?)×(\d+)»`)

func expandRepeats(text string) string {
	return repeat.ReplaceAllStringFunc(text, func(match string) string {
		parts := repeat.FindStringSubmatch(match)
		count, _ := strconv.Atoi(parts[2]) // the pattern has checked it
		return strings.Repeat(parts[1], count)
	})
}

type transcript struct {
	t        rapid.TB
	rules    version.Number
	restless bool // whether to restart after each line
	store    cold.Store
	core     *match.Join
	seq      uint64
	file     string   // the lines of a join file not yet in use
	command  string   // the latest
	outcomes []string // of that command, not yet matched with a line
	hash     mark.Hash
}

func (tr *transcript) play(script string) {
	for line := range strings.Lines(script) {
		switch line = strings.TrimRight(line, "\r\n"); {
		case line == "" || line[0] == '#':
		case line[0] == '|':
			tr.file += line[2:] + "\n"
		case strings.HasPrefix(line, "=> "):
			tr.expect(line[3:])
		default:
			tr.expectNoMore()
			tr.run(line)
		}
	}
	tr.expectNoMore()
}

func (tr *transcript) expect(want string) {
	got := "nothing"
	if len(tr.outcomes) > 0 {
		got, tr.outcomes = tr.outcomes[0], tr.outcomes[1:]
	}
	if got != want && !strings.HasPrefix(got, want+": ") {
		tr.t.Errorf("%s\ngot  %s\nwant %s", tr.command, got, want)
	}
}

func (tr *transcript) expectNoMore() {
	if len(tr.outcomes) > 0 {
		tr.t.Errorf("%s\nalso gave %s", tr.command, strings.Join(tr.outcomes, "\n      and "))
	}
	tr.outcomes = nil
}

func (tr *transcript) run(command string) {
	if tr.command, tr.store = command, cmp.Or(tr.store, cold.None); tr.core == nil {
		tr.core = newColdCore(tr.t, tr.rules, tr.takeFile(), tr.store, tr.note)
	}
	switch command {
	case "end":
		tr.core.End()
	case "reconfigure":
		tr.core = reconfigure(tr.t, tr.core, tr.takeFile())
	case "held":
		for h := range tr.core.Held() {
			tr.outcomes = append(tr.outcomes, fmt.Sprintf("%d %q until %s without %v", h.Seq, h.Key(), h.Until().Sub(epoch), h.Missing()))
		}
	case "tables":
		for _, t := range tr.core.Stats().Tables {
			tr.outcomes = append(tr.outcomes, fmt.Sprintf("keys %d, versions %d, waiting %d, hits %d, misses %d, late changes %d",
				t.Keys, t.Versions, t.Waiting, t.Hits, t.Misses, t.LateChanges))
		}
	case "raise":
		tr.core = raise(tr.t, tr.core)
	case "restart":
	default:
		tr.appendToLog(command)
	}
	if tr.restless || command == "restart" {
		tr.core, tr.store = restart(tr.t, tr.core, tr.store, tr.note)
	}
}

func raise(t rapid.TB, core *match.Join) *match.Join {
	err := core.Raise()
	if err != nil {
		t.Fatal(err)
	}
	return core
}

func (tr *transcript) takeFile() (file string) {
	if file, tr.file = "name: test\n"+tr.file, ""; !strings.Contains(file, "shards:") {
		file += "shards: 1\n"
	}
	return file
}

// logEntry finds the time, the source, the subject and headers, and the body.
var logEntry = regexp.MustCompile(`^(\S+) +(\S+) *((?:[$\w-]+[.:]\S+(?: +|$))*)(.*)`)

func (tr *transcript) appendToLog(command string) {
	parts := logEntry.FindStringSubmatch(command)
	if parts == nil {
		tr.t.Fatalf("unknown command %q", command)
	}
	since, err := time.ParseDuration(parts[1])
	if err != nil {
		tr.t.Fatal(err)
	}
	tr.hash = tr.hash.Entry(tr.seq+1, epoch.Add(since))
	if tr.core.Tick(epoch.Add(since)); parts[2] == "tick" {
		return
	}
	tr.seq++
	rec := record.Record{Position: record.Position{Seq: tr.seq}, Source: parts[2], Stored: epoch.Add(since), Data: []byte(parts[4])}
	for word := range strings.FieldsSeq(parts[3]) {
		if name, value, header := strings.Cut(word, ":"); header {
			rec.Header = record.AppendHeader(rec.Header, map[string][]string{name: {value}})
		} else {
			rec.Subject = word
		}
	}
	var again bool
	switch rec.Source, again = strings.CutSuffix(rec.Source, "!"); {
	case again && rec.Source == "row":
		tr.addRow(rec)
	case again:
		tr.core.AddAgain(&rec)
	default:
		tr.addEach(&rec)
	}
}

func (tr *transcript) addRow(line record.Record) {
	var row []record.Record
	for member := range strings.SplitSeq(string(line.Data), "; ") {
		source, data, _ := strings.Cut(member, " ")
		line.Source, line.Data, line.Index = source, []byte(data), uint32(len(row))
		row = append(row, line)
	}
	tr.core.AddRow(row)
}

// addEach splits a record as the router does.
func (tr *transcript) addEach(rec *record.Record) {
	reader, err := record.NewReader(tr.core.Spec())
	if err != nil {
		tr.t.Fatal(err)
	}
	var index uint32
	for part := range reader.Each(rec) {
		part.Index = index
		tr.core.Add(part)
		index++
	}
}

func (tr *transcript) note(o *operator.Outcome) bool {
	if tr.hash = report.Hash(tr.hash, o); o.Kind != operator.Changed {
		tr.outcomes = append(tr.outcomes, describe(o))
	}
	return true
}

var kindNames = map[operator.Kind]string{
	operator.Dead: "dead", operator.Drop: "drop", operator.Timeout: "nak", operator.Filtered: "filtered", operator.Repeated: "repeated",
	operator.FilteredRow: "filtered row", operator.DeadRow: "dead row", operator.DroppedRow: "dropped row", operator.Changed: "changed", operator.Copied: "copied",
}

// describe words an outcome, naming records by their sequences.
func describe(o *operator.Outcome) string {
	var sequences []string
	for _, m := range o.Members {
		sequences = append(sequences, fmt.Sprint(m.Seq))
	}
	members := " " + strings.Join(sequences, " ")
	switch {
	case o.Kind == operator.Row:
		row, _ := o.AppendRow([]byte("row "), math.MaxInt)
		return string(row)
	case o.Reason != "":
		return kindNames[o.Kind] + members + " " + string(o.Reason) + ": " + o.Detail
	case o.Kind == operator.Filtered || o.Kind == operator.FilteredRow:
		return kindNames[o.Kind] + members + ": " + o.WhyFiltered()
	case o.Last:
		return "closed" + members + " without " + strings.Join(o.Missing(), " ")
	default:
		return kindNames[o.Kind] + members
	}
}
