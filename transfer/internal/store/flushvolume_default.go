//go:build unix && !linux

package store

import "golang.org/x/sys/unix"

// FlushVolume puts all of the file system that holds path on stable storage, and the others too.
func FlushVolume(string) error { return unix.Sync() }
