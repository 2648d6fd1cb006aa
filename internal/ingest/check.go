package ingest

import (
	"context"
	"io"

	"github.com/jetjoin/jetjoin/internal/ingest/decode"
)

// check reads the regular files through before anything is sent. A file that was
// refused halfway would have its first half sent again once the setting is made.
func (m *Merger) check(ctx context.Context) error {
	m.report.progress.start("checking", unread(m.files, nil))
	defer m.report.progress.finish()
	return await(ctx, func() error {
		for _, f := range m.files {
			if !f.regular {
				continue
			}
			if err := decode.Check(f.name, io.TeeReader(f.fromStart(), m.report.progress), f.options); err != nil {
				return err
			}
		}
		return nil
	})
}
