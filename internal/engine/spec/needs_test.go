package spec

import (
	"reflect"
	"slices"
	"strings"
	"testing"
)

// released are the settings of the first release. The list is closed.
var released = strings.Fields(`name sources key key_inferred select match timeout retries duplicates lateness idle
	max_waiting shards replicas max_bytes keep output output.max_age output.pack
	sources.name sources.fields sources.key sources.optional sources.unmatched sources.time sources.time_format
	sources.before sources.after sources.types sources.nulls sources.decimal
	sources.from sources.from.subject sources.from.stream sources.from.start sources.from.create`)

func settingsOf(t reflect.Type, under string) (paths []string) {
	for t.Kind() == reflect.Slice || t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if t.Kind() != reflect.Struct {
		return nil
	}
	for field := range t.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		paths = append(append(paths, under+name), settingsOf(field.Type, under+name+".")...)
	}
	return paths
}

func TestEverySettingDeclaresItsVersion(t *testing.T) {
	declared := slices.Clone(released)
	all := settingsOf(reflect.TypeFor[Spec](), "")
	for _, l := range later {
		declared = append(declared, l.setting)
		all = slices.DeleteFunc(all, func(setting string) bool { return strings.HasPrefix(setting, l.setting+".") })
	}
	for _, setting := range all {
		if !slices.Contains(declared, setting) {
			t.Errorf("%s is not in later: an older worker would join without it, silently", setting)
		}
	}
	for _, setting := range declared {
		if !slices.Contains(all, setting) {
			t.Errorf("%s is gone, and stored joins may have it", setting)
		}
	}
}
