package once

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/jetjoin/jetjoin/internal/ingest"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/spill"
)

// Chain is one join or more, of which the last gives the rows.
type Chain struct {
	// Joins has each join after the joins that it reads, and Inputs has each join's files.
	Joins  []*spec.Spec
	Inputs []*ingest.Merger
	NoSort bool
	// Rows gets the rows of the last join. Dead, unless nil, gets the dead letters of every join.
	Rows, Dead io.Writer
	// Limits say how much state stays in memory, and where the rest goes.
	Limits spill.Limits
}

// CheckChain returns an error unless the joins lead to a single final join, which is a join whose
// rows no other join reads.
func CheckChain(joins []*spec.Spec) error {
	var unread []string
	for _, join := range joins {
		if !slices.ContainsFunc(joins, func(other *spec.Spec) bool { return slices.Contains(spec.JoinsRead(other), join.Name) }) {
			unread = append(unread, join.Name)
		}
	}
	if len(unread) > 1 {
		return fmt.Errorf("once prints the rows of one join, but no join reads those of %s: name one of them with -c, and the joins that it reads",
			strings.Join(unread, " or "))
	}
	return nil
}

// Run runs each join to its end in turn, and returns their summaries.
func (c *Chain) Run(ctx context.Context) (summary []string, err error) {
	rowsOf := map[string]*ingest.Rows{}
	defer func() {
		for _, rows := range rowsOf {
			rows.Close()
		}
	}()
	for i, join := range c.Joins {
		config := Config{Spec: join, Input: c.Inputs[i], Rows: c.Rows, Dead: c.Dead, Limits: c.Limits}
		if i < len(c.Joins)-1 {
			if config.Kept, err = config.Input.NewRows(); err != nil {
				return nil, err
			}
			rowsOf[join.Name] = config.Kept
		}
		if err := c.prepare(ctx, config, rowsOf); err != nil {
			return nil, err
		}
		result, err := Run(ctx, config)
		if err != nil {
			return nil, err
		}
		if len(c.Joins) > 1 {
			summary = append(summary, "join "+join.Name)
		}
		summary = append(summary, result.Summary()...)
	}
	return summary, nil
}

func (c *Chain) prepare(ctx context.Context, config Config, rowsOf map[string]*ingest.Rows) error {
	for _, input := range spec.Inputs(config.Spec) {
		if rows := rowsOf[input.From.Join]; rows != nil {
			if err := config.Input.AddRows(input.Name, rows); err != nil {
				return err
			}
		}
	}
	if err := config.Input.TakeArrivals(); err != nil || c.NoSort {
		return err
	}
	return config.Input.Sort(ctx)
}

// Err says how many lines could not be read, if any.
func (c *Chain) Err() (err error) {
	for _, input := range c.Inputs {
		err = errors.Join(err, input.Err())
	}
	return err
}
