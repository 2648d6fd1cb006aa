package ingest

import (
	"context"
	"io"

	"github.com/jetjoin/jetjoin/internal/ingest/decode"
)

// check reads the regular files to their ends before anything is sent, to find ambiguities that
// need a setting. If a file were refused halfway through sending, the user's next run would send
// the first half again.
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
