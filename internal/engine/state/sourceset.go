package state

// sourceSet is a set of sources, one bit each by their place in the Spec.
type sourceSet uint64

func only(source int) sourceSet { return 1 << source }

func (set sourceSet) has(source int) bool { return set&only(source) != 0 }

func (s *Spec) required() (set sourceSet) {
	for i := range s.Sources {
		if !s.Sources[i].Optional {
			set |= only(i)
		}
	}
	return set
}

// others returns every source but the given one.
func (s *Spec) others(source int) sourceSet { return (only(len(s.Sources)) - 1) &^ only(source) }

// standsAlone reports whether a record of the source makes a row by itself.
func (s *Spec) standsAlone(source int) bool { return s.required()&s.others(source) == 0 }

func (s *Spec) names(set sourceSet) (names []string) {
	for i := range s.Sources {
		if set.has(i) {
			names = append(names, s.Sources[i].Name)
		}
	}
	return names
}
