package target

import (
	"context"
	"fmt"

	"github.com/jetjoin/jetjoin/internal/format/forwarding"
	"github.com/jetjoin/jetjoin/internal/store/catalog"
)

// ForFlag returns where rows go, ready for [Target.Send], when a command's flag has given the join its
// output.subject. It creates nothing, and its errors name the flag.
func ForFlag(ctx context.Context, join *catalog.Join, flag string) (*Target, error) {
	t, err := New(join, nil, forwarding.Rows, join.Spec.Output.Subject)
	if err != nil {
		return nil, err
	}
	t.setting = flag
	switch holders, err := t.holders(ctx); {
	case err != nil:
		return nil, err
	case len(holders) == 0:
		return nil, fmt.Errorf("no stream holds %s, which is %s: create a stream or a bucket for it first", t.Template.Filter(), flag)
	}
	_, err = t.Streams(ctx)
	return t, err
}
