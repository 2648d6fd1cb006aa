package expr

import (
	"fmt"
	"slices"
	"strings"

	"github.com/jetjoin/jetjoin/internal/spec"
)

// instead maps the names of other languages' functions to advice on what to write here. A key lists
// names with spaces between, in lower case and without underscores.
var instead = map[string]string{
	"now today currenttimestamp":                "an expression depends on its records alone, so use time(source) or time(value)",
	"date timestamp datetime":                   "write time(value), which gives Unix seconds",
	"duration":                                  "times are in seconds, so write 5 * 60 for 5m",
	"int":                                       "write floor(x), round(x) or number(x)",
	"float tonumber parseint parsefloat":        "write number(x)",
	"str tostring tojson":                       "write string(x)",
	"length size":                               "write len(x)",
	"tolower tolowercase lowercase":             "write lower(x)",
	"toupper touppercase uppercase":             "write upper(x)",
	"coalesce ifnull nvl":                       "write a ?? b",
	"isnull exists has":                         "write x == nil or x != nil",
	"concat":                                    "write string(a) + b",
	"mean average":                              "write avg(items, .price)",
	"uniq unique":                               "write distinct(array)",
	"sort sorted orderby":                       "write sortBy(items, .price), or sortBy(array, #)",
	"parsejson jsonparse":                       "write fromJSON(text)",
	"substr substring left right regexpextract": "write extract(text, `^(.{3})`)",
	"find":      "write first(filter(array, condition))",
	"none":      "write not any(array, condition)",
	"one":       "write count(array, condition) == 1",
	"hasprefix": "write text startsWith prefix",
	"hassuffix": "write text endsWith suffix",
}

// usage returns the ways to call a function, or "" if there is none of that name.
func usage(name string) string {
	if name == "field" {
		return `field("name")`
	}
	var ways []string
	for _, f := range functions {
		if f.name == name {
			ways = append(ways, fmt.Sprintf("%s(%s)", name, f.usage))
		}
	}
	return strings.Join(ways, " or ")
}

// refuseCall explains a call that no function answers.
func refuseCall(at int, name string) {
	if name == "sortBy" {
		refuse(at, "sortBy has the wrong number of arguments: write %s, and for the greatest first put that in reverse()", usage(name))
	}
	if ways := usage(name); ways != "" {
		refuse(at, "%s has the wrong number of arguments: write %s", name, ways)
	}
	names := []string{"field"}
	for _, f := range functions {
		names = append(names, f.name)
	}
	slices.Sort(names)
	advice := spec.Suggest(name, slices.Compact(names))
	for others, way := range instead {
		if slices.Contains(strings.Fields(others), strings.ToLower(strings.ReplaceAll(name, "_", ""))) {
			advice = way
		}
	}
	if op := wordOperator(name); op == "not" {
		advice = "write not (condition)"
	} else if op != "" {
		advice = "it is an operator, so write a " + op + " b"
	}
	refuse(at, "there is no function %s: %s", spec.Shorten(name), advice)
}
