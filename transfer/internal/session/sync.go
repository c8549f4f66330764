package session

// SyncOptions configure Sync.
type SyncOptions struct {
	// SendOptions select and code the entries, whichever host has the source. Their Options and Base
	// are this host's, and Far has the other's. Stream, As, Slide, Deidentify and To do not apply.
	SendOptions
	// Verify compares every file by content. Otherwise one of equal size and modification time is not read.
	Verify bool `ssh:"Verify"`
	// Delete removes what the source lacks and is not excluded, once everything else has arrived.
	Delete bool `ssh:"Delete"`
	// MaxDelete, if set, refuses a sync that would delete more entries. Without it, an empty source is refused.
	MaxDelete *int64 `ssh:"MaxDelete"`
	// Atomic makes the new tree appear whole or not at all.
	Atomic bool `ssh:"Atomic"`
	// Shard, as I/N or auto, copies only one of N shares of the files. Other processes may copy the others meanwhile.
	Shard  string `ssh:"Shard"`
	Owners bool   `ssh:"Owners"` // keep owners and groups
	Xattrs bool   `ssh:"Xattrs"` // keep extended attributes and POSIX ACLs
	Chmod  string `ssh:"Chmod"`  // changes to the modes, such as "go-w" or "D755,F644"
}
