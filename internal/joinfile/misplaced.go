package joinfile

import (
	"maps"
	"slices"
	"strings"
)

// whereBelongs says where a misplaced setting should stand, given that the mapping at path does not
// have it. Mappings below path are preferred. It returns "" if no mapping has such a setting.
func whereBelongs(name string, here shape, path string) string {
	places := here.placesOf(name, path)
	if len(places) == 0 {
		places = fileShape().placesOf(name, "")
	}
	if len(places) == 0 {
		return ""
	}
	for i, place := range places {
		if places[i] = "under " + place; place == "" {
			places[i] = "at the top level"
		}
	}
	return "it belongs " + strings.Join(places, " or ")
}

// placesOf returns the paths of the mappings that have a setting, from this one down.
func (s shape) placesOf(name, path string) (places []string) {
	if _, has := s.Settings[name]; has {
		places = append(places, path)
	}
	for _, inner := range slices.Sorted(maps.Keys(s.Settings)) {
		places = append(places, s.Settings[inner].placesOf(name, strings.TrimPrefix(path+"."+inner, "."))...)
	}
	if s.Entries != nil {
		places = append(places, s.Entries.placesOf(name, path+".NAME")...)
	}
	return places
}
