// Package catalog finds the joins on a server. Its [Join] is what every other part of the store is made from.
package catalog

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/format/bucket"
	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/store/joinbucket"
)

// Join is one join on a server: what each part of the store needs to find its streams.
type Join struct {
	NATS   *natsx.Client
	Bucket *joinbucket.Bucket
	Spec   *spec.Spec
	// Origins say which streams the inputs are read from: see [Join.StreamsRead]. A join without from has none.
	Origins []bucket.Origin
	// Growths and Spec.Shards are as they were stored when the join was opened. FileShards is what its file says.
	Growths    []names.Growth
	FileShards int
	// Replicas is how many copies the output stream had when the join was opened for work.
	Replicas int
	// Working says that the join has been opened for work. From then on it asks only about
	// its own streams and those of its Origins.
	Working bool
}

// New checks that the server can hold a join, and looks at nothing that is stored.
// The clock is nil except in tests.
func New(ctx context.Context, js jetstream.JetStream, join *spec.Spec, clock *natsx.Clock) (*Join, error) {
	j := &Join{Spec: join}
	options := j.options()
	options.Clock = clock
	j.NATS = natsx.NewClient(js, options)
	j.Bucket = joinbucket.New(j.NATS, join.Name)
	return j, j.NATS.CheckServer(ctx)
}

// Sibling returns a Join for the given settings on the same connection as j. It has its own client, and has
// read nothing from the server yet.
func (j *Join) Sibling(join *spec.Spec) *Join {
	sibling := &Join{Spec: join}
	sibling.NATS = j.NATS.With(sibling.options())
	sibling.Bucket = joinbucket.New(sibling.NATS, join.Name)
	return sibling
}

func (j *Join) options() natsx.Options {
	// A join's bucket keeps the true time, or its leases would end at each jump of a test's clock.
	return natsx.Options{KeepsTrueTime: isBucket, IsSmall: j.isSmall, IsForeign: j.isForeign, IsOwn: isOwn, Consumers: j.Topology().Count()}
}

func isBucket(stream string) bool {
	_, is := names.JoinOf(stream)
	return is
}

// isSmall reports whether a subject is that of a mark, of a snapshot's description, of a file's
// chunk or of a key in any join's bucket.
func (j *Join) isSmall(stream, subject string) bool {
	under := func(filter string) bool { return strings.HasPrefix(subject, strings.TrimSuffix(filter, ">")) }
	return isBucket(stream) || under(names.Marks(j.Spec.Name)) || under(names.ObjectMetas(j.Spec.Name)) || under(names.AllFiles(j.Spec.Name))
}

// isForeign reports whether a subject belongs to a join that this join has nothing to do with.
func (j *Join) isForeign(subject string) bool {
	if !j.Working || !names.IsOfAJoin(subject) || names.IsOf(j.Spec.Name, subject) {
		return false
	}
	return !slices.ContainsFunc(j.Origins, func(o bucket.Origin) bool {
		upstream, chained := names.JoinOfOutput(o.Stream)
		return chained && names.IsOf(upstream, subject) || slices.Contains(strings.Split(subject, "."), o.Stream)
	})
}

// MaxMessage is the size limit of a message in the join's streams, headers included.
func (j *Join) MaxMessage() int {
	limit := j.NATS.MaxPayload()
	if j.Spec.MaxBytes > 0 {
		limit = min(limit, j.Spec.MaxBytes/2)
	}
	return int(limit)
}

// Redact takes the values of records out of an error of the connection: see [natsx.Redact].
func Redact(err error) error { return natsx.Redact(err, isOwn) }

var bucketHead = regexp.MustCompile(`^(.*?\.)?\$KV\.[^.]+`)

// isOwn reports whether jetjoin made up all of a subject, so that it holds no value of a record.
func isOwn(subject string) bool {
	first, _, _ := strings.Cut(subject, ".")
	return first == names.Root || first == "$O" || strings.Contains(bucketHead.FindString(subject), "$KV."+names.Bucket(""))
}

// Topology returns the join's shards.
func (j *Join) Topology() names.Topology { return spec.TopologyOf(j.Spec).After(j.Growths) }
