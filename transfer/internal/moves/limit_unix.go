//go:build unix

package moves

import "golang.org/x/sys/unix"

// maxOpenFiles returns how many replaced files may be held open.
func maxOpenFiles() int {
	var limit unix.Rlimit
	_ = unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) // without it, none are
	return int(min(limit.Cur/8, 1<<16))
}
