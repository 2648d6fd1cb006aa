package jointest

import (
	"context"
	"fmt"
	"strings"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/pkg/feed"
)

// Publish publishes records to a source, and returns once they are stored. Each record is a JSON
// object, or a body in the source's format. source may also name a table without a bucket, and the
// records are then the table's changes.
func (f *Fleet) Publish(ctx context.Context, source string, records ...string) error {
	if _, err := f.publishable(source); err != nil {
		return err
	}
	batch := make([]feed.Record, len(records))
	for i, data := range records {
		batch[i] = feed.Record{Source: source, Data: []byte(data)}
	}
	return f.feeder.Publish(ctx, batch...)
}

// PublishMsg is Publish for one message with its headers. It may have a subject too,
// if the source has a from that matches it.
func (f *Fleet) PublishMsg(ctx context.Context, source string, msg *nats.Msg) error {
	switch input, err := f.publishable(source); {
	case err != nil:
		return err
	case msg == nil:
		return fmt.Errorf("the message for %s is nil", source)
	case msg.Subject == "":
		return f.feeder.Publish(ctx, feed.Record{Source: source, Data: msg.Data, Header: msg.Header})
	case input.From.Subject == "":
		return fmt.Errorf("%s has no from, so its subjects are the join's own: leave the subject empty", source)
	case !server.IsValidPublishSubject(msg.Subject) || !server.SubjectMatchesFilter(msg.Subject, input.From.Subject):
		return fmt.Errorf("%s reads %s, and %q is not one of those subjects", source, input.From.Subject, msg.Subject)
	}
	_, err := f.JetStream.PublishMsg(ctx, msg)
	return err
}

// PublishRemoval publishes a removal to a table that reads a view, as the view would. key has the parts of
// the view's key.
func (f *Fleet) PublishRemoval(ctx context.Context, table string, key ...string) error {
	if input, err := f.publishable(table); err == nil && len(key) != len(input.Key) {
		return fmt.Errorf("the key of %s has %d parts, and the removal has %d", table, len(input.Key), len(key))
	}
	return f.PublishMsg(ctx, table, &nats.Msg{Header: nats.Header{names.KeyHeader: {names.KeyText(key)}, names.RemovedHeader: {"true"}}})
}

func (f *Fleet) publishable(name string) (*spec.Source, error) {
	switch input := spec.InputIndex(f.spec, name); {
	case input < 0:
		return nil, fmt.Errorf("join %q has no source %q: its sources are %s", f.spec.Name, name, strings.Join(spec.InputNames(f.spec), ", "))
	case bucketOf(f.spec, input) != "":
		return nil, fmt.Errorf("table %s follows a bucket: use Put and Delete", name)
	default:
		return spec.Input(f.spec, input), nil
	}
}

// Put sets a key in the bucket that a table follows. Any other table is changed by Publish.
func (f *Fleet) Put(ctx context.Context, table, key, value string) error {
	bucket, err := f.bucket(ctx, table)
	if err == nil {
		_, err = bucket.PutString(ctx, key, value)
	}
	return err
}

// Delete deletes a key from the bucket that a table follows. To delete from any other table,
// publish a change for which the table's delete_when is true, or a Debezium delete. In JSON or
// text, an empty body with the key in the subject or a header also deletes.
func (f *Fleet) Delete(ctx context.Context, table, key string) error {
	bucket, err := f.bucket(ctx, table)
	if err != nil {
		return err
	}
	return bucket.Delete(ctx, key)
}

func (f *Fleet) bucket(ctx context.Context, table string) (jetstream.KeyValue, error) {
	name := bucketOf(f.spec, spec.InputIndex(f.spec, table))
	if name == "" {
		return nil, fmt.Errorf("join %q has no table %q that follows a bucket: for any other table, use Publish", f.spec.Name, table)
	}
	return f.JetStream.KeyValue(ctx, name)
}

// createBuckets creates the buckets that tables follow. The buckets keep old values, so that a row
// does not depend on how far behind the workers are.
func (f *Fleet) createBuckets(ctx context.Context) error {
	for _, t := range f.spec.Tables {
		if t.Bucket == "" {
			continue
		}
		if _, err := f.JetStream.CreateKeyValue(ctx, jetstream.KeyValueConfig{Bucket: t.Bucket, History: jetstream.KeyValueMaxHistory}); err != nil {
			return fmt.Errorf("table %s: %w", t.Name, err)
		}
	}
	return nil
}

func bucketOf(join *spec.Spec, input int) string {
	if t := spec.TableOf(join, input); t != nil {
		return t.Bucket
	}
	return ""
}
