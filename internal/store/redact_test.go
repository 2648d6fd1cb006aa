package store_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/jetjoin/jetjoin/internal/store/catalog"
)

func TestForbiddenSubjectIsShownOnlyAsFarAsItIsFixed(t *testing.T) {
	t.Parallel()
	for subject, want := range map[string]string{
		"join.j.out.0":                        `to "join.j.out.0"`,
		"$KV.JOIN_j.settings":                 `to "$KV.JOIN_j.settings"`,
		"$JS.API.INFO":                        `to "$JS.API.INFO"`,
		"store.js.STREAM.MSG.GET.ORDERS":      `to "store.js.STREAM.MSG.GET.ORDERS"`,
		`rows.ann"smith.eu`:                   `under "rows"`,
		"rows.JOIN_ann":                       `under "rows"`,
		"$KV.USERS.ann":                       `under "$KV.USERS"`,
		"$JS.hub.API.$KV.USERS.ann":           `under "$JS.hub.API.$KV.USERS"`,
		"$JS.API.CONSUMER.CREATE.T.c.row.ann": `under "$JS.API.CONSUMER.CREATE.T.c"`,
		"$JS.API.DIRECT.GET.T.row.ann":        `under "$JS.API.DIRECT.GET.T"`,
	} {
		err := catalog.Redact(fmt.Errorf("%w: Permissions Violation for Publish to %q", nats.ErrPermissionViolation, subject))
		if !errors.Is(err, nats.ErrPermissionViolation) || !strings.HasSuffix(err.Error(), want) {
			t.Errorf("%s: got %v, want a violation that ends in %s", subject, err, want)
		}
	}
}
