package shard

import (
	"maps"
	"slices"

	"github.com/jetjoin/jetjoin/internal/spec"
)

// Settings that keep more of a bucket, or keep it by other expressions, cannot start with the entries
// at hand. The owner asks in its mark for the bucket to be loaded again, and adopts them where that begins.

// outdated returns the tables whose entries in the operator will not do for the owner's settings.
func (o *owner) outdated() (tables []string) {
	for i := range o.Spec.Tables {
		if t := &o.Spec.Tables[i]; spec.Outdates(&o.player.Operator.Spec().Tables[i], t) {
			tables = append(tables, t.Name)
		}
	}
	return tables
}

// settingsFor returns the owner's settings, and true, if they can start at an entry that
// clears the given tables. If not, it asks for such an entry, and returns the earlier
// settings with the owner's max_held, so that a shard whose table is full can get there.
func (o *owner) settingsFor(cleared []string) (_ *spec.Spec, final bool) {
	tables := o.outdated()
	if !slices.ContainsFunc(tables, func(name string) bool { return !slices.Contains(cleared, name) }) {
		return o.Spec, true
	}
	wanted := map[string]uint32{}
	for _, name := range tables {
		wanted[name] = o.mark.Routed[name].Load + 1
	}
	if !maps.Equal(wanted, o.mark.Reloads) {
		o.Logger.Info("the shard keeps its earlier settings until the router loads these tables again", "tables", tables)
		o.mark.Reloads = wanted
		o.seal()
		o.pipeline.submit(part{}, o.markNow())
	}
	interim := *o.player.Operator.Spec()
	interim.Tables = slices.Clone(interim.Tables)
	for i := range interim.Tables {
		t, own := &interim.Tables[i], &o.Spec.Tables[i]
		if t.MaxHeld = own.MaxHeld; t.Bucket == "" {
			t.Filtered = own.Filtered // no load would bring back what is deleted meanwhile
		}
	}
	return &interim, false
}
