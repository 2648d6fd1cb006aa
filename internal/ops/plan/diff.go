package plan

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/store/provision"
)

// setting is one value of a spec, as a join file would write it.
type setting struct{ name, text string }

// uncompared are the settings that differences skips: the ones that are compared with the
// streams and shards themselves, and the ones that each source repeats.
var uncompared = []string{provision.SettingReplicas, provision.SettingMaxBytes, provision.SettingMaxAge, "key", "key_inferred", settingShards}

// differences returns the settings in which a file differs from the running file, with
// the refused changes first. It goes by the stored form, so it misses no new setting.
func differences(running, file *spec.Spec) (changes []Change) {
	for _, r := range spec.Refusals(running, file) {
		changes = append(changes, Change{Setting: r.Setting, From: r.Was, To: r.Now, By: ByNothing, Refused: "it is fixed with the join: restore it, or pick a new name"})
	}
	now := flatten("", reflect.ValueOf(*file))
	for _, was := range flatten("", reflect.ValueOf(*running)) {
		i := slices.IndexFunc(now, func(s setting) bool { return s.name == was.name })
		listed := slices.ContainsFunc(changes, func(c Change) bool { return c.Setting == was.name })
		if i >= 0 && now[i].text != was.text && !listed && !slices.Contains(uncompared, was.name) && !strings.HasSuffix(was.name, ".proto.file") {
			changes = append(changes, Change{Setting: was.name, From: cmp.Or(was.text, "none"), To: cmp.Or(now[i].text, "none"), By: ByRollout})
		}
	}
	return changes
}

func flatten(name string, v reflect.Value) (settings []setting) {
	under := func(part string) string { return strings.Trim(name+"."+part, ".") }
	switch v.Interface().(type) {
	case spec.Window: // the rest of it is fixed
		return flatten(under("updates"), v.FieldByName("Updates"))
	case []spec.Source, []spec.Table:
		for _, input := range v.Seq2() {
			settings = append(settings, flatten(under(input.FieldByName("Name").String()), input)...)
		}
		return settings
	}
	if name == "output.pack" && v.IsZero() { // which a file cannot say
		return []setting{{name, ""}}
	}
	if v.Kind() != reflect.Struct {
		return []setting{{name, textOf(v)}}
	}
	for field, value := range v.Fields() {
		part, _, _ := strings.Cut(field.Tag.Get("json"), ",") // empty for an embedded struct
		settings = append(settings, flatten(under(part), value)...)
	}
	return settings
}

// textOf writes a setting's value as text. It returns "" for a value that a file would leave out.
func textOf(v reflect.Value) string {
	switch value := v.Interface().(type) {
	case time.Duration:
		return spec.DurationText(value)
	case int, bool:
		return fmt.Sprint(value)
	}
	if v.IsZero() || (v.Kind() == reflect.Slice || v.Kind() == reflect.Map) && v.Len() == 0 {
		return ""
	}
	switch value := v.Interface().(type) {
	case int64:
		return humanize.SI(float64(value), "B")
	case []byte:
		sum := sha256.Sum256(value)
		return fmt.Sprintf("sha256:%x", sum[:6])
	case []string:
		return "[" + strings.Join(value, ", ") + "]"
	case []spec.Computed:
		var entries []string
		for _, c := range value {
			entries = append(entries, c.Name+": "+c.Expression)
		}
		return "{" + strings.Join(entries, "; ") + "}"
	}
	return strings.TrimPrefix(fmt.Sprint(v.Interface()), "map")
}
