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

	"github.com/jetjoin/jetjoin/internal/engine/spec"
	"github.com/jetjoin/jetjoin/internal/engine/text"
)

func scalar(to *string) setter {
	return func(v value) *spec.Error {
		if v.Kind != yaml.ScalarNode || v.Tag == "!!null" || v.Value == "" {
			return v.wrong("needs a single value")
		}
		*to = v.Value
		return nil
	}
}

// parsed makes a setter of a function that says what the text should have been.
func parsed(parse func(text string) (want string)) setter {
	return func(v value) *spec.Error {
		var text string
		if bad := scalar(&text)(v); bad != nil {
			return bad
		}
		if want := parse(text); want != "" {
			return v.wrong(fmt.Sprintf("is %q: %s", spec.Shorten(text), want))
		}
		return nil
	}
}

// list takes a list, or one value for a list of one.
func list(to *[]string) setter {
	return func(v value) *spec.Error {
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
	}
}

func columnNames(to *[]string) setter {
	return func(v value) *spec.Error {
		if bad := list(to)(v); bad != nil {
			return bad
		}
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
	}
}

func oneOf[Word ~string](to *Word, choices ...Word) setter {
	return parsed(func(text string) string {
		if *to = Word(text); slices.Contains(choices, *to) {
			return ""
		}
		words := make([]string, len(choices))
		for i, choice := range choices {
			words[i] = string(choice)
		}
		return spec.Suggest(text, words)
	})
}

func encodingName(to *string) setter {
	return parsed(func(name string) string {
		if _, err := text.Lookup(name); err != nil {
			return err.Error()
		}
		*to = name
		return ""
	})
}

func boolean(to *bool) setter {
	return func(v value) *spec.Error {
		if v.Tag == "!!null" || v.Decode(to) != nil {
			return v.wrong("must be true or false")
		}
		return nil
	}
}

func integer(to *int, least, most int) setter {
	return parsed(func(text string) string {
		n, err := strconv.Atoi(text)
		if err != nil || n < least || n > most {
			return fmt.Sprintf("use a whole number from %d to %d", least, most)
		}
		*to = n
		return ""
	})
}

func size(to *int64, least uint64) setter {
	return parsed(func(text string) string {
		n, err := humanize.ParseBytes(text)
		// The parser drops commas, and would take 1,5GB for 15GB.
		if err != nil || n < least || n > math.MaxInt64 || strings.Contains(text, ",") {
			return "use a size such as 256MB or 2GiB, of at least " + humanize.Bytes(least)
		}
		*to = int64(n)
		return ""
	})
}

func duration(to *time.Duration, least time.Duration) setter {
	return parsed(func(text string) string {
		d, err := spec.ParseDuration(text)
		if err != nil || d < least {
			return fmt.Sprintf("use a duration with a unit, such as 500ms, 30s, 5m, 1h30m or 7d, from %s to 3650d", least)
		}
		*to = d
		return ""
	})
}
