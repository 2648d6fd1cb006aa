// Package demo runs the people example from end to end in one process.
package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/jetjoin/jetjoin/internal/demo/people"
	"github.com/jetjoin/jetjoin/pkg/feed"
	"github.com/jetjoin/jetjoin/pkg/join"
	"github.com/jetjoin/jetjoin/pkg/jointest"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

const headcount = 10

// Run feeds genders for ids 0 to 9 and ages for ids 9 to 0 to a real worker on
// an embedded server, and prints the rows from youngest to oldest.
func Run(ctx context.Context, w io.Writer) (err error) {
	spec, err := join.Parse([]byte(people.JoinFile))
	if err != nil {
		return err
	}
	fleet, err := jointest.Start(ctx, spec)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, fleet.Close()) }()
	fleet.AddWorker(worker.Options{})

	var records []feed.Record
	for id := range headcount {
		records = append(records, people.Gender(id))
	}
	for id := headcount - 1; id >= 0; id-- {
		records = append(records, people.Age(id))
	}
	for _, rec := range records {
		if err := fleet.Publish(ctx, rec.Source, string(rec.Data)); err != nil {
			return err
		}
	}

	rows := make([]string, headcount)
	for i := range rows {
		if rows[i], err = fleet.NextRow(ctx); err != nil {
			return err
		}
	}
	age := func(row string) string { return row[strings.LastIndexByte(row, ':'):] }
	slices.SortFunc(rows, func(a, b string) int { return strings.Compare(age(a), age(b)) })
	_, err = fmt.Fprintln(w, strings.Join(rows, "\n"))
	return err
}
