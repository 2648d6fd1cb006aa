package flink

import (
	"fmt"
	"net/url"
	"runtime"
	"slices"
	"strconv"
	"strings"
)

// Query is a job in Flink SQL.
type Query struct {
	Tables []Table
	// Columns are those of the rows, which Select gives.
	Columns, Select string
	// Retracts says that rows are taken back too, so that they are written as Debezium's events.
	Retracts bool
	// Settings are NAME=VALUE, on top of those that every query gets.
	Settings []string
}

// Table is an input of a query, in JSON lines.
type Table struct {
	Name, Columns string
	// Lookup makes it CSV, held in memory for lookup joins, which no other connector for files serves.
	Lookup bool
	// Changes makes it Debezium's events.
	Changes bool
}

func (q Query) settings() string {
	common := []string{
		"parallelism.default=" + strconv.Itoa(readers()),
		"pipeline.object-reuse=true",
		"restart-strategy.type=none",
		"table.local-time-zone=UTC",
		"rest.bind-port=0",
	}
	for _, host := range []string{
		"rest.address", "rest.bind-address", "jobmanager.rpc.address",
		"jobmanager.bind-host", "taskmanager.host", "taskmanager.bind-host",
	} {
		common = append(common, host+"=127.0.0.1")
	}
	return strings.Join(slices.Concat(common, q.Settings), "\n")
}

// readers is the parallelism of a job.
func readers() int { return runtime.GOMAXPROCS(0) }

func (q Query) script(input Files, rowsDir string) string {
	var statements []string
	for _, table := range q.Tables {
		statements = append(statements, table.create(input.folder(table.Name)))
	}
	rows := Table{Name: "rows", Columns: q.Columns, Changes: q.Retracts}
	return strings.Join(append(statements, rows.create(rowsDir), "INSERT INTO `rows` "+q.Select), ";\n")
}

func (t Table) create(dir string) string {
	path := strings.ReplaceAll((&url.URL{Scheme: "file", Path: dir}).String(), "'", "''")
	options := "'connector' = 'filesystem', 'format' = 'json', 'path'"
	if t.Changes {
		options = "'connector' = 'filesystem', 'format' = 'debezium-json', 'path'"
	} else if t.Lookup {
		options = "'connector.type' = 'filesystem', 'format.type' = 'csv', 'connector.path'"
	}
	return fmt.Sprintf("CREATE TABLE `%s` (%s) WITH (%s = '%s')", t.Name, t.Columns, options, path)
}
