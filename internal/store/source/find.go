package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/format/bucket"
	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/natsx/pattern"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/store/catalog"
)

// ErrToCreate says that an input has no stream yet, and that from.create is to make one.
var ErrToCreate = errors.New("its stream does not exist yet, since from.create makes it with the join")

// Find returns an origin for each stream that an input is to be read from, as the streams are now.
// The oldest stream comes first, so that it keeps its cursor's name if the origins are ever found
// anew. Find changes nothing on the server.
func Find(ctx context.Context, join *catalog.Join, input int) (origins []bucket.Origin, _ error) {
	in := spec.Input(join.Spec, input)
	streams := spec.NamedStreams(in.From)
	if in.From.Join == "" && spec.KindOf(join.Spec, input) != spec.BucketInput {
		var err error
		if streams, err = findStreams(ctx, join, in.From); err != nil {
			return nil, err
		}
	}
	infos, err := inspect(ctx, join, streams, in.From.Subject)
	if err != nil {
		return nil, err
	}
	for i, info := range infos {
		origin, err := originOf(ctx, join, info, in.From, info.TimeStamp)
		if err != nil {
			return nil, err
		}
		if i > 0 {
			origin.Of = in.Name
		}
		origins = append(origins, origin)
	}
	return origins, nil
}

// NameInput puts the name of an input before an error of [Find].
func NameInput(join *spec.Spec, input int, err error) error {
	switch table := spec.TableOf(join, input); {
	case table == nil:
		return fmt.Errorf("source %s: %w", join.Sources[input].Name, err)
	case table.Bucket != "" && errors.Is(err, natsx.ErrNoStream):
		return fmt.Errorf("table %s: there is no KV bucket %s: correct the name, or create it with nats kv add %[2]s", table.Name, table.Bucket)
	default:
		return fmt.Errorf("table %s: %w", table.Name, err)
	}
}

// holders lists the streams that listen on some of a subject. A subject that starts with a wildcard also
// overlaps what buckets and joins store for themselves, which is nobody's input by accident.
func holders(ctx context.Context, join *catalog.Join, subject string) ([]string, error) {
	streams, err := join.NATS.StreamNames(ctx, jetstream.WithStreamListSubject(subject))
	return slices.DeleteFunc(streams, func(stream string) bool {
		owner, isOfJoin := names.JoinOfLogOrOutput(stream)
		if strings.HasPrefix(subject, "*") {
			return isOfJoin || strings.HasPrefix(stream, names.BucketStream("")) || strings.HasPrefix(stream, "OBJ_")
		}
		return isOfJoin && owner == join.Spec.Name
	}), err
}

func findStreams(ctx context.Context, join *catalog.Join, from spec.From) ([]string, error) {
	held, err := holders(ctx, join, from.Subject)
	named := spec.NamedStreams(from)
	switch {
	case err != nil:
		return nil, err
	case len(named) == 0 && len(held) > 0:
		return held, nil
	case len(named) == 0 && from.Create:
		return nil, ErrToCreate
	case len(named) == 0:
		return nil, fmt.Errorf(`no stream holds the subject %s: create one, add "create: true" under from, `+
			`or name with from.stream one that gets it by a mirror, a source or a transform`, from.Subject)
	}
	for _, name := range named {
		if slices.Contains(held, name) {
			continue
		}
		switch info, err := join.NATS.Stream(name).Info(ctx); {
		case err == nil && (info.Config.Mirror != nil || len(info.Config.Sources) > 0 || info.Config.SubjectTransform != nil):
			// It holds subjects that it does not listen on.
		case err == nil:
			if err := CheckStored(&info.Config, from.Subject); err != nil {
				return nil, err
			}
		case !errors.Is(err, jetstream.ErrStreamNotFound):
			return nil, err
		case from.Create && len(held) == 0:
			return nil, ErrToCreate
		default:
			return nil, errNoStream(name)
		}
	}
	return named, nil
}

func errNoStream(name string) error {
	return fmt.Errorf("there is no stream %s: correct from.stream, or leave it out to have it looked up", name)
}

// inspect checks that a subject can be read from some streams together, and returns them from the oldest on.
func inspect(ctx context.Context, join *catalog.Join, streams []string, subject string) (infos []*jetstream.StreamInfo, _ error) {
	for _, name := range streams {
		info, err := join.NATS.Stream(name).Info(ctx)
		if err != nil {
			return nil, err
		}
		if err := cmp.Or(CheckReadable(info), CheckStored(&info.Config, subject)); err != nil {
			return nil, err
		}
		infos = append(infos, info)
	}
	slices.SortStableFunc(infos, func(a, b *jetstream.StreamInfo) int { return a.Created.Compare(b.Created) })
	return infos, checkDistinct(infos, subject)
}

// checkDistinct refuses streams that hold the same messages of a subject, because one copies another or two copy the same.
func checkDistinct(infos []*jetstream.StreamInfo, subject string) error {
	type share struct{ holder, subject string }
	shares := map[string][]share{} // by the stream that first stored the messages
	for _, info := range infos {
		shares[info.Config.Name] = []share{{info.Config.Name, subject}}
	}
	for _, info := range infos {
		for _, link := range append([]*jetstream.StreamSource{info.Config.Mirror}, info.Config.Sources...) {
			if link == nil || link.External != nil {
				continue
			}
			for _, copied := range pattern.CopiedAs(link) {
				part, some := pattern.Intersect(copied, subject)
				if !some {
					continue
				}
				for _, other := range shares[link.Name] {
					if _, same := pattern.Intersect(part, other.subject); same && other.holder != info.Config.Name {
						return fmt.Errorf("the streams %s and %s both have the messages of %s that %s stores, so each record would be read twice: "+
							"list in from.stream the streams to read, without one of those two", other.holder, info.Config.Name, part, link.Name)
					}
				}
				shares[link.Name] = append(shares[link.Name], share{info.Config.Name, part})
			}
		}
	}
	return nil
}

// originOf returns where a join that was created at the given time begins to read a stream.
func originOf(ctx context.Context, join *catalog.Join, info *jetstream.StreamInfo, from spec.From, created time.Time) (bucket.Origin, error) {
	origin := bucket.Origin{Stream: info.Config.Name, Start: max(info.State.FirstSeq, 1), Last: info.State.LastSeq}
	if since, _ := from.StartTime(created); !since.IsZero() {
		first, err := join.NATS.Stream(origin.Stream).Since(ctx, since)
		if errors.Is(err, natsx.ErrNotFound) {
			first.Seq, err = origin.Last+1, nil
		}
		if err != nil {
			return bucket.Origin{}, err
		}
		origin.Start = first.Seq
	}
	if origin.Start > 1 && info.State.LastTime.After(time.Unix(0, 0)) {
		origin.Stamp = info.State.LastTime.UnixNano()
	}
	return origin, nil
}
