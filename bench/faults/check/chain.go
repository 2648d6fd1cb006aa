package check

// ByJoin parts the input of a chain: the first join has two sources, and the second the third.
func ByJoin(records []Record) (first, second []Record) {
	for _, r := range records {
		if r.Source < 2 {
			first = append(first, r)
		} else {
			second = append(second, r)
		}
	}
	return first, second
}

// CompareChain is [Join.Compare] for two joins by the same rules, where the second reads the
// first one's rows. It knows a row by its first record, and gets it at the time of its last.
// The input is in the order of its IDs.
func (j Join) CompareChain(input []Record, firstOutput, secondOutput []Outcome) (Differences, []string) {
	first, second := ByJoin(input)
	for i := range second {
		second[i].Source = 1
	}
	for _, row := range firstOutput {
		if row.Reason == "" && len(row.IDs) == 2 {
			a, b := input[row.IDs[0]], input[row.IDs[1]]
			second = append(second, Record{ID: a.ID, Key: row.Key, Time: max(a.Time, b.Time), Copies: 1})
		}
	}
	found, examples := j.Compare(first, firstOutput)
	more, moreExamples := j.Compare(second, secondOutput)
	found.Add(more)
	for _, example := range moreExamples {
		examples = append(examples, "in the second join, "+example)
	}
	return found, examples
}
