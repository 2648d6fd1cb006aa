//go:build unix

package main

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
)

// sample is several measurements of one thing.
type sample []float64

func (s sample) median() float64 { return s.quantile(0.5) }

// quantile interpolates between the two nearest measurements.
func (s sample) quantile(q float64) float64 {
	sorted := slices.Sorted(slices.Values(s))
	rank := q * float64(len(s)-1)
	below, above := sorted[int(rank)], sorted[int(math.Ceil(rank))]
	return below + (above-below)*(rank-math.Floor(rank))
}

// over divides each run's measurement by the other's of the same run.
func (s sample) over(other sample) (ratios sample) {
	for run := range s {
		ratios = append(ratios, s[run]/other[run])
	}
	return ratios
}

func count(n float64) string { return humanize.Comma(int64(math.Round(n))) }

func times(ratio float64) string { return fmt.Sprintf("%.2f×", ratio) }

func milliseconds(seconds float64) string { return fmt.Sprintf("%.1f ms", 1e3*seconds) }

func percent(share float64) string { return fmt.Sprintf("%.1f%%", 100*share) }

// toRelease is a cell that compares one measure of program i with the release's, which comes after it.
func toRelease[Runs any](programs []Runs, i int, measure func(Runs) sample) string {
	if i+1 == len(programs) {
		return ""
	}
	return times(measure(programs[i]).over(measure(programs[i+1])).median())
}

// table is a titled Markdown table.
type table struct {
	title, note string
	columns     []string
	rows        [][]string
}

func newTable(title string, columns ...string) *table { return &table{title: title, columns: columns} }

func (t *table) add(cells ...string) { t.rows = append(t.rows, cells) }

// print shows the rows that there are, so that a failure loses none before it.
func (t *table) print() {
	if len(t.rows) == 0 {
		return
	}
	fmt.Printf("\n## %s\n\n| %s |\n%s|\n", t.title, strings.Join(t.columns, " | "), strings.Repeat("|---", len(t.columns)))
	for _, row := range t.rows {
		fmt.Printf("| %s |\n", strings.Join(row, " | "))
	}
	if t.note != "" {
		fmt.Printf("\n%s\n", t.note)
	}
}
