package replay

import (
	"io"

	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/spill"
	"github.com/jetjoin/jetjoin/internal/spill/disk"
)

// Capture is a snapshot that is yet to be stored. The player must stand still until it is released or detached.
type Capture struct {
	mark.Snapshot
	Files *spill.Capture

	at       *mark.Mark
	player   *Player
	detached *disk.File
}

// Capture begins a snapshot of a player that stands between two entries. at is the mark of that moment.
// The caller must call Release.
func (p *Player) Capture(name string, at *mark.Mark) (*Capture, error) {
	files, err := p.Cold.Capture(func(n int) string { return names.File(name, n) })
	if err != nil {
		return nil, p.Explain(err)
	}
	return &Capture{Snapshot: mark.Snapshot{Name: name, Seq: at.Seq}, Files: files, at: at, player: p}, nil
}

// Detach copies the hot part to the disk, so that the player may go on while another goroutine stores the
// snapshot. If Detach fails, the capture is as it was.
func (c *Capture) Detach() (err error) {
	c.detached, err = c.player.Cold.Scratch(c.Write)
	return err
}

// Write writes the snapshot, which lists the files and does not contain them.
func (c *Capture) Write(w io.Writer) error {
	if c.detached != nil {
		_, err := c.detached.WriteTo(w)
		return err
	}
	if err := writeHead(w, c.at, c.Files.Listing); err != nil {
		return err
	}
	if err := c.player.Operator.Snapshot(w); err != nil {
		return err
	}
	return c.player.Err()
}

// Release ends the capture, on the player's goroutine. stored says that the snapshot and its files are in the
// object store. The caller must then commit the snapshot, or else take no other of this player.
func (c *Capture) Release(stored bool) {
	if c.Files.Release(stored); c.detached != nil {
		c.detached.Release()
	}
}
