package joinfile

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/dustin/go-humanize"
	"go.yaml.in/yaml/v3"

	"github.com/jetjoin/jetjoin/internal/parse/eventtime"
	"github.com/jetjoin/jetjoin/internal/spec"
)

const mostMonths = 120

var calendarLength = regexp.MustCompile(`^([0-9]{1,4})(w|mo)$`)

func window(to *spec.Window) setter {
	size := length(&to.Size, &to.Months, &to.Weekly)
	return either(size, mapping(settings{
		"size":    {size, "How long a window is: a duration, or weeks or months, as in 1w and 3mo."},
		"every":   {length(&to.Every, &to.EveryMonths, &to.Weekly), "How often a window starts, if more often than size. Windows then overlap."},
		"zone":    {scalar(&to.Zone), "The time zone by whose calendar windows start and end, such as Europe/Paris. By default, UTC."},
		"gap":     {duration(&to.Gap, time.Millisecond), "In place of size: the silence that ends a session."},
		"updates": {duration(&to.Updates, time.Millisecond), "How often an open window that changes gives a row. A late record then revises its window, for as long as keep."},
	}))
}

// length is [duration] with weeks and months.
func length(to *time.Duration, months *int, weekly *bool) setter {
	form := shape{Type: []string{"string"}, Pattern: `^([0-9]+(w|mo)|([0-9.]+(ns|us|µs|μs|ms|s|m|h|d))+)$`}
	return parsed(form, func(text string) string {
		var err error
		if parts := calendarLength.FindStringSubmatch(text); parts == nil {
			*to, err = spec.ParseDuration(text)
		} else if n, _ := strconv.Atoi(parts[1]); parts[2] == "mo" {
			*months = n
		} else {
			*to, *weekly = time.Duration(n)*spec.Week, true
		}
		if err != nil || *to > spec.MaxDuration || *months > mostMonths || *months == 0 && *to < time.Millisecond {
			return "use a length with a unit, such as 30s, 5m, 1h, 1d, 1w or 1mo, from 1ms to ten years"
		}
		return ""
	})
}

// keyList is [list] that also takes [], for which it stores nothing.
func keyList(to *[]string) setter {
	fields := list(to)
	fields.shape.MinItems = 0
	return setter{fields.shape, func(v value) *spec.Error {
		if v.Kind == yaml.SequenceNode && len(v.Content) == 0 {
			return nil
		}
		return fields.set(v)
	}}
}

// completeWindows checks the setting window and what it rules out, and finds the key of a join with windows.
func (s draft) completeWindows(set *layout) *spec.Error {
	emptyKey := set.has("key") && s.Key == nil
	if spec.FormOf(s.Spec) != spec.FormWindow && !set.has("window") {
		if emptyKey {
			return spec.Mistake("key", "key is empty, which only a join with window allows: fill it in, or leave it out")
		}
		return nil
	}
	if len(s.Sources) == 0 {
		return spec.Mistake("window", "window groups the records of sources, and this file has none: add a source, or for a view remove window")
	}
	replaced := []string{"match", "timeout", "retries", "duplicates"}
	for _, source := range s.Sources {
		path := "sources." + source.Name
		replaced = append(replaced, path+".before", path+".after", path+".pick")
	}
	if i := slices.IndexFunc(replaced, set.has); i >= 0 {
		return spec.Mistake(replaced[i], replaced[i]+" does not apply beside window, which gives one row for each key and window: remove one of the two")
	}
	if bad := checkWindow(&s.Window); bad != nil {
		return bad
	}
	if s.Match != spec.MatchOne || spec.Picks(s.Spec) {
		return spec.Mistake("window", "a join with window has neither match nor pick: leave them as join.Parse gives them")
	}
	keyless := func(source spec.Source) bool { return source.Key == nil }
	switch {
	case emptyKey && len(s.Tables) > 0:
		return spec.Mistake("key", "a window's tables are looked up by the key's fields, and this key has none: name them, or look the tables up in a join before this one")
	case s.Key == nil && !emptyKey && !set.built && len(s.Sources) > 1 && slices.ContainsFunc(s.Sources, keyless):
		if s.Key, s.KeyInferred = s.sharedFields(), true; len(s.Key) == 0 {
			return spec.Mistake("sources", `the sources share no field, so there is no key to group by: add "key: FIELD", or "key: []" for one group of all records`)
		}
	}
	return nil
}

func checkWindow(w *spec.Window) *spec.Error {
	const longest = spec.MaxDuration
	if bad := cmp.Or(
		within("window.size", w.Size, 0, longest), within("window.every", w.Every, 0, longest), within("window.gap", w.Gap, 0, longest),
		within("window.size", w.Months, 0, mostMonths), within("window.every", w.EveryMonths, 0, mostMonths), within("window.updates", w.Updates, 0, longest),
	); bad != nil {
		return bad
	}
	size, every := spec.LengthText(w.Size, w.Months, w.Weekly), spec.LengthText(w.Every, w.EveryMonths, w.Weekly)
	sized := w.Size > 0 || w.Months > 0
	switch _, unknownZone := eventtime.LoadZone(w.Zone); {
	case !sized && w.Gap == 0:
		return spec.Mistake("window", `window needs a size, as in "window: 1h", or for sessions a gap, as in "window: {gap: 5m}"`)
	case sized && w.Gap > 0, w.Size > 0 && w.Months > 0:
		return spec.Mistake("window", "a window has one size, or else it is a session, which ends after a gap: keep one of them")
	case w.Gap > 0 && w.Updates > 0:
		return spec.Mistake("window.updates", "sessions have no updates, since a session's start and end change as it grows: remove updates, or use size")
	case w.Gap > 0 && *w != spec.Window{Gap: w.Gap}:
		return spec.Mistake("window", "a session starts with its first record, so every and zone do not apply: remove them, or use size")
	case w.Months > 0 && w.Every > 0, w.Months == 0 && w.EveryMonths > 0:
		return spec.Mistake("window.every", fmt.Sprintf("size is %s and every is %s, but months differ in length: give both in months, or neither, as in 30d", size, every))
	case w.Every > w.Size || w.EveryMonths > w.Months:
		return spec.Mistake("window.every", fmt.Sprintf("every is %s, which is more than the size of %s, so some records would be in no window: make it %[2]s or less", every, size))
	case spec.WindowsOfRecord(*w) > spec.MostWindows:
		return spec.Mistake("window.every", fmt.Sprintf("a window of %s every %s would put one record in %s rows, and the limit is 1,000: raise every to %s or more, or use updates",
			size, every, humanize.Comma(spec.WindowsOfRecord(*w)), spec.DurationText((w.Size+spec.MostWindows-1)/spec.MostWindows)))
	case unknownZone != nil:
		return spec.Mistake("window.zone", fmt.Sprintf("zone %q %v", spec.Shorten(w.Zone), unknownZone))
	}
	if w.Every == w.Size && w.EveryMonths == w.Months { // writing out the default must give the same settings as leaving it out
		w.Every, w.EveryMonths = 0, 0
	}
	return nil
}
