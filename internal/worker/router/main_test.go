package router_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/pkg/subjects"
)

// file is a join of the subjects a.x and b.x, in the streams A and B.
func file(settings ...string) string {
	return "name: j\nkey: id\nselect: [id]\nretries: 0\n" +
		"sources: {a: {from: {subject: a.x, stream: A}}, b: {from: {subject: b.x, stream: B}}}\n" + strings.Join(settings, "\n")
}

// serve starts a server with the given streams, and plain ones for A and B if those are left out.
func serve(t *testing.T, configs ...jetstream.StreamConfig) *testkit.Fixture {
	t.Helper()
	fx := testkit.Serve(t, nil)
	for _, name := range []string{"A", "B"} {
		if !slices.ContainsFunc(configs, func(c jetstream.StreamConfig) bool { return c.Name == name }) {
			configs = append(configs, jetstream.StreamConfig{Name: name, Subjects: []string{strings.ToLower(name) + ".x"}})
		}
	}
	for _, config := range configs {
		create(t, fx, config)
	}
	return fx
}

func create(t *testing.T, fx *testkit.Fixture, config jetstream.StreamConfig) {
	t.Helper()
	_, err := fx.JS.CreateStream(t.Context(), config)
	testkit.Must(t, err)
}

func stream(t *testing.T, fx *testkit.Fixture, name string) jetstream.Stream {
	t.Helper()
	s, err := fx.JS.Stream(t.Context(), name)
	testkit.Must(t, err)
	return s
}

func lastSeq(t *testing.T, fx *testkit.Fixture, name string) uint64 {
	t.Helper()
	return stream(t, fx, name).CachedInfo().State.LastSeq
}

func produce(t *testing.T, fx *testkit.Fixture, subject string, ids ...int) {
	t.Helper()
	for _, id := range ids {
		_, err := fx.JS.Publish(t.Context(), subject, fmt.Appendf(nil, `{"id":%d}`, id))
		testkit.Must(t, err)
	}
}

// keysOf returns n keys that belong to one shard of two.
func keysOf(shard, n int) (keys []int) {
	for key := 0; len(keys) < n; key++ {
		if subjects.Shard(2, strconv.Itoa(key)) == shard {
			keys = append(keys, key)
		}
	}
	return keys
}

// awaitRequests returns once the server has answered n more API requests, which is
// how a test lets a router that must do nothing have its turns.
func awaitRequests(t *testing.T, fx *testkit.Fixture, n uint64) {
	t.Helper()
	total := func() uint64 {
		info, err := fx.Server.Jsz(nil)
		testkit.Must(t, err)
		return info.API.Total
	}
	goal := total() + n
	testkit.Eventually(t, "the router has had its turns", func() bool { return total() >= goal })
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func mentions(t *testing.T, text, phrase string) {
	t.Helper()
	if !strings.Contains(text, phrase) {
		t.Errorf("no %q in:\n%s", phrase, text)
	}
}

func TestMain(m *testing.M) {
	testkit.MostlyWaiting()
	m.Run()
}
