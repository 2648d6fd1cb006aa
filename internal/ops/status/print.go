package status

import (
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"time"

	"github.com/jetjoin/jetjoin/internal/store"
	"github.com/jetjoin/jetjoin/internal/term"
)

// Printer prints reports of a join.
type Printer struct {
	Out io.Writer
	// JSON prints each report as one line of JSON, in place of tables.
	JSON bool
}

// Print prints one report.
func (p Printer) Print(ctx context.Context, s *store.Store) error { return p.print(ctx, s, "") }

// Watch prints a report each period until ctx ends. It outlasts elections and
// lost connections, which are just when someone is watching.
func (p Printer) Watch(ctx context.Context, s *store.Store, period time.Duration, logger *slog.Logger) error {
	const clearScreen = "\x1b[H\x1b[2J"
	var lead string
	if term.IsTerminal(p.Out) {
		lead = clearScreen
	}
	ticks := time.NewTicker(period)
	defer ticks.Stop()
	for {
		switch err := p.print(ctx, s, lead); {
		case ctx.Err() != nil:
			return nil
		case store.IsTransient(err):
			logger.Warn("waiting for JetStream", "error", err)
		case err != nil:
			return err
		case lead == "":
			lead = "\n"
		}
		select {
		case <-ticks.C:
		case <-ctx.Done():
			return nil
		}
	}
}

// print puts lead before tables, in the same write so that a screen does not flicker.
func (p Printer) print(ctx context.Context, s *store.Store, lead string) error {
	report, err := Collect(ctx, s)
	if err != nil {
		return err
	}
	if !p.JSON {
		_, err = io.WriteString(p.Out, lead+report.Text())
		return err
	}
	line, err := json.Marshal(report)
	if err == nil {
		_, err = p.Out.Write(append(term.JSON(line), '\n'))
	}
	return err
}
