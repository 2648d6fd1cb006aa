package survey

import (
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/term"
)

// Printer prints surveys.
type Printer struct {
	Out io.Writer
	// JSON prints one line of JSON for each join, in place of tables.
	JSON bool
}

// List prints a line for each join.
func (p Printer) List(s Survey) error {
	if !p.JSON {
		_, err := io.WriteString(p.Out, s.table())
		return err
	}
	var summaries []Summary
	for _, r := range s {
		summaries = append(summaries, r.Summary())
	}
	return writeLines(p.Out, summaries)
}

// Print prints the whole report of each join that has one.
func (p Printer) Print(s Survey) error { return p.print(s, "") }

// Watch prints a new survey each period, until ctx ends or no join can be read any
// more. It outlasts elections and lost connections, which are just when someone is watching.
func (p Printer) Watch(ctx context.Context, take func() Survey, period time.Duration, logger *slog.Logger) error {
	const clearScreen = "\x1b[H\x1b[2J"
	var lead string
	if term.IsTerminal(p.Out) {
		lead = clearScreen
	}
	ticks := time.NewTicker(period)
	defer ticks.Stop()
	for {
		s := take()
		if ctx.Err() != nil {
			return nil
		}
		if !slices.ContainsFunc(s, func(r Reading) bool { return r.Err == nil || natsx.IsTransient(r.Err) }) {
			return s.Err()
		}
		if err := p.print(s, lead); err != nil {
			return err
		}
		for _, r := range s {
			switch {
			case natsx.IsTransient(r.Err):
				logger.Warn("waiting for JetStream", "join", r.Join, "error", r.Err)
			case r.Err != nil:
				logger.Error("cannot read the join's state", "join", r.Join, "error", r.Err)
			case lead == "":
				lead = "\n"
			}
		}
		select {
		case <-ticks.C:
		case <-ctx.Done():
			return nil
		}
	}
}

// print prints the reports. lead goes before the tables, in the same write so that the screen does
// not flicker. Several reports fill more than a screen, so the list of joins comes last.
func (p Printer) print(s Survey, lead string) error {
	reports := s.reports()
	if p.JSON || len(reports) == 0 {
		return writeLines(p.Out, reports)
	}
	var sections []string
	for _, report := range reports {
		sections = append(sections, report.Text())
	}
	if len(s) > 1 {
		sections = append(sections, s.table())
	}
	_, err := io.WriteString(p.Out, lead+strings.Join(sections, "\n\n"))
	return err
}

func writeLines[T any](out io.Writer, values []T) error {
	for _, value := range values {
		line, err := json.Marshal(value)
		if err == nil {
			_, err = out.Write(append(term.JSON(line), '\n'))
		}
		if err != nil {
			return err
		}
	}
	return nil
}
