// Package faultyfs mounts, for tests on Linux, a FUSE file system with the faults of network and
// object stores. It keeps its files in an ordinary directory, and counts as a shared volume.
//
// The server runs in the test's process. If that crashes with a file open, `umount -f` lets it end.
package faultyfs

// Faults are those that a mount has from the start.
type Faults struct {
	IgnoreLocks   bool // every lock succeeds, as on Lustre with localflock seen from two hosts
	NoLinks       bool // symlink and link fail with EPERM, as on exFAT
	NoRenames     bool // rename fails with ENOSYS, as on Mountpoint for S3
	NoRenameFlags bool // RENAME_NOREPLACE fails with EINVAL, as on NFS
	SilentFsync   bool // only close reports a failed write
}
