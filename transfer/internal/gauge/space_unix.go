//go:build unix

package gauge

import "golang.org/x/sys/unix"

// FreeSpace returns how many bytes this user may still store in dir.
func FreeSpace(dir string) (int64, error) {
	var volume unix.Statfs_t
	err := unix.Statfs(dir, &volume)
	return int64(volume.Bavail) * int64(volume.Bsize), err //nolint:unconvert // the types differ between systems
}
