package store

import (
	"hash/maphash"
	"io/fs"
	"os"
	"strings"
	"sync/atomic"

	"github.com/warp/warp/transfer/internal/stamp"
)

// maxClaims bounds what all open directories remember: two for each entry.
const maxClaims = 1 << 22

var claimSeed = maphash.MakeSeed()

// claims are the entries that this session has put or found in one directory. An inode shows
// that two names are the same under any rule for equal names. But FUSE and SMB may give each
// spelling its own inode, so names count too.
type claims struct {
	total       *atomic.Int64 // of all directories
	ignoresCase func() bool   // called once, when it first matters

	keys      map[uint64]struct{} // hashes of inodes, and of names in upper case
	caseBlind *bool
}

func claimKeys(name string, info fs.FileInfo) (inode, folded uint64) {
	return maphash.Comparable(claimSeed, stamp.Of(info).ID), maphash.String(claimSeed, strings.ToUpper(name))
}

func (c *claims) add(name string, info fs.FileInfo) {
	if c.keys == nil {
		c.keys = map[uint64]struct{}{}
	}
	if before := len(c.keys); c.total.Load() < maxClaims {
		inode, folded := claimKeys(name, info)
		c.keys[inode], c.keys[folded] = struct{}{}, struct{}{}
		c.total.Add(int64(len(c.keys) - before))
	}
}

// has reports whether info, found under name, is an entry of this session.
func (c *claims) has(name string, info fs.FileInfo) bool {
	inode, folded := claimKeys(name, info)
	_, sameInode := c.keys[inode]
	_, sameName := c.keys[folded]
	found := stamp.Of(info)
	if found.Inode == 0 {
		return sameName
	}
	if sameInode && (info.IsDir() || found.Links == 1) {
		return true
	}
	if sameName && c.caseBlind == nil {
		c.caseBlind = new(c.ignoresCase())
	}
	return sameName && *c.caseBlind
}

func (c *claims) release() { c.total.Add(-int64(len(c.keys))) }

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
