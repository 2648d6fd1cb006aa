package spec

import "slices"

// holdText writes a source's hold in a form that does not depend on the order of its fields.
//
// The setting is fixed. A field that it gained would be null in the records that are already stored.
// A field that it lost would be null for a worker with the earlier file, which may still own shards.
func holdText(source *Source) string {
	if len(source.Hold) == 0 {
		return ""
	}
	return list(slices.Compact(slices.Sorted(slices.Values(source.Hold))))
}
