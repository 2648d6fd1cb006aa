package spec

// Inputs returns all that a join reads: its sources, then its tables. A place in
// this list is an input's number.
func Inputs(s *Spec) []*Source {
	inputs := make([]*Source, len(s.Sources)+len(s.Tables))
	for i := range inputs {
		inputs[i] = Input(s, i)
	}
	return inputs
}

// Input returns the source, or the table, with a number.
func Input(s *Spec, input int) *Source {
	if t := TableOf(s, input); t != nil {
		return &t.Source
	}
	return &s.Sources[input]
}

// TableOf returns the table that an input is, or nil.
func TableOf(s *Spec, input int) *Table {
	if input < len(s.Sources) {
		return nil
	}
	return &s.Tables[input-len(s.Sources)]
}

// InputIndex returns the number of the named source or table, or -1.
func InputIndex(s *Spec, name string) int {
	if i := s.SourceIndex(name); i >= 0 {
		return i
	}
	for i := range s.Tables {
		if s.Tables[i].Name == name {
			return len(s.Sources) + i
		}
	}
	return -1
}

// InputNames returns the names of [Inputs].
func InputNames(s *Spec) []string {
	names := s.SourceNames()
	for i := range s.Tables {
		names = append(names, s.Tables[i].Name)
	}
	return names
}

// InputPath returns the dotted path of an input's settings.
func InputPath(s *Spec, input int) string {
	if t := TableOf(s, input); t != nil {
		return "tables." + t.Name
	}
	return "sources." + s.Sources[input].Name
}

// InputKind says what an input is to its join.
type InputKind uint8

// The kinds of input.
const (
	// UnknownInput is the kind of the number -1, which stands for a name that the join lacks.
	UnknownInput InputKind = iota
	// SourceInput has records that wait for partners.
	SourceInput
	// TableInput has changes to a table that follows a subject, another join or a feeder.
	TableInput
	// BucketInput has changes to a table that follows a KV bucket.
	BucketInput
)

// IsTable reports whether such an input has changes to a table.
func (k InputKind) IsTable() bool { return k == TableInput || k == BucketInput }

// KindOf returns the kind of the input with a number.
func KindOf(s *Spec, input int) InputKind {
	switch table := TableOf(s, input); {
	case input < 0:
		return UnknownInput
	case table == nil:
		return SourceInput
	case table.Bucket == "":
		return TableInput
	}
	return BucketInput
}
