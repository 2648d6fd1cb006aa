package joinfile

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"go.yaml.in/yaml/v3"

	"github.com/jetjoin/jetjoin/internal/parse/text"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// scalar returns the setter of a single text value.
//
// For the setters in this file, the default that the schema shows is whatever the target holds when
// the setter is made.

func scalar(to *string) setter {
	return parsed(shape{Type: plain}, func(text string) string {
		*to = text
		return ""
	})
}

// parsed returns a setter that passes a single value to parse. parse returns "" on success, and
// otherwise says what the text should have been.
func parsed(form shape, parse func(text string) (want string)) setter {
	return setter{form, func(v value) *spec.Error {
		if v.Kind != yaml.ScalarNode || v.Tag == "!!null" || v.Value == "" {
			return v.wrong("needs a single value")
		}
		if want := parse(v.Value); want != "" {
			return v.wrong(fmt.Sprintf("is %q: %s", spec.Shorten(v.Value), want))
		}
		return nil
	}}
}

// list takes a list, or one value for a list of one.
func list(to *[]string) setter {
	form := shape{Type: append([]string{"array"}, plain...), Items: &shape{Type: plainOrNull}, MinItems: 1}
	return setter{form, func(v value) *spec.Error {
		items := v.Content
		if v.Kind != yaml.SequenceNode {
			items = []*yaml.Node{v.Node}
		}
		if len(items) == 0 || v.Tag == "!!null" && v.Value == "" {
			return v.wrong("is empty: fill it in, or leave it out")
		}
		for i, node := range items {
			item := v.child(strconv.Itoa(i), node, node.Line)
			if item.Kind != yaml.ScalarNode {
				v.Node = node
				return v.wrong(`takes a list of plain values: write source:field with no space after the colon`)
			}
			*to = append(*to, item.Value)
		}
		return nil
	}}
}

func columnNames(to *[]string) setter {
	return list(to).then(func(v value) *spec.Error {
		for i, name := range *to {
			switch {
			case strings.TrimSpace(name) == "":
				return v.wrong(fmt.Sprintf("has no name for column %d: name every column, used or not", i+1))
			case slices.Index(*to, name) < i:
				return v.wrong(fmt.Sprintf("has %q twice: give each column a name of its own", spec.Shorten(name)))
			case v.Kind == yaml.ScalarNode && strings.Contains(name, ","):
				return v.wrong(fmt.Sprintf("is one name: for several, write [%s]", spec.Shorten(name)))
			}
		}
		return nil
	})
}

func oneOf[Word ~string](to *Word, choices ...Word) setter {
	form := shape{Type: []string{"string"}}
	for _, choice := range choices {
		form.Enum = append(form.Enum, string(choice))
	}
	if *to != "" {
		form.Default = *to
	}
	return parsed(form, func(text string) string {
		if *to = Word(text); slices.Contains(choices, *to) {
			return ""
		}
		return spec.Suggest(text, form.Enum)
	})
}

func encodingName(to *string) setter {
	return parsed(shape{Type: plain}, func(name string) string {
		if _, err := text.Lookup(name); err != nil {
			return err.Error()
		}
		*to = name
		return ""
	})
}

func boolean(to *bool) setter {
	return setter{shape{Type: []string{"boolean"}, Default: *to}, func(v value) *spec.Error {
		if v.Tag == "!!null" || v.Decode(to) != nil {
			return v.wrong("must be true or false")
		}
		return nil
	}}
}

func integer(to *int, least, most int) setter {
	form := shape{Type: []string{"integer"}, Minimum: &least, Maximum: &most}
	if *to >= least {
		form.Default = *to
	}
	return parsed(form, func(text string) string {
		n, err := strconv.Atoi(text)
		if err != nil || n < least || n > most {
			return fmt.Sprintf("use a whole number from %d to %d", least, most)
		}
		*to = n
		return ""
	})
}

func size(to *int64, least uint64) setter {
	form := shape{Type: []string{"string", "number"}, Pattern: `^[0-9.]+ *([KMGTPEkmgtpe][Ii]?)?[Bb]?$`, Minimum: new(int(least))}
	if *to != 0 {
		form.Default = sizeText(*to)
	}
	return parsed(form, func(text string) string {
		n, err := humanize.ParseBytes(text)
		// The parser drops commas, and would take 1,5GB for 15GB.
		if err != nil || n < least || n > math.MaxInt64 || strings.Contains(text, ",") {
			return "use a size such as 256MB or 2GiB, of at least " + humanize.Bytes(least)
		}
		*to = int64(n)
		return ""
	})
}

func sizeText(bytes int64) string {
	return strings.ReplaceAll(humanize.SI(float64(bytes), "B"), " ", "")
}

func duration(to *time.Duration, least time.Duration) setter {
	form := shape{Type: []string{"string"}, Pattern: `^(0|([0-9.]+(ns|us|µs|μs|ms|s|m|h|d))+)$`}
	if least == 0 { // only zero needs no unit
		form.Type, form.Minimum, form.Maximum = append(form.Type, "integer"), new(0), new(0)
	}
	if *to != 0 {
		form.Default = spec.DurationText(*to)
	}
	return parsed(form, func(text string) string {
		d, err := spec.ParseDuration(text)
		if err != nil || d < least {
			return fmt.Sprintf("use a duration with a unit, such as 500ms, 30s, 5m, 1h30m or 7d, from %s to 3650d", least)
		}
		*to = d
		return ""
	})
}
