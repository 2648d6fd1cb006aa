package deploy

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

// routedJoin has from and max_waiting, so that its worker exports their metrics too.
const routedJoin = `name: people
key: id
max_waiting: 1GB
sources:
  gender: {from: {subject: gender, create: true}}
  age:    {from: {subject: age, create: true}}
`

func TestQueriesNameRealMetrics(t *testing.T) {
	dir, address := t.TempDir(), freeAddress()
	write(t, filepath.Join(dir, "join.yaml"), routedJoin)
	worker := start(t, "worker", command(dir, nil, program(t, ourImage, "worker"), "run", "--config=join.yaml",
		"--embedded", "--store=store", "--listen="+freeAddress(), "--http="+address))

	queries := allQueries(t)
	var exported metrics
	worker.await(t, func() error {
		text, err := get("http://" + address + "/metrics")
		exported = parseMetrics(text)
		for _, query := range queries {
			err = errors.Join(err, exported.check(query))
		}
		return err
	})
	refused(t, exported.check("sum(jetjoin_backlog)"), "no metric jetjoin_backlog")
	refused(t, exported.check("sum by (source) (jetjoin_rows_total)"), "no label source")
}

func TestQueriesParse(t *testing.T) {
	parse := func(queries ...string) error {
		var rules []map[string]string
		for n, query := range queries {
			rules = append(rules, map[string]string{"record": fmt.Sprint("query", n), "expr": strings.ReplaceAll(query, "$__rate_interval", "1m")})
		}
		text, err := yaml.Marshal(map[string]any{"groups": []any{map[string]any{"name": "queries", "rules": rules}}})
		must(t, err)
		file := filepath.Join(t.TempDir(), "rules.yaml")
		write(t, file, string(text))
		_, err = try(command("", nil, "promtool", "check", "rules", file))
		return err
	}
	must(t, parse(allQueries(t)...))
	refused(t, parse("rate(jetjoin_rows_total)"), "parse error")
}

// allQueries returns the PromQL of the scaler, the alerts and the dashboard.
func allQueries(t *testing.T) []string {
	type query struct{ Expr string }
	queries := []string{scaler(t).Spec.Triggers[0].Metadata.Query}
	for _, group := range decode[struct{ Groups []struct{ Rules []query } }](t, alertRules(t)).Groups {
		for _, rule := range group.Rules {
			queries = append(queries, rule.Expr)
		}
	}

	configMap := component[struct{ Data map[string]string }](t, "dashboard", "ConfigMap", "jetjoin-dashboard")
	dashboard := decode[struct {
		Panels     []struct{ Targets []query }
		Templating struct {
			List []struct{ Type, Query string }
		}
	}](t, configMap.Data["jetjoin.json"])
	if len(dashboard.Panels) == 0 {
		t.Fatal("the dashboard has no panels")
	}
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			queries = append(queries, target.Expr)
		}
	}
	// label_values is Grafana's own, and this is the PromQL that means the same.
	labelValues := regexp.MustCompile(`^label_values\((.*), (\w+)\)$`)
	for _, variable := range dashboard.Templating.List {
		if variable.Type == "query" {
			queries = append(queries, labelValues.ReplaceAllString(variable.Query, "group by ($2) ($1)"))
		}
	}
	return queries
}

// metrics are the names of the labels that each exported metric has.
type metrics map[string][]string

const matcherPattern = `(\w+)="`

func parseMetrics(exposition string) metrics {
	m := metrics{}
	for line := range strings.Lines(exposition) {
		name, rest, _ := strings.Cut(line, "{")
		m[name] = append(m[name], submatches(matcherPattern, rest)...)
	}
	return m
}

// check returns an error if a query names a metric or a label that does not exist.
func (m metrics) check(query string) error {
	known := []string{"namespace", "pod"} // Prometheus adds these
	for _, name := range submatches(`(jetjoin_\w+)`, query) {
		if m[name] == nil {
			return fmt.Errorf("there is no metric %s for %s", name, query)
		}
		known = append(known, m[name]...)
	}
	used := submatches(matcherPattern, query)
	for _, grouping := range submatches(`\b(?:by|on) \(([^)]*)\)`, query) {
		used = append(used, strings.Split(grouping, ", ")...)
	}
	for _, label := range used {
		if !slices.Contains(known, label) {
			return fmt.Errorf("there is no label %s for %s", label, query)
		}
	}
	return nil
}
