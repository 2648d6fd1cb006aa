package disk

import "github.com/cockroachdb/pebble/v2/vfs"

// Check returns an [*Error] unless a file can be made. It makes the parent if that is missing.
func (d *Dir) Check() error {
	file, err := d.create()
	if err == nil {
		d.remove(file)
	}
	return err
}

// Free is how many more bytes the file system has room for.
func (d *Dir) Free() (uint64, error) {
	usage, err := vfs.Default.GetDiskUsage(d.parent)
	return usage.AvailBytes, err
}
