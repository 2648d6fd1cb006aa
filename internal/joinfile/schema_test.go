package joinfile_test

import (
	"bytes"
	"encoding/json"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"

	"github.com/jetjoin/jetjoin/internal/joinfile"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// validator compiles the schema, which holds it against JSON Schema's own.
func validator(t *testing.T) func(file string) error {
	text, err := joinfile.Schema()
	check(t, err)
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	check(t, err)
	compiler := jsonschema.NewCompiler()
	check(t, compiler.AddResource("join.json", document))
	schema, err := compiler.Compile("join.json")
	check(t, err)
	return func(file string) error {
		var settings any
		check(t, yaml.Unmarshal([]byte(file), &settings))
		asJSON, err := json.Marshal(settings)
		check(t, err)
		instance, err := jsonschema.UnmarshalJSON(bytes.NewReader(asJSON))
		check(t, err)
		return schema.Validate(instance)
	}
}

func TestEveryShippedJoinFileFitsTheSchema(t *testing.T) {
	t.Parallel()
	validate := validator(t)
	yamlBlock, hasSources := regexp.MustCompile("(?s)```yaml\n(.*?)```"), regexp.MustCompile(`(?m)^sources:`)
	for _, top := range []string{"README.md", "docs", "examples", "k8s"} {
		found := 0
		check(t, filepath.WalkDir("../../"+top, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			text, err := os.ReadFile(path)
			var files []string
			switch filepath.Ext(path) {
			case ".yaml", ".yml":
				files = append(files, string(text))
			case ".md":
				for _, block := range yamlBlock.FindAllStringSubmatch(string(text), -1) {
					files = append(files, block[1])
				}
			}
			for _, file := range files {
				if !hasSources.MatchString(file) {
					continue
				}
				if found++; !strings.Contains("\n"+file, "\nname:") {
					file = "name: excerpt\n" + file
				}
				if err := validate(file); err != nil {
					t.Errorf("%s: %v\n%s", path, err, file)
				}
			}
			return err
		}))
		if found == 0 {
			t.Errorf("%s has no join file", top)
		}
	}
}

func TestTheSchemaAndTheParserAgree(t *testing.T) {
	t.Parallel()
	const (
		second = toSources + "  a:\n  b: "
		routed = toSources + "  a: {from: a}\n  b: "
		table  = toSources + "  a: {from: a}\ntables:\n  t: "
	)
	validate := validator(t)
	for file, valid := range map[string]bool{
		"{name: 7, key: 1, sources: {a: , b: {}}, tables: , output: }": true,
		"{key: id, sources: {a: , b: }}":                               false,
		"{name: my_join, key: id, sources: {a: , b: }}":                false,
		"name: x": false,

		sound + "keep: 0":              true,
		sound + "keep: 1.5d12h30m":     true,
		sound + "keep: 30":             false,
		sound + "keep: 1 week":         false,
		sound + "keep: -1h":            false,
		sound + "output: {max_age: 0}": false,
		sound + "output: {pak: 2}":     false,
		sound + "max_waiting: 1.5 GiB": true,
		sound + "max_waiting: 4096":    true,
		sound + "max_waiting: 1,5GB":   false,
		sound + "max_bytes: 4096":      false,
		sound + "shards: 1024":         true,
		sound + "shards: 1025":         false,
		sound + "shards: 1.5":          false,
		sound + "match: inner":         false,
		sound + "select: price":        true,
		sound + "select: []":           false,
		sound + "select: [a: price]":   false,
		sound + "where: true":          true,
		sound + "where: [x]":           false,
		sound + "compute: {n: 1}":      true,
		sound + "compute: a.price":     false,
		sound + "optional: true":       false,

		second + `{nulls: [NA, null, -1], types: {n: number}, decimal: ","}`: true,
		second + "{types: {n: date}}":                                        false,
		second + "{optional: maybe}":                                         false,
		second + "{dedupe: x}":                                               true,
		second + "{dedupe: [x, z]}":                                          true,
		second + "{dedupe: {by: x, within: 1m}}":                             true,
		second + "{dedupe: {within: 1m}}":                                    false,
		second + "{wait: 1s}":                                                false,

		routed + "{from: {subject: b, start: 2024-03-04T10:00:00Z}, format: json}":     true,
		routed + "{from: {join: other}, each: items as item}":                          true,
		routed + "{from: b, each: items}":                                              false,
		routed + "{from: [b]}":                                                         false,
		routed + "{from: b, format: protobuf, proto: {file: b.proto, message: app.B}}": true,
		routed + "{from: b, format: protobuf, proto: {file: b.proto}}":                 false,

		table + "{bucket: T, by: a:id, wait: 0, expire: 1d, max_held: 2GB}": true,
		table + "{bucket: T}":             false,
		table + "{bucket: T.1, by: a:id}": false,
		table + "{from: t, key: x, by: a:id, each: [xs as ys, ys as x at i]}": true,
	} {
		_, parserSays := joinfile.Parse([]byte(file))
		if schemaSays := validate(file); (parserSays == nil) != valid || (schemaSays == nil) != valid {
			t.Errorf("%s\nis valid: %t; the parser says %v, and the schema %v", file, valid, parserSays, schemaSays)
		}
	}
}

// described is a part of the schema.
type described struct {
	Description string
	Default     json.RawMessage
	Properties  map[string]described
	Entries     json.RawMessage `json:"additionalProperties"`
}

func TestEverySettingIsDescribedWithItsTrueDefault(t *testing.T) {
	t.Parallel()
	text, err := joinfile.Schema()
	check(t, err)
	var file described
	check(t, json.Unmarshal(text, &file))
	defaults := map[string]string{}
	var walk func(path string, part described)
	walk = func(path string, part described) {
		for name, setting := range part.Properties {
			if defaults[path+name] = string(setting.Default); setting.Description == "" {
				t.Errorf("%s%s has no description", path, name)
			}
			walk(path+name+".", setting)
		}
		if entry := (described{}); json.Unmarshal(part.Entries, &entry) == nil {
			walk(path+"*.", entry)
		}
	}
	walk("", file)
	want := map[string]string{
		"match": `"one"`, "retries": "2", "keep": `"24h"`, "max_waiting": "", "max_bytes": "", "output.max_age": `"7d"`,
		"sources.*.optional": "false", "sources.*.format": `"json"`, "sources.*.before": "", "sources.*.from.start": `"all"`,
		"tables.*.wait": `"5s"`, "tables.*.unmatched": `"dead"`,
	}
	maps.DeleteFunc(defaults, func(path, _ string) bool { _, wanted := want[path]; return !wanted })
	if !maps.Equal(defaults, want) {
		t.Errorf("the defaults are %v, want %v", defaults, want)
	}
}
