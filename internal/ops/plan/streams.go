package plan

import (
	"context"
	"strings"

	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/store"
	"github.com/jetjoin/jetjoin/internal/store/source"
)

const streamsSetting = ".from.stream"

// changesStreams reports whether a change is of an input's from.stream, and is not refused so far.
func changesStreams(c Change) bool {
	return c.By == ByRollout && strings.HasSuffix(c.Setting, streamsSetting)
}

// checkStreams marks a change of from.stream as refused, if a worker would not start with the file's streams.
func checkStreams(ctx context.Context, s *store.Store, file *spec.Spec, c *Change) error {
	c.From, c.To = strings.ReplaceAll(c.From, " ", ", "), strings.ReplaceAll(c.To, " ", ", ")
	for input, in := range spec.Inputs(s.Spec) {
		if c.Setting != spec.InputPath(s.Spec, input)+streamsSetting {
			continue
		}
		if now := spec.Input(file, spec.InputIndex(file, in.Name)).From; now.Subject == in.From.Subject && now.Join == in.From.Join {
			return refuseFor(ctx, c, source.NewOrigins(s.Join).CheckNamed(ctx, input, now))
		}
	}
	return nil
}
