package ingest

import (
	"io"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"

	"github.com/jetjoin/jetjoin/internal/term"
)

// progress is a bar of the bytes read. It is nil, and does nothing, unless
// there is a terminal to show it and every file has a size.
type progress progressbar.ProgressBar

func newProgress(w io.Writer, files []File) *progress {
	var total int64
	for _, f := range files {
		info, err := os.Stat(f.Path)
		if f.Path == Stdin || err != nil || !info.Mode().IsRegular() {
			return nil
		}
		total += info.Size()
	}
	if !term.IsTerminal(w) || total < 1<<20 {
		return nil
	}
	return (*progress)(progressbar.NewOptions64(total,
		progressbar.OptionSetWriter(w), progressbar.OptionSetDescription("reading"), progressbar.OptionShowBytes(true),
		progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish()))
}

func (p *progress) watch(r io.Reader) io.Reader {
	if p == nil {
		return r
	}
	return io.TeeReader(r, p)
}

// Write counts bytes. A bar that cannot be drawn, or a file that has grown past
// its end, is no reason to stop reading.
func (p *progress) Write(read []byte) (int, error) {
	_ = (*progressbar.ProgressBar)(p).Add(len(read))
	return len(read), nil
}

func (p *progress) clear() {
	if p != nil {
		_ = (*progressbar.ProgressBar)(p).Clear()
	}
}

func (p *progress) finish() {
	if p != nil {
		_ = (*progressbar.ProgressBar)(p).Finish()
	}
}
