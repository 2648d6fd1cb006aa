package store_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/jetjoin/jetjoin/internal/store"
	"github.com/jetjoin/jetjoin/internal/store/provision"
	"github.com/jetjoin/jetjoin/internal/testkit"
)

func TestTimeoutIsNotBlamedOnAnotherJoinsPermissions(t *testing.T) {
	t.Parallel()
	blamed := map[string]bool{
		"join.j.forbidden":                     true,
		"$JS.API.STREAM.LEADER.X.JOIN_j_IN_0":  true,
		"$JS.API.STREAM.LEADER.X.ORDERS":       true,
		"$KV.JOIN_j.forbidden":                 true,
		"join.j2.forbidden":                    false,
		"$JS.API.STREAM.LEADER.X.JOIN_j2_IN_0": false,
		"$JS.API.STREAM.LEADER.X.JOIN_j_2_OUT": false,
		"$KV.JOIN_other.forbidden":             false,
	}
	fx := testkit.Serve(t, func(o *server.Options) {
		denied := &server.SubjectPermission{Deny: []string{"*.*.forbidden", "$JS.API.STREAM.LEADER.>"}}
		o.NoAuthUser, o.Users = "u", []*server.User{{Username: "u", Permissions: &server.Permissions{Publish: denied}}}
	})
	js := fx.Connect()
	s, err := store.Open(t.Context(), js, testkit.Spec(t, "name: j\nkey: id\nshards: 1\nsources: {a: {}, b: {}}"), provision.Create)
	testkit.Must(t, err)
	for subject, want := range blamed {
		testkit.Must(t, errors.Join(js.Conn().Publish(subject, nil), js.Conn().Flush()))
		if last := js.Conn().LastError(); last == nil || !strings.Contains(last.Error(), subject) {
			t.Fatalf("%s was not refused: %v", subject, last)
		}
		if err := s.NATS.Explain(context.DeadlineExceeded); errors.Is(err, nats.ErrPermissionViolation) != want {
			t.Errorf("after %s was refused, a timeout is explained as: %v", subject, err)
		}
	}
}
