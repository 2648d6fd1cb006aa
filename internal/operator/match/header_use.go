package match

// ReadsHeader reports whether the join file names a header of Members[i].
func (o *outcome) ReadsHeader(i int, name string) bool {
	return o.core.reader.ReadsHeader(o.Members[i].Source, name)
}
