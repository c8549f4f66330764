package store

import (
	"hash/maphash"
	"io/fs"
	"os"
	"strings"
	"sync/atomic"

	"github.com/warp/warp/transfer/internal/stamp"
)

// maxUsedNames bounds what all open directories remember: two for each entry.
const maxUsedNames = 1 << 22

var nameSeed = maphash.MakeSeed()

// usedNames are the entries that this session has put or found in one directory. An inode shows
// that two names are the same under any rule for equal names. But FUSE and SMB may give each
// spelling its own inode, so names count too.
type usedNames struct {
	total       *atomic.Int64 // of all directories
	ignoresCase func() bool   // called once, when it first matters

	keys      map[uint64]struct{} // hashes of inodes, and of names in upper case
	caseBlind *bool
}

func nameKeys(name string, info fs.FileInfo) (inode, folded uint64) {
	return maphash.Comparable(nameSeed, stamp.Of(info).ID), maphash.String(nameSeed, strings.ToUpper(name))
}

func (u *usedNames) add(name string, info fs.FileInfo) {
	if u.keys == nil {
		u.keys = map[uint64]struct{}{}
	}
	if before := len(u.keys); u.total.Load() < maxUsedNames {
		inode, folded := nameKeys(name, info)
		u.keys[inode], u.keys[folded] = struct{}{}, struct{}{}
		u.total.Add(int64(len(u.keys) - before))
	}
}

// has reports whether info, found under name, is an entry of this session.
func (u *usedNames) has(name string, info fs.FileInfo) bool {
	inode, folded := nameKeys(name, info)
	_, sameInode := u.keys[inode]
	_, sameName := u.keys[folded]
	found := stamp.Of(info)
	if found.Inode == 0 {
		return sameName
	}
	if sameInode && (info.IsDir() || found.Links == 1) {
		return true
	}
	if sameName && u.caseBlind == nil {
		u.caseBlind = new(u.ignoresCase())
	}
	return sameName && *u.caseBlind
}

func (u *usedNames) release() { u.total.Add(-int64(len(u.keys))) }

// ignoresCase finds out with a file of its own. Where none can be made, nothing can be
// replaced either, and inodes have to do.
func ignoresCase(dir *handle) bool {
	probe := privateName()
	file, err := dir.OpenFile(probe, writeFlags|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return false
	}
	file.Close()
	_, err = dir.Lstat(strings.ToUpper(probe))
	_ = dir.Remove(probe) // or else the next sweep does
	return err == nil
}
