//go:build unix

package attrs

import (
	"io/fs"
	"syscall"
)

func ownerOf(info fs.FileInfo) (uid, gid uint32, ok bool) {
	stat := info.Sys().(*syscall.Stat_t)
	return stat.Uid, stat.Gid, true
}
