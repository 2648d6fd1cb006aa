package router_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/store"
	"github.com/jetjoin/jetjoin/internal/store/provision"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

type rename = jetstream.SubjectTransformConfig

func TestSubjectThatTheStreamNeverStoresIsRefused(t *testing.T) {
	t.Parallel()
	type config = jetstream.StreamConfig
	type link = jetstream.StreamSource
	own := func(source, destination string) config {
		return config{Subjects: []string{"a.>"}, SubjectTransform: &rename{Source: source, Destination: destination}}
	}
	renaming := &link{Name: "B", SubjectTransforms: []rename{{Source: "a.*", Destination: "eu.$1"}, {Source: "c.>"}}}
	fx := serve(t)
	for i, c := range []struct {
		stream        config
		subject, want string // want is empty if the subject is accepted
	}{
		{own("", "eu.>"), "a.x", "stores the subject a.x as eu.a.x"},
		{own("", "eu.>"), "eu.a.x", ""},
		{own("", "eu.>"), "eu.b.x", "does not hold the subject eu.b.x, but eu.a.>"},
		{own("a.*.*", "z.{{wildcard(2)}}.{{ partition(3,1) }}"), "a.*.y", "as z.y.*"},
		{own("a.*.*", "z.{{wildcard(2)}}.{{ partition(3,1) }}"), "a.x", ""},
		{own("a.*", "z.{{split(1,-)}}"), "z.p.q", ""},
		{own("a.x", "a.y"), "a.x", "as a.y"},
		{own("a.x", "a.y"), "a.*", ""},
		{config{Mirror: &link{Name: "B"}}, "a.x", ""},
		{config{Mirror: &link{Name: "B", FilterSubject: "b.*"}}, "a.x", "does not hold the subject a.x, but b.*"},
		{config{Mirror: renaming}, "a.x", "as eu.x"},
		{config{Mirror: renaming}, "c.x", ""},
		{config{Sources: []*link{renaming}}, "d.x", "but c.>, eu.*"},
		{config{Sources: []*link{renaming}, SubjectTransform: &rename{Destination: "all.>"}}, "a.x", "as all.eu.x"},
	} {
		testkit.Must(t, fx.JS.DeleteStream(t.Context(), "A"))
		c.stream.Name = "A"
		create(t, fx, c.stream)
		text := strings.NewReplacer("a.x", `"`+c.subject+`"`, "name: j", fmt.Sprint("name: j", i)).Replace(file("shards: 1"))
		_, err := store.Open(t.Context(), fx.JS, testkit.Spec(t, text), provision.Create)
		if (err == nil) != (c.want == "") || !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("case %d, %s: got %v, want %q", i, c.subject, err, c.want)
		}
	}
}

func TestTransformThatIsAddedLaterIsReported(t *testing.T) {
	t.Parallel()
	fx := serve(t).Create(file("shards: 1", "timeout: 1h"))
	produce(t, fx, "a.x", 1)
	config := stream(t, fx, "A").CachedInfo().Config
	config.SubjectTransform = &rename{Destination: "eu.>"}
	_, err := fx.JS.UpdateStream(t.Context(), config)
	testkit.Must(t, err)

	fx.Work(worker.Options{})
	mentions(t, fx.AwaitIn(1).Text(), "stores the subject a.x as eu.a.x")
	mentions(t, fx.Log.String(), "stores the subject a.x as eu.a.x")
}
